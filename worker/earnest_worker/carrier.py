"""What all kinds of effect have in common: claim, call with no transaction open, settle."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Coroutine
from dataclasses import dataclass, field
from typing import Any

import psycopg
from psycopg.rows import TupleRow

from earnest.errors import EarnestError, reason
from earnest.pool import Database
from earnest_worker.calls import Client
from earnest_worker.state import SECONDS_IDLE, State

_SECONDS_TO_REPORT = 10
_LONGEST_WAIT_ONCE = 5

_log = logging.getLogger("earnest.worker")


@dataclass
class Carrier(ABC):
    name: str = field(init=False)
    database: Database
    client: Client
    state: State
    once: bool
    calls: set[asyncio.Task[None]] = field(default_factory=set, kw_only=True)
    carried: bool = field(default=False, kw_only=True)

    @abstractmethod
    async def take_turn(self) -> float | None:
        """Starts what is due. Returns the seconds until there may be more, or None if nothing is."""

    async def run(self) -> None:
        while not self.state.stopping:
            try:
                self._collect()
                wait = await self.take_turn()
                if not self.once:
                    self.state.failures.pop(self.name, None)
            except psycopg.OperationalError as error:
                # The steps say when the database is away.
                wait = self._after_failure(error if self.once else None)
            except (psycopg.Error, EarnestError) as error:
                wait = self._after_failure(error)
            if self.once and not self.calls and (wait is None or wait > _LONGEST_WAIT_ONCE):
                return
            await self._rest(SECONDS_IDLE if wait is None else min(wait, 1))
        await asyncio.gather(*self.calls, return_exceptions=True)

    def start(self, call: Coroutine[Any, Any, None], name: str | None = None) -> None:
        self.carried = True
        self.calls.add(asyncio.create_task(call, name=name))

    async def query(self, statement: bytes, *parameters: object) -> list[TupleRow]:
        return await asyncio.to_thread(self.database.rows, statement, parameters)

    async def report(self, statement: bytes, *parameters: object) -> None:
        """Outlasts a short outage, since an outcome that is not reported becomes a repeat or an unknown."""
        deadline = time.monotonic() + _SECONDS_TO_REPORT
        while True:
            try:
                await self.query(statement, *parameters)
                return
            except psycopg.OperationalError as error:
                if time.monotonic() > deadline:
                    _log.error("%s gave up reporting an outcome: %s", self.name, reason(error))
                    raise
                await asyncio.sleep(0.5)

    def _after_failure(self, error: Exception | None) -> float | None:
        if error:
            self.state.note_failure(self.name, error)
        return None if self.once else 1

    def _collect(self) -> None:
        """Raises what a finished call raised."""
        for call in [call for call in self.calls if call.done()]:
            self.calls.remove(call)
            call.result()

    async def _rest(self, seconds: float) -> None:
        """A call that finishes may have made room for the next."""
        if self.calls:
            await asyncio.wait(self.calls, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        else:
            await asyncio.sleep(seconds)
