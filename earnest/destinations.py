"""Where a user wants to be paid. It is encrypted on the way in, so that the database never sees it."""

import logging
import re
from typing import Any
from uuid import uuid4

import msgspec

from earnest.errors import BadInput, NotConfigured
from earnest.keyring import KeyRing

CONTEXT = "destination "
_PAYTO = re.compile(r"(/payto(?:@\w+)?)\s+(\S.*)", re.IGNORECASE | re.DOTALL)

_log = logging.getLogger("earnest")


def seal(destination: str) -> dict[str, str]:
    """As save_destination takes it."""
    text = destination.strip()
    if not (0 < len(text) <= 255 and all(c.isprintable() or c in "\xa0\u202f" for c in text)):
        raise BadInput("destination must be one line of 1 to 255 visible characters")
    ring, name = KeyRing.configured(), str(uuid4())
    return {
        "id": name,
        "masked": mask(text),
        "hash": keyed_hash(ring, text).hex(),
        "encrypted": ring.encrypt(text, CONTEXT + name).hex(),
    }


def mask(text: str) -> str:
    """At most a third of it shows."""
    shown = min(len(text) // 3, 6)
    head = shown // 3
    return f"{text[:head]}…{text[len(text) - shown + head :]}"


def keyed_hash(ring: KeyRing, text: str) -> bytes:
    """The same however one account is spaced, grouped or capitalized."""
    return ring.keyed_hash(re.sub(r"[\s()+-]", "", text).casefold())


def seal_update(update: bytes) -> bytes:
    """A Telegram update, with what follows /payto encrypted. The text is dropped even where that fails."""
    if b"payto" not in update.lower():
        return update
    try:
        document = msgspec.json.decode(update, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        # The database says what is wrong with it.
        return update
    sealed = [_seal_message(document.get(field)) for field in ("message", "edited_message")]
    return msgspec.json.encode(document) if any(sealed) else update


def _seal_message(message: object) -> bool:
    if not isinstance(message, dict):
        return False
    quoted = _seal_message(message.get("reply_to_message"))
    if not (command := _PAYTO.fullmatch(str(message.get("text")))):
        return quoted
    message["text"] = f"{command[1]} …"
    for field in ("entities", "link_preview_options"):
        message.pop(field, None)
    try:
        message["sealed_destination"] = seal(command[2])
    except NotConfigured as error:
        _log.error("A destination was not saved: %s", error)
    except BadInput:
        pass
    return True
