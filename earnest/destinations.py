"""Where a user wants to be paid. It is encrypted on the way in, so that the database never sees it."""

import logging
import re
import unicodedata
from typing import Any, cast
from uuid import uuid4

import msgspec

from earnest.errors import BadInput, NotConfigured
from earnest.keyring import KeyRing

CONTEXT = "destination "
_PAYTO = re.compile(r"\s*(/payto(?:@\w+)?)\s+(\S.*)", re.IGNORECASE | re.DOTALL)
_PAYTO_IN_JSON = re.compile(rb'/payto(?:[^"\\]|\\.)*+', re.IGNORECASE | re.DOTALL)
_EXCERPTS = ("entities", "caption_entities", "link_preview_options", "quote")

_log = logging.getLogger("earnest")


def seal(destination: str) -> dict[str, Any]:
    """As save_destination takes it."""
    text = destination.strip()
    if not (0 < len(text) <= 255 and all(c.isprintable() or c in "\xa0\u202f" for c in text)):
        raise BadInput("destination must be one line of 1 to 255 visible characters")
    ring, name = KeyRing.configured(), str(uuid4())
    current, *others = (found.hex() for found in keyed_hashes(ring, text))
    return {
        "id": name,
        "masked": mask(text),
        "hash": current,
        "other_hashes": others,
        "encrypted": ring.encrypt(text, CONTEXT + name).hex(),
    }


def mask(text: str) -> str:
    """At most a third of it shows."""
    shown = min(len(text) // 3, 6)
    head = shown // 3
    return f"{text[:head]}…{text[len(text) - shown + head :]}"


def keyed_hashes(ring: KeyRing, text: str) -> list[bytes]:
    """The same however one account is spaced, grouped or capitalized."""
    return ring.keyed_hashes(re.sub(r"[\s()+\u2010-\u2015-]", "", unicodedata.normalize("NFKC", text)).casefold())


def seal_update(update: bytes) -> bytes:
    """A Telegram update, without what follows /payto. Where that is a user's command to the bot, it is encrypted."""
    try:
        document = msgspec.json.decode(update, type=dict[str, Any])
        _seal_command(document.get("message"))
        return msgspec.json.encode(document) if _withhold(document) else update
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        # The database may still take it, or quote it in its log as it says what is wrong.
        return _PAYTO_IN_JSON.sub("/payto …".encode(), update)


def _seal_command(message: object) -> None:
    match message:
        case {"chat": {"type": "private"}, "text": str(text)} if command := _PAYTO.fullmatch(text):
            try:
                cast(dict[str, Any], message)["sealed_destination"] = seal(command[2])
            except NotConfigured as error:
                _log.error("A destination was not saved: %s", error)
            except BadInput:
                pass


def _withhold(node: object) -> bool:
    """Whether it found any. A message comes again inside those that edit, pin or answer it."""
    if isinstance(node, list):
        return sum(map(_withhold, node)) > 0
    if not isinstance(node, dict):
        return False
    found = _withhold(list(node.values()))
    for field in ("text", "caption"):
        if isinstance(node.get(field), str) and (command := _PAYTO.fullmatch(node[field])):
            node[field], found = f"{command[1]} …", True
    if found:
        for field in _EXCERPTS:
            node.pop(field, None)
    return found
