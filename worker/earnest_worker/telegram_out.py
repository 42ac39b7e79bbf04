"""Makes the bot's calls, each when the database says that its turn has come."""

import html
import time
from dataclasses import dataclass
from typing import Annotated, Any
from uuid import UUID, uuid4

import msgspec

from earnest.bot import Bot
from earnest.errors import EarnestError
from earnest.keyring import KeyRing
from earnest_worker.bot_api import Answer, call
from earnest_worker.calls import SECONDS_TO_ANSWER, read_json
from earnest_worker.carrier import Carrier

_SECONDS_TRUSTED = 2
_CLAIM = b"select * from earnest.claim_telegram_call($1, $2, $3)"


class _ChatMember(msgspec.Struct):
    status: Annotated[str, msgspec.Meta(pattern=r"\A\w+\Z")]
    is_member: bool | None = None


def _standing(answer: Answer) -> str | None:
    """Leaves out the member's name, which the database has no use for and may be unable to hold."""
    member = read_json(answer.result, _ChatMember)
    return msgspec.json.encode(member).decode() if member else None


@dataclass
class TelegramSender(Carrier):
    name = "sending to Telegram"
    bot: Bot
    trusted_until: float = 0
    username: str | None = None

    async def take_turn(self) -> float | None:
        # A message whose call gets no answer is not sent again, so none is risked unless Telegram has just answered.
        if time.monotonic() > self.trusted_until:
            [(*_, wait)] = await self.query(_CLAIM, self.bot.id, None, None)
            if wait != 0:
                return None if wait is None else float(wait)
            if not (answer := await self._call("getMe", {}, seconds=5)).ok:
                if answer.status == 429:
                    await self._settle(None, None, answer)
                raise EarnestError(str(answer))
            match msgspec.json.decode(answer.result):
                case {"username": str(username)}:
                    self.username = username
            if self.state.stopping:
                return None

        token = uuid4()
        [(message, method, parameters, sealed_line, wait)] = await self.query(_CLAIM, self.bot.id, token, self.username)
        if message is not None:
            self.start(self._send(token, message, method, parameters, sealed_line))
        return None if wait is None else float(wait)

    async def _call(self, method: str, parameters: dict[str, Any], seconds: float = SECONDS_TO_ANSWER) -> Answer:
        answer = await call(self.client, self.bot, method, parameters, seconds)
        self.trusted_until = time.monotonic() + _SECONDS_TRUSTED if answer.status in (200, 400, 403) else 0
        return answer

    async def _send(
        self, token: UUID, message: int, method: str, parameters: dict[str, Any], sealed_line: str | None
    ) -> None:
        try:
            if sealed_line:
                line = html.escape(KeyRing.configured().open(sealed_line), quote=False)
                parameters["text"] = parameters["text"].replace("\x01", line)
        except EarnestError as error:
            answer = Answer(False, str(error), connected=False)
        else:
            answer = await self._call(method, parameters)
        await self._settle(token, message, answer, _standing(answer) if method == "getChatMember" else None)

    async def _settle(self, token: UUID | None, message: int | None, answer: Answer, result: str | None = None) -> None:
        await self.report(
            b"select earnest.settle_telegram_call($1, $2, $3, $4, $5, $6, $7, $8::jsonb)",
            *(self.bot.id, token, message),
            *(answer.status, answer.description, answer.parameters.retry_after, answer.connected, result),
        )
