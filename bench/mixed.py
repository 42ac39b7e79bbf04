"""A long load of everything at once: its last minute against its second.

Clients at full speed would starve the workers of the processor, and a fixed rate would be met by any worker that is
fast enough. So the load goes in cycles: the clients call for a few seconds, beside the workers, and are then held until
the queues are empty. Both spans count, so a worker that slows down lowers the rate, as a slow call does.
"""

import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import click

from bench.effects import receiving
from bench.rewarding import wait_until, workers
from bench.stage import CLIENTS, USERS, Result, Run, Stage, execute, pgbench, program
from earnest.database import Connection, connect
from earnest.errors import EarnestError

_SECONDS_CALLING = 3
_DRAW = f"""\\set a random_zipfian(1, {USERS}, 1.01)
\\set b 1 + (:a + random(0, {USERS - 2})) % {USERS}
\\set key random(1, 4000000000000000000)
"""
_USER = "'user-' || :a"
# A daily task pays a user once. Each minute has its own task and kind, so that the last pays as many as the second.
_WALK = "'walk-' || pg_sequence_last_value('minute')"
_CALLS = {
    f"""record_arrivals(jsonb_build_array(jsonb_build_object(
        'user', {_USER}, 'kind', {_WALK}, 'occurred_at', now(), 'value', 3000, 'ref', :key::text)))""": 25,
    f"claim_task({_USER}, 'ad', :key)": 10,
    f"grant_reward({_USER}, 'PTS', 1.25, :key)": 10,
    f"grant_reward({_USER}, 'PTS', 1.25, :key, post_at => now() + '2 seconds')": 3,
    f"spend({_USER}, 'PTS', 1.25, :key)": 8,
    f"transfer({_USER}, 'user-' || :b, 'PTS', 1.25, :key)": 5,
    f"open_box({_USER}, 'chest', :key)": 5,
    f"request_withdrawal({_USER}, (earnest.quote_withdrawal({_USER}, 'PTS', 2)).id, :key)": 2,
    f"balance({_USER}, 'PTS')": 15,
    f"statement({_USER}, page_size => 20)": 7,
    f"task_progress({_USER}, {_WALK})": 7,
    f"referral_summary({_USER})": 3,
}
_SET_UP = f"""
    create sequence calls;
    create sequence minute;
    select earnest.create_task('ad', 'PTS', 1.25, 'unlimited', verified_by => 'nothing'),
        earnest.create_box('chest', 'PTS', '[{{"amount": 1, "weight": 9}}, {{"amount": 50, "weight": 1}}]', '0'),
        earnest.set_withdrawal_policy('PTS', daily_limit => 1e6),
        earnest.set_referral_policy('PTS', 5, 5, 'task', commission_percents => '{{10}}');
    select earnest.attach_referral('user-' || n, earnest.referral_code('user-' || n / 4))
    from generate_series(4, {USERS}, 4) n"""
_NEXT_WALK = """
    select earnest.create_task(t, 'PTS', 1.25, 'daily', arrival_kind => t, min_total => 5000), setval('minute', %s)
    from concat('walk-', %s::integer) t"""
_CONTROL = """\\set id random(1, 10000)
update control set n = n + (select count(*) from generate_series(1, 1000)) where id = :id;"""
_DRAINED = """
    (select sum(due) = 0 from earnest.queues)
    and not exists (select from earnest_private.rollup_backlog where created_at < now() - interval '15 seconds')"""
# The outbox is also the record of what was sent. Its queue is the index of what waits.
_QUEUES = """
    select (select sum(due + scheduled + set_aside)::float8 from earnest.queues),
        sum(pg_total_relation_size('earnest_private.' || t))::float8 / 1000
    from unnest(
        '{arrival_queue, follow_ups, pending_postings, referral_tallies, idx_outbox_messages_queue}'::text[]
    ) t"""


@dataclass(frozen=True)
class _Cycle:
    calls: int
    seconds: float
    rows: float
    kilobytes: float
    control: float


def _rate(minute: list[_Cycle]) -> float:
    return sum(cycle.calls for cycle in minute) / sum(cycle.seconds for cycle in minute)


