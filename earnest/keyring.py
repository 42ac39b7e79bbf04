"""AES-256-GCM for what is stored encrypted. A stored value is its key's id (4 bytes), a nonce (12), and the rest."""

import base64
import hashlib
import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from earnest import settings
from earnest.errors import NotConfigured

_SETTING = "EARNEST_ENCRYPTION_KEYS"


def new_key() -> str:
    return base64.b64encode(AESGCM.generate_key(256)).decode()


class KeyRing:
    """The first key encrypts, and any of them decrypts."""

    def __init__(self, keys: Sequence[str]) -> None:
        try:
            decoded = [base64.b64decode(key, altchars=b"-_", validate=True) for key in keys]
        except ValueError:
            decoded = []
        if {len(key) for key in decoded} != {32}:
            raise NotConfigured(
                f'{_SETTING} must list keys of 32 bytes in base64. "earnest encryption new-key" makes one.'
            )
        self._ciphers = {hashlib.sha256(key).digest()[:4]: AESGCM(key) for key in decoded}
        self._current = next(iter(self._ciphers))

    @classmethod
    def configured(cls) -> Self:
        """Reads the keys anew, so that a running process follows a rotation of the private cluster's."""
        if file := own_key_file():
            if not file.exists():
                write_key_file(file, [new_key()], replace=False)
            return cls(file.read_text().split())
        if not os.environ.get(_SETTING):
            raise NotConfigured(f'{_SETTING} is not set. "earnest encryption new-key" makes a key for it.')
        return cls(os.environ[_SETTING].replace(",", " ").split())

    def encrypt(self, text: str, context: str) -> bytes:
        """The value opens only under the same context, which names its row."""
        nonce = os.urandom(12)
        return self._current + nonce + self._ciphers[self._current].encrypt(nonce, text.encode(), context.encode())

    def open(self, sealed: str) -> str:
        """Takes a value as the database hands it out: in hex, then a space, then its context."""
        digits, _, context = sealed.partition(" ")
        value = bytes.fromhex(digits)
        try:
            return self._ciphers[value[:4]].decrypt(value[4:16], value[16:], context.encode()).decode()
        except (KeyError, InvalidTag, ValueError):
            raise NotConfigured(f"No key in {_SETTING} opens the stored value of: {context}.") from None

    def is_current(self, sealed: str) -> bool:
        return sealed.startswith(self._current.hex())

    def new_webhook_secret(self, webhook: str) -> tuple[str, bytes]:
        """In the clear, and encrypted."""
        secret = "whsec_" + base64.b64encode(os.urandom(32)).decode()
        return secret, self.encrypt(secret, f"webhook {webhook}")


def own_key_file() -> Path | None:
    """Only the private cluster makes its own keys: elsewhere, a second machine would make different ones."""
    return settings.home() / "encryption-keys" if settings.private_cluster() and not os.environ.get(_SETTING) else None


def write_key_file(file: Path, keys: Sequence[str], *, replace: bool) -> None:
    """Whole or not at all, for its owner alone, and on disk before anything is encrypted under it."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent) as directory:
        draft = Path(directory, "keys")
        draft.touch(0o600)
        draft.write_text("\n".join(keys) + "\n")
        _flush(draft)
        # Of two first commands, the second keeps the first's key.
        with suppress(FileExistsError):
            (os.replace if replace else os.link)(draft, file)
    _flush(file.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)
