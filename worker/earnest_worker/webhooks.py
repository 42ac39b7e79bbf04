"""Delivers events as Standard Webhooks. Each endpoint has a batch of its own under way, and waits for no other."""

import asyncio
from uuid import UUID, uuid4

from earnest.errors import NotConfigured
from earnest.signatures import open_secrets, signed_headers
from earnest_worker.calls import Reply
from earnest_worker.carrier import Carrier

BATCH = 32
"""They go out together, so this is also the most connections that a worker opens to one endpoint."""


class WebhookSender(Carrier):
    name = "webhooks"

    async def take_turn(self) -> None:
        busy = {call.get_name() for call in self.calls}
        unopened = None
        for endpoint, url, sealed in await self.query(b"select * from earnest.due_webhooks()"):
            if str(endpoint) not in busy:
                try:
                    secrets = open_secrets(*sealed)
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
        body = text.encode()
        return await self.client.post(url, body, signed_headers(secrets, str(public_id), body))
