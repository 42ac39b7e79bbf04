"""AES-256-GCM for what is stored encrypted. A stored value is its key's id (4 bytes), a nonce (12), and the rest."""

import base64
import fcntl
import hashlib
import hmac
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from earnest import settings
from earnest.errors import NotConfigured
from earnest.file_locks import locked

_SETTING = "EARNEST_ENCRYPTION_KEYS"


def new_key() -> str:
    return base64.b64encode(AESGCM.generate_key(256)).decode()


class KeyRing:
    """The first key encrypts, and any of them decrypts."""

    def __init__(self, keys: Sequence[str], source: str = _SETTING) -> None:
        try:
            decoded = [base64.b64decode(key.replace("-", "+").replace("_", "/"), validate=True) for key in keys]
        except ValueError:
            decoded = []
        if {len(key) for key in decoded} != {32}:
            raise NotConfigured(
                f'{source} must list keys of 32 bytes in base64. "earnest encryption new-key" makes one.'
            )
        self._source = source
        self._ciphers = {hashlib.sha256(key).digest()[:4]: AESGCM(key) for key in decoded}
        self._current = next(iter(self._ciphers))
        self._hash_keys = [hmac.digest(key, b"earnest keyed hash", hashlib.sha256) for key in decoded]

    @classmethod
    def configured(cls) -> Self:
        """Reads the keys anew, so that a running process follows a rotation of the private cluster's."""
        if file := own_key_file():
            if not file.exists():
                add_key(file, only_first=True)
            return cls(file.read_text().split(), str(file))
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
            raise NotConfigured(f"No key in {self._source} opens the stored value of: {context}.") from None

    def keyed_hashes(self, text: str) -> list[bytes]:
        """One under each key. They tell equal values from others, and cannot be guessed at from a dump."""
        return [hmac.digest(key, text.encode(), hashlib.sha256) for key in self._hash_keys]

    def is_current(self, sealed: str) -> bool:
        return sealed.startswith(self._current.hex())

    def new_webhook_secret(self, webhook: str) -> tuple[str, bytes]:
        """In the clear, and encrypted."""
        secret = "whsec_" + base64.b64encode(os.urandom(32)).decode()
        return secret, self.encrypt(secret, f"webhook {webhook}")


def own_key_file() -> Path | None:
    """Only the private cluster makes its own keys: elsewhere, a second machine would make different ones."""
    return settings.home() / "encryption-keys" if not os.environ.get(_SETTING) and settings.private_cluster() else None


def add_key(file: Path, *, only_first: bool = False) -> None:
    """Puts a new key in front: whole or not at all, for the owner alone, and on disk before anything uses it."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Of two commands at once, neither may drop a key that the other has begun to use.
    with locked(file.with_suffix(".lock"), fcntl.LOCK_EX):
        if only_first and file.exists():
            return
        older = file.read_text() if file.exists() else ""
        file.with_suffix(".new").touch(0o600)
        with file.with_suffix(".new").open("w") as draft:
            draft.write(f"{new_key()}\n{older}")
            draft.flush()
            os.fsync(draft.fileno())
        file.with_suffix(".new").replace(file)
        directory = os.open(file.parent, os.O_RDONLY)
        os.fsync(directory)
        os.close(directory)
