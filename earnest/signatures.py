"""Standard Webhooks: what the worker signs, and what a payer's callback must be signed with."""

import base64
import hashlib
import hmac
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from earnest.errors import NotConfigured
from earnest.keyring import KeyRing

_SECONDS_OF_TOLERANCE = 300


def open_secrets(current: str, old: str | None = None) -> list[str]:
    """The old one may be under a key that is lost, which a new secret is the way out of."""
    ring = KeyRing.configured()
    secrets = [ring.open(current)]
    if old:
        with suppress(NotConfigured):
            secrets.append(ring.open(old))
    return secrets


def signature(secrets: Sequence[str], webhook_id: str, timestamp: int, body: bytes) -> str:
    signed = f"{webhook_id}.{timestamp}.".encode() + body
    keys = (base64.b64decode(secret.removeprefix("whsec_")) for secret in secrets)
    return " ".join("v1," + base64.b64encode(hmac.digest(key, signed, hashlib.sha256)).decode() for key in keys)


def signed_headers(secrets: Sequence[str], webhook_id: str, body: bytes) -> dict[str, str]:
    timestamp = int(time.time())
    return {
        "webhook-id": webhook_id,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": signature(secrets, webhook_id, timestamp, body),
    }


def is_signed(secrets: Sequence[str], headers: Mapping[str, str], body: bytes) -> bool:
    """The headers' names are in lower case."""
    try:
        timestamp, given = int(headers["webhook-timestamp"]), headers["webhook-signature"].split()
        expected = signature(secrets, headers["webhook-id"], timestamp, body).split()
    except (KeyError, ValueError):
        return False
    return abs(int(time.time()) - timestamp) <= _SECONDS_OF_TOLERANCE and any(
        hmac.compare_digest(ours.encode(), theirs.encode()) for ours in expected for theirs in given
    )
