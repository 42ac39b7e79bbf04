"""Webhooks and a broadcast, by a real worker to a receiver on loopback."""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import aiohttp

from bench.outbox import queue_events
from bench.stage import Result, Stage, execute
from earnest.errors import EarnestError
from earnest.keyring import KeyRing, new_key
from earnest_worker.webhooks import BATCH

_DELIVERIES = 10_000
_RECIPIENTS = 1_000_000
_SECONDS_BROADCASTING = 40


@contextmanager
def running(*command: str, **settings: str) -> Iterator[IO[str]]:
    """Yields its output. It sees none of the caller's own settings, such as a real bot's token."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("EARNEST_")} | settings
    with subprocess.Popen([sys.executable, "-m", *command], env=env, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            yield process.stdout
        finally:
            process.terminate()


async def _post_bare(address: str) -> float:
    async with aiohttp.ClientSession() as client:

        async def post_some() -> None:
            for _ in range(_DELIVERIES // BATCH):
                async with client.post(address, data=b"x" * 200) as response:
                    await response.read()

        started = time.monotonic()
        await asyncio.gather(*(post_some() for _ in range(BATCH)))
        return _DELIVERIES // BATCH * BATCH / (time.monotonic() - started)


@contextmanager
def receiving(url: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Subscribes a receiver to every event. Yields its address, and the settings with which a worker calls it."""
    key = new_key()
    with running("bench.receiver") as receiver:
        address = f"http://127.0.0.1:{int(receiver.readline())}/"
        _, encrypted = KeyRing([key]).new_webhook_secret("bench")
        execute(url, f"select earnest.create_webhook('bench', '{address}', '\\x{encrypted.hex()}')")
        yield address, {"EARNEST_ENCRYPTION_KEYS": key, "EARNEST_ALLOW_PRIVATE_WEBHOOKS": "true"}


def webhooks(stage: Stage) -> Iterator[Result]:
    with stage.earnest() as url, receiving(url) as (address, settings):

        def deliver(_: float) -> float:
            since = execute(url, "select now()")
            queue_events(url, _DELIVERIES)
            with running("earnest", "worker", "--once", EARNEST_DATABASE_URL=url, **settings) as worker:
                worker.read()
            rate = execute(
                url,
                f"""select count(*) / extract(epoch from max(finished_at) - min(started_at))
                from earnest.message_attempts where started_at > '{since}' and outcome = 'delivered'
                having count(*) = {_DELIVERIES}""",
            )
            if rate is None:
                raise EarnestError("The worker did not deliver every webhook.")
            return float(str(rate))

        rates = stage.race({"worker": (url, deliver), "aiohttp": (url, lambda _: asyncio.run(_post_bare(address)))})
    yield Result("webhooks, signed and recorded", rates["worker"], "the bare HTTP client", rates["aiohttp"], "/s", None)


def broadcast(stage: Stage) -> Iterator[Result]:
    with stage.earnest() as url, running("bench.receiver", "--times") as receiver:
        execute(
            url,
            f"""insert into earnest_private.users (user_ref, telegram_id, created_at, joined_at)
            select 'telegram:' || n, n, now(), now() from generate_series(1, {_RECIPIENTS}) n""",
        )
        execute(url, "vacuum analyze")
        execute(url, "select earnest.create_broadcast('bench', 'Hello, {name}!')")
        bot = {
            "EARNEST_TELEGRAM_TOKEN": "1:bench",
            "EARNEST_TELEGRAM_API_URL": f"http://127.0.0.1:{int(receiver.readline())}",
            "EARNEST_TELEGRAM_POLLING": "false",
        }
        with running("earnest", "worker", EARNEST_DATABASE_URL=url, **bot):
            while not execute(url, "select bool_and(finished_at is not null) from earnest.jobs"):
                time.sleep(0.5)
            started = time.time()
            execute(url, "select earnest.start_broadcast('bench')")
            times = [float(receiver.readline())]
            while times[-1] < times[0] + _SECONDS_BROADCASTING:
                times.append(float(receiver.readline()))
    rate = (len(times) - 1) / (times[-1] - times[0])
    yield Result("a broadcast to a million: first message", times[0] - started, "the limit", 2, " s", 1, True)
    yield Result(f"its first {_SECONDS_BROADCASTING} seconds", rate, "the permitted rate", 30, "/s", 0.95)
