"""One call of Telegram's Bot API."""

from contextlib import suppress
from typing import Any

import aiohttp
import msgspec

from earnest.bot import Bot
from earnest_worker.calls import SECONDS_TO_ANSWER, post


class _Parameters(msgspec.Struct):
    retry_after: int | None = None


class Answer(msgspec.Struct):
    description: str | None = None
    parameters: _Parameters = msgspec.field(default_factory=_Parameters)
    result: msgspec.Raw = msgspec.Raw(b"null")
    status: int | None = None
    connected: bool = True

    @property
    def ok(self) -> bool:
        return self.status == 200

    def __str__(self) -> str:
        return self.description or f"HTTP {self.status}"


async def call(
    client: aiohttp.ClientSession, bot: Bot, method: str, parameters: dict[str, Any], seconds: float = SECONDS_TO_ANSWER
) -> Answer:
    reply = await post(client, bot.url(method), msgspec.json.encode(parameters), seconds=seconds, most_bytes=32 << 20)
    answer = Answer(reply.error)
    # A gateway in front of Telegram answers in HTML, and then the status is all there is.
    with suppress(msgspec.DecodeError):
        answer = msgspec.json.decode(reply.body, type=Answer)
    answer.status, answer.connected = reply.status, reply.connected
    # Such a gateway may also quote the URL.
    answer.description = answer.description and answer.description.replace(bot.token, "TOKEN")
    return answer
