"""Runs a carrier for each kind of effect that is configured."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Self

import psycopg

from earnest import settings
from earnest.bot import Bot
from earnest.pool import Database
from earnest_worker.calls import Client
from earnest_worker.carrier import Carrier
from earnest_worker.crypto_pay import CryptoPay
from earnest_worker.lines import LineProvider, LineWriter
from earnest_worker.payer import Payer
from earnest_worker.payouts import PayoutSender
from earnest_worker.state import State
from earnest_worker.telegram_in import Polling, TelegramPoller
from earnest_worker.telegram_out import TelegramSender
from earnest_worker.webhooks import WebhookSender


class Effects:
    def __init__(self, url: str, state: State) -> None:
        self._state = state
        self._bot = Bot.configured()
        self._line_provider = LineProvider.configured()
        self._crypto_pay = CryptoPay.configured()
        self._polling = Polling() if settings.is_on("EARNEST_TELEGRAM_POLLING", default=True) else None
        self._public_only = not settings.is_on("EARNEST_ALLOW_PRIVATE_WEBHOOKS", default=False)
        self._database = Database(url, "effects", 4)

    def __enter__(self) -> Self:
        # Before any step runs, so that the first reactions already ask for their line.
        if self._line_provider:
            with suppress(psycopg.OperationalError):
                self._database.rows(b"select earnest.offer_line_writer()")
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    async def run(self, *, once: bool) -> bool:
        """Until the worker stops or, with `once`, until nothing is due. Says whether anything was carried."""
        # Queries and name look-ups share these threads, and a look-up that hangs keeps its thread.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(64))
        async with Client(public_only=self._public_only) as for_webhooks, Client() as for_services:
            to_the_app = (self._database, for_webhooks, self._state, once)
            carriers: list[Carrier] = [WebhookSender(*to_the_app), PayoutSender(*to_the_app, Payer())]
            shared = (self._database, for_services, self._state, once)
            if self._crypto_pay:
                carriers.append(PayoutSender(*shared, self._crypto_pay))
            if self._bot:
                carriers.append(TelegramSender(*shared, self._bot))
            if self._bot and self._polling:
                carriers.append(TelegramPoller(*shared, self._bot, self._polling))
            if self._line_provider:
                carriers.append(LineWriter(*shared, self._line_provider))
            # One that failed in an earlier pass of a single run would only fail again.
            await asyncio.gather(*(c.run() for c in carriers if c.name not in self._state.failures))
        return any(carrier.carried for carrier in carriers)
