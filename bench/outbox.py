"""Claiming and settling the outbox, with no call in between."""

import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from uuid import uuid4

from psycopg.conninfo import conninfo_to_dict

from bench.stage import USERS, Result, Run, Stage, execute
from earnest.database import connect, settle_in
from earnest.errors import EarnestError

_MESSAGES = 20_000
_EVENT = json.dumps({"id": str(uuid4()), "kind": "grant", "to_user": "user-1", "currency": "PTS", "amount": "1.25"})


def queue_events(url: str, count: int) -> None:
    """For the first endpoint, by the routine that every event takes."""
    execute(
        url,
        f"""set search_path = earnest_private;
        select count(emit_event('transaction.posted', gen_random_uuid()::text, 1 + n % {USERS}, '{_EVENT}'))
        from generate_series(1, {count}) n""",
    )


def _drain(url: str, batch: int = 100) -> tuple[str, Run]:
    execute(
        url, "select earnest.create_webhook('bench', 'http://127.0.0.1/', '') where not exists (table earnest.webhooks)"
    )

    def run(_: float) -> float:
        queue_events(url, _MESSAGES)
        with connect(url, "bench") as conn:
            settle_in(conn)
            started, settled = time.monotonic(), 0
            while settled < _MESSAGES:
                token = uuid4()
                claimed = conn.execute("select * from earnest.claim_webhooks(1, %s, %s)", [token, batch]).fetchall()
                [(count,)] = conn.execute(
                    "select earnest.settle_webhooks(1, %s, %s::bigint[], %s::integer[])",
                    [token, [row[0] for row in claimed], [200] * len(claimed)],
                )
                if not count:
                    raise EarnestError("The outbox ran dry early.")
                settled += count
            return settled / (time.monotonic() - started)

    return url, run


def against_pgqueuer(stage: Stage) -> Iterator[Result]:
    if not (python := stage.pgqueuer):
        raise EarnestError("This comparison needs pgqueuer. Install it in some Python, and pass that as --pgqueuer.")

    def theirs(url: str, batch: int, bare: bool) -> tuple[str, Run]:
        job = {"connection": conninfo_to_dict(url), "jobs": _MESSAGES, "batch": batch, "payload": _EVENT, "bare": bare}
        script = Path(__file__).with_name("pgqueuer_loop.py")
        return url, lambda _: float(subprocess.check_output([python, "-P", script], input=json.dumps(job), text=True))

    with stage.earnest() as ours, stage.database() as url:
        worker = {f"pgqueuer, {n:,} a batch": theirs(url, n, bare=False) for n in (100, 300, 1000)}
        queries = {f"its queries alone, {n:,} a batch": theirs(url, n, bare=True) for n in (100, 1000)}
        rates = stage.race({f"{n:,} a batch": _drain(ours, n) for n in (100, 1000)} | worker | queries)
    for size, peer, target in ("100 a batch", worker, 2), ("1,000 a batch", queries, None):
        best = max(peer, key=rates.__getitem__)
        yield Result(f"outbox claim and settle, {size}", rates[size], f"{best}, its best", rates[best], "/s", target)


def backlog(stage: Stage) -> Iterator[Result]:
    with stage.earnest() as short, stage.earnest() as long:
        runs = {"no backlog": _drain(short), "backlog": _drain(long)}
        queue_events(long, 1_000_000)
        rates = stage.race(runs)
    with_one, without = 1e6 / rates["backlog"], 1e6 / rates["no backlog"]
    yield Result("an outbox row, with a million queued", with_one, "with 20,000", without, " µs", 1.5, True)
