"""Claiming and settling the outbox, with no call in between."""

import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from uuid import uuid4

from psycopg.conninfo import conninfo_to_dict

from bench.stage import USERS, Result, Run, Stage, execute
from earnest.database import connect, settle_in, transact
from earnest.errors import EarnestError

_MESSAGES = 20_000
_EVENT = json.dumps({"id": str(uuid4()), "kind": "grant", "to_user": "user-1", "currency": "PTS", "amount": "1.25"})

_OURS = (
    b"select * from earnest.claim_webhooks(1, $1, $2)",
    b"select earnest.settle_webhooks(1, $1, $2::bigint[], $3::integer[])",
)
# The same rows, with no function and no rule: no retry, no lapsed lease, no endpoint that may be disabled.
_BARE = (
    b"""update earnest_private.outbox_messages
    set attempt_token = $1, attempts = attempts + 1, attempted_at = now(), locked_until = now() + '30 s'
    where id = any (array(
        select id from earnest_private.outbox_messages where status = 'pending' and lane = 'webhook:1'
        order by available_at, id limit $2::integer for update skip locked
    ))
    returning id, public_id, payload::text""",
    b"""with settled as (
        update earnest_private.outbox_messages
        set status = 'delivered', finished_at = now(), attempt_token = null, locked_until = null
        where attempt_token = $1 and id = any ($2::bigint[]) returning id, attempted_at, attempts
    ), recorded as (
        insert into earnest_private.message_attempts (message_id, started_at, finished_at, number, outcome, status_code)
        select id, attempted_at, now(), attempts, 'delivered', ($3::integer[])[1] from settled
    )
    select count(*) from settled""",
)


def queue_events(url: str, count: int) -> None:
    """For the first endpoint, by the routine that every event takes."""
    execute(
        url,
        f"""set search_path = earnest_private;
        select count(emit_event('transaction.posted', gen_random_uuid()::text, 1 + n % {USERS}, '{_EVENT}'))
        from generate_series(1, {count}) n""",
    )


def _drain(url: str, batch: int = 100, statements: tuple[bytes, bytes] = _OURS) -> tuple[str, Run]:
    execute(
        url, "select earnest.create_webhook('bench', 'http://127.0.0.1/', '') where not exists (table earnest.webhooks)"
    )

    def run(_: float) -> float:
        queue_events(url, _MESSAGES)
        with connect(url, "bench") as conn:
            # Every public function has these settings, and the bare statements need them too.
            conn.execute("set enable_seqscan = off; set enable_bitmapscan = off")
            settle_in(conn)
            started, settled = time.monotonic(), 0
            while settled < _MESSAGES:
                token = uuid4()
                claimed = transact(conn, statements[0], [token, batch])
                [(count,)] = transact(conn, statements[1], [token, [row[0] for row in claimed], [200] * len(claimed)])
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
        drains = {f"{n:,} a batch": _drain(ours, n) for n in (100, 1000)} | {"floor": _drain(ours, 100, _BARE)}
        rates = stage.race(drains | worker | queries)
    for size, peer in ("100 a batch", worker), ("1,000 a batch", queries):
        best = max(peer, key=rates.__getitem__)
        yield Result(f"outbox claim and settle, {size}", rates[size], f"{best}, its best", rates[best], "/s", 2)
    work = "its floor: two bare statements, 100 a batch"
    yield Result(work, rates["floor"], "pgqueuer, its best", max(rates[name] for name in worker), "/s", None)


def backlog(stage: Stage) -> Iterator[Result]:
    with stage.earnest() as short, stage.earnest() as long:
        runs = {"no backlog": _drain(short), "backlog": _drain(long)}
        queue_events(long, 1_000_000)
        rates = stage.race(runs)
    with_one, without = 1e6 / rates["backlog"], 1e6 / rates["no backlog"]
    yield Result("an outbox row, with a million queued", with_one, "with 20,000", without, " µs", 1.5, True)
