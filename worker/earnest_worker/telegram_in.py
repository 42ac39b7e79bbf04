"""Gets the bot's updates by long polling, unless it has a webhook."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID, uuid4

import msgspec
import psycopg

from earnest.bot import Bot, required
from earnest.destinations import seal_update
from earnest.errors import EarnestError
from earnest_worker.bot_api import Answer, call
from earnest_worker.calls import Client
from earnest_worker.carrier import Carrier
from earnest_worker.state import SECONDS_IDLE

_SECONDS_POLLING = 20
_HOLD = b"select earnest.hold_telegram_polling($1, $2, $3)"

# Telegram sends chat_member only to a bot that lists it, and then sends nothing that is not listed. So these are the
# types of Bot API 10.3 that a bot gets by default, and that one.
ALLOWED_UPDATES = (
    *("message", "edited_message", "channel_post", "edited_channel_post", "guest_message"),
    *("business_connection", "business_message", "edited_business_message", "deleted_business_messages"),
    *("inline_query", "chosen_inline_result", "callback_query", "poll", "poll_answer", "stopped_message_generation"),
    *("shipping_query", "pre_checkout_query", "purchased_paid_media", "subscription"),
    *("my_chat_member", "chat_member", "chat_join_request", "chat_boost", "removed_chat_boost", "managed_bot"),
)

_log = logging.getLogger("earnest.worker")


class _Update(msgspec.Struct):
    update_id: int


@dataclass
class Polling:
    """What outlasts one pass of `worker --once`."""

    poller: UUID = field(default_factory=uuid4)
    offset: int | None = None
    not_before: float = 0


@dataclass
class TelegramPoller(Carrier):
    name = "polling Telegram"
    bot: Bot
    polling: Polling

    async def run(self) -> None:
        await super().run()
        # Otherwise the next worker waits until the lease ends.
        with suppress(psycopg.Error):
            await self.query(_HOLD, self.bot.id, self.polling.poller, 0)

    async def take_turn(self) -> float | None:
        if time.monotonic() < self.polling.not_before:
            return None
        if await self.query(_HOLD, self.bot.id, self.polling.poller, _SECONDS_POLLING + 15) != [(True,)]:
            return None if self.once else 1

        answer = await self._poll()
        if answer is None:
            return None
        if answer.ok:
            return 0 if await self._store(answer.result) else None
        # The webhook may be the app's own, so it is never deleted from here.
        if answer.status == 409 and "webhook" in str(answer).lower():
            self.polling.not_before = time.monotonic() + 60
            return None
        self.polling.not_before = time.monotonic() + (answer.parameters.retry_after or 0)
        raise EarnestError(str(answer))

    async def _poll(self) -> Answer | None:
        """None if the worker is told to stop meanwhile. Nothing is lost: Telegram keeps what is not confirmed."""
        parameters: dict[str, Any] = {
            "timeout": 0 if self.once else _SECONDS_POLLING,
            "allowed_updates": ALLOWED_UPDATES,
        }
        if self.polling.offset is not None:
            parameters["offset"] = self.polling.offset
        poll = asyncio.create_task(call(self.client, self.bot, "getUpdates", parameters, _SECONDS_POLLING + 10))
        while not (poll.done() or self.state.stopping):
            await asyncio.wait([poll], timeout=SECONDS_IDLE)
        return None if poll.cancel() else poll.result()

    async def _store(self, result: msgspec.Raw) -> bool:
        """The next poll confirms these updates, so the offset moves only once they are stored."""
        try:
            updates = msgspec.json.decode(result, type=list[msgspec.Raw])
            ids = [update.update_id for update in msgspec.json.decode(result, type=list[_Update])]
        except msgspec.DecodeError:
            raise EarnestError("the answer is not a list of updates") from None

        for update_id, update in zip(ids, updates, strict=True):
            try:
                [(stored,)] = await self.query(
                    b"select earnest.record_telegram_update(convert_from($1, 'UTF8')::jsonb, $2)",
                    seal_update(bytes(update)),
                    self.bot.id,
                )
                self.carried |= stored
            except psycopg.DataError as error:
                # It would otherwise be sent again for ever, in front of everyone else's.
                _log.error("Update %s cannot be stored, and is skipped: %s", update_id, error.diag.message_primary)
        # From the latest batch even if that is lower: ids start anew after a quiet week.
        before, self.polling.offset = self.polling.offset, ids[-1] + 1 if ids else None
        return bool(ids) and self.polling.offset != before


def set_webhook(url: str | None) -> None:
    """Points Telegram at the API or, with None, at nothing."""
    bot = required(Bot.configured())

    async def ask() -> Answer:
        async with Client() as client:
            if url is None:
                return await call(client, bot, "deleteWebhook", {})
            parameters = {"url": url, "secret_token": bot.webhook_secret, "allowed_updates": ALLOWED_UPDATES}
            return await call(client, bot, "setWebhook", parameters)

    if not (answer := asyncio.run(ask())).ok:
        raise EarnestError(f"Telegram did not agree: {answer}")
