"""One call of Telegram's Bot API."""

from typing import Annotated, Any

import msgspec

from earnest.bot import Bot
from earnest_worker.calls import SECONDS_TO_ANSWER, Client, read_json


class _Parameters(msgspec.Struct):
    retry_after: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] | None = None


class Answer(msgspec.Struct):
    ok: bool
    description: str | None = None
    parameters: _Parameters = msgspec.field(default_factory=_Parameters)
    result: msgspec.Raw = msgspec.Raw(b"null")
    status: int | None = None
    """None unless Telegram itself has answered."""
    connected: bool = True

    def __str__(self) -> str:
        return self.description or f"HTTP {self.status}"


async def call(
    client: Client, bot: Bot, method: str, parameters: dict[str, Any], seconds: float = SECONDS_TO_ANSWER
) -> Answer:
    reply = await client.post(bot.url(method), msgspec.json.encode(parameters), seconds=seconds, most_bytes=32 << 20)
    if reply.status is None:
        return Answer(False, reply.error, connected=reply.connected)
    if not (answer := read_json(reply.body, Answer)):
        # From a gateway on the way, whose 200 is no delivery and whose 403 is no user's block.
        return Answer(False, f"HTTP {reply.status}, not from Telegram", connected=not 300 <= reply.status < 500)
    answer.status = reply.status
    if answer.description:
        # It may quote the URL, with the token's colon encoded or not. The database cannot hold a NUL.
        answer.description = answer.description.replace(bot.token.partition(":")[2], "TOKEN").replace("\0", "?")
    return answer
