"""Delivers events as Standard Webhooks. Each endpoint has a batch of its own under way, and waits for no other."""

import asyncio
import base64
import hashlib
import hmac
import time
from collections.abc import Sequence
from contextlib import suppress
from uuid import UUID, uuid4

from earnest.errors import NotConfigured
from earnest.keyring import KeyRing
from earnest_worker.calls import Reply, post
from earnest_worker.carrier import Carrier

BATCH = 32
"""They go out together, so this is also the most connections that a worker opens to one endpoint."""


def signature(secrets: Sequence[str], webhook_id: str, timestamp: int, body: bytes) -> str:
    signed = f"{webhook_id}.{timestamp}.".encode() + body
    keys = (base64.b64decode(secret.removeprefix("whsec_")) for secret in secrets)
    return " ".join("v1," + base64.b64encode(hmac.digest(key, signed, hashlib.sha256)).decode() for key in keys)


def _open_secrets(current: str, old: str | None = None) -> list[str]:
    """The old one may be under a key that is lost, which a new secret is the way out of."""
    ring = KeyRing.configured()
    secrets = [ring.open(current)]
    if old:
        with suppress(NotConfigured):
            secrets.append(ring.open(old))
    return secrets


class Webhooks(Carrier):
    name = "webhooks"

    async def take_turn(self) -> None:
        busy = {call.get_name() for call in self.calls}
        unopened = None
        for endpoint, url, sealed in await self.query(b"select * from earnest.due_webhooks()"):
            if str(endpoint) not in busy:
                try:
                    secrets = _open_secrets(*sealed)
                except NotConfigured as error:
                    unopened = error
                else:
                    self.start(self._deliver_batch(endpoint, url, secrets), str(endpoint))
        if unopened:
            raise unopened

    async def _deliver_batch(self, endpoint: int, url: str, secrets: list[str]) -> None:
        token = uuid4()
        messages = await self.query(b"select * from earnest.claim_webhooks($1, $2, $3)", endpoint, token, BATCH)
        if not messages:
            # Another worker has them.
            await asyncio.sleep(0.05)
            return
        replies = await asyncio.gather(*(self._deliver(url, secrets, *message[1:]) for message in messages))
        await self.report(
            b"select earnest.settle_webhooks($1, $2, $3::bigint[], $4::integer[], $5::text[])",
            *(endpoint, token, [message[0] for message in messages]),
            *([reply.status for reply in replies], [reply.error for reply in replies]),
        )

    async def _deliver(self, url: str, secrets: list[str], public_id: UUID, text: str) -> Reply:
        webhook_id, timestamp, body = str(public_id), int(time.time()), text.encode()
        headers = {
            "webhook-id": webhook_id,
            "webhook-timestamp": str(timestamp),
            "webhook-signature": signature(secrets, webhook_id, timestamp, body),
        }
        return await post(self.client, url, body, headers)