def _control(minute: list[_Cycle]) -> float:
    return mean(cycle.control for cycle in minute)


@contextmanager
def _clients(url: str) -> Iterator[Callable[[], None]]:
    """Yields what lets them call for a while. They keep their connections, and so their plans, to the end."""
    with tempfile.TemporaryDirectory() as directory, Path(directory, "errors").open("w+") as errors:
        command = [program("pgbench"), "-n", "-Mprepared", f"-c{CLIENTS}", "-j2", "-T1000000", "--verbose-errors"]
        for number, (call, weight) in enumerate(_CALLS.items()):
            script = Path(directory, str(number))
            script.write_text(f"{_DRAW}select nextval('calls'), array(select c from earnest.{call} c);")
            command.append(f"-f{script}@{weight}")

        def call_for_a_while() -> None:
            process.send_signal(signal.SIGCONT)
            time.sleep(_SECONDS_CALLING)
            process.send_signal(signal.SIGSTOP)
            if (complaint := Path(errors.name).read_text()) or process.poll() is not None:
                raise EarnestError(f"A call failed, or pgbench ended ({process.returncode}):\n{complaint}")

        with subprocess.Popen([*command, url], stdout=subprocess.DEVNULL, stderr=errors) as process:
            try:
                process.send_signal(signal.SIGSTOP)
                yield call_for_a_while
            finally:
                process.kill()


def _cycle(conn: Connection, call_for_a_while: Callable[[], None], control: Run) -> _Cycle:
    [(before,)] = conn.execute("select nextval('calls')")
    began = time.monotonic()
    call_for_a_while()
    [(rows, kilobytes)] = conn.execute(_QUEUES)
    wait_until(conn, _DRAINED)
    seconds = time.monotonic() - began
    [(calls,)] = conn.execute("select last_value - %s from calls", [before])
    return _Cycle(calls, seconds, rows, kilobytes, control(1))


def _run(url: str, length: int, control: Run) -> list[list[_Cycle]]:
    minutes: list[list[_Cycle]] = []
    with connect(url, "bench") as conn, _clients(url) as call_for_a_while:
        began = time.monotonic()
        for number in range(1, length + 1):
            conn.execute(_NEXT_WALK, [number, number])
            minute = [_cycle(conn, call_for_a_while, control)]
            while time.monotonic() < began + 60 * number:
                minute.append(_cycle(conn, call_for_a_while, control))
            minutes.append(minute)
            click.echo(
                f"  minute {number}: {_rate(minute):,.0f}/s, the control {_control(minute):,.0f}/s; queues of up to "
                f"{max(c.rows for c in minute):,.0f} rows and {max(c.kilobytes for c in minute):,.0f} kB",
                err=True,
            )
    return minutes


def mixed(stage: Stage) -> Iterator[Result]:
    with stage.earnest() as url, stage.database() as apart:
        execute(apart, "create table control (id integer primary key, n bigint) with (fillfactor = 50)")
        execute(apart, "insert into control select generate_series(1, 10000), 0; analyze")
        execute(url, _SET_UP)
        with receiving(url) as (_, settings), workers(url, **settings):
            minutes = _run(url, stage.minutes, pgbench(apart, _CONTROL)[1])
        failed = """
            select (select count(*) from earnest.set_aside_rows) + count(*) from earnest.message_attempts
            where outcome <> 'delivered'"""
        if execute(url, failed) or execute(url, "select count(*) from earnest.reconcile()"):
            raise EarnestError("The load left failed work behind, or a ledger that does not reconcile.")

    second, last = minutes[1], minutes[-1]
    yield Result(f"minute {len(minutes)} of a mixed load", _rate(last), "its second", _rate(second), "/s", 0.9)
    corrected = _rate(last) * _control(second) / _control(last)
    yield Result("the same, corrected by the control", corrected, "its second", _rate(second), "/s", 0.9)
    for measure, unit in ("rows", " rows"), ("kilobytes", " kB"):
        at_the_end, at_first = (max(getattr(cycle, measure) for cycle in minute) for minute in (last, second))
        yield Result("its queues' peak in that minute", at_the_end, "in its second", at_first, unit, 1, True)
