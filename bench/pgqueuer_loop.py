"""Drains a pgqueuer queue, and prints jobs per second. It runs in the peer's own Python, told its task on stdin.

It runs pgqueuer's worker with a handler that does nothing or, if `bare`, only that worker's two queries in a loop.
"""

import json
import sys
import time
import uuid
from datetime import timedelta
from typing import Any

import asyncpg
import uvloop
from pgqueuer import AsyncpgDriver, Queries, QueueManager
from pgqueuer.ports.repository import EntrypointExecutionParameter
from pgqueuer.types import QueueExecutionMode


async def drain(connection: dict[str, Any], jobs: int, batch: int, payload: str, bare: bool) -> float:
    where = {name: connection.get(name) for name in ("host", "port", "user", "password")}
    conn = await asyncpg.connect(database=connection["dbname"], **where)
    queries = Queries(AsyncpgDriver(conn))
    if not await conn.fetchval("select to_regclass('pgqueuer') is not null"):
        await queries.install()
    await queries.enqueue(["bench"] * jobs, [payload.encode()] * jobs, [0] * jobs)

    started = time.monotonic()
    await (_loop if bare else _work)(queries, batch)
    seconds = time.monotonic() - started
    assert await conn.fetchval("select count(*) from pgqueuer") == 0
    return jobs / seconds


async def _loop(queries: Any, batch: int) -> None:
    entrypoints, manager = {"bench": EntrypointExecutionParameter(concurrency_limit=0)}, uuid.uuid4()
    while taken := await queries.dequeue(batch, entrypoints, manager, None, timedelta(seconds=30)):
        await queries.log_jobs([(job, "successful", None) for job in taken])


async def _work(queries: Any, batch: int) -> None:
    async def do_nothing(job: object) -> None:
        pass

    manager = QueueManager(queries)
    manager.entrypoint("bench")(do_nothing)
    await manager.run(batch_size=batch, mode=QueueExecutionMode.drain)


print(uvloop.run(drain(**json.load(sys.stdin))))
