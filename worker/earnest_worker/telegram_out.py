"""Makes the bot's calls, each when the database says that its turn has come."""

import html
from dataclasses import dataclass
from typing import Any
from uuid import UUID, uuid4

from earnest.bot import Bot
from earnest.errors import EarnestError, NotConfigured
from earnest.keyring import KeyRing
from earnest_worker.bot_api import Answer, call
from earnest_worker.carrier import Carrier

_MOST_UNDER_WAY = 60


@dataclass
class TelegramSender(Carrier):
    name = "sending to Telegram"
    bot: Bot
    in_doubt: bool = False

    async def take_turn(self) -> float | None:
        # A message whose call gets no answer is not sent again. After one, no other is risked until Telegram answers.
        if self.in_doubt:
            answer = await call(self.client, self.bot, "getMe", {}, seconds=5)
            if not answer.ok:
                raise EarnestError(str(answer))
            self.in_doubt = False
        if len(self.calls) >= _MOST_UNDER_WAY:
            return None

        token = uuid4()
        [(message, method, parameters, sealed_line, wait)] = await self.query(
            b"select * from earnest.claim_telegram_call($1, $2)", self.bot.id, token
        )
        if message is not None:
            self.start(self._send(token, message, method, parameters, sealed_line))
        return None if wait is None else float(wait)

    async def _send(
        self, token: UUID, message: int, method: str, parameters: dict[str, Any], sealed_line: str | None
    ) -> None:
        try:
            if sealed_line:
                line = html.escape(KeyRing.configured().open(sealed_line), quote=False)
                parameters["text"] = parameters["text"].replace("\x01", line)
        except NotConfigured as error:
            answer = Answer(str(error), connected=False)
        else:
            answer = await call(self.client, self.bot, method, parameters)
            self.in_doubt |= answer.status in (None, 401, 404) or (answer.status or 0) >= 500
        await self.report(
            b"select earnest.settle_telegram_call($1, $2, $3, $4, $5, $6, $7)",
            *(self.bot.id, token, message),
            *(answer.status, answer.description, answer.parameters.retry_after, answer.connected),
        )
