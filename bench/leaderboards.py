"""A leaderboard's reads and its build, against ranking the ledger afresh."""

import time
from collections.abc import Iterator
from statistics import median

import click

from bench.stage import Result, Stage, execute
from earnest import installer
from earnest.database import Connection, connect
from earnest.errors import EarnestError

_BATCH = 2000
_FILL = """
    select count(earnest.upsert_user('player-' || n)) from generate_series({0}, {1}) n;
    select from earnest.grant_rewards((
        select jsonb_agg(jsonb_build_object(
            'user', 'player-' || n, 'currency', 'PTS', 'amount', 1 + abs(hashint4(n) % 100000),
            'idempotency_key', n::text
        )) from generate_series({0}, {1}) n
    ))"""
_PLAIN = """
    select a.user_id, sum(t.amount) as score, rank() over (order by sum(t.amount) desc, max(t.id)) as rank
    from earnest_private.ledger_transactions t
    join earnest_private.wallet_accounts a on a.id = t.to_account_id
    where a.currency = 'PTS' and t.kind = 'grant' and t.state = 'posted'
    group by a.user_id"""
_PLAIN_TOP = f"""
    select r.rank, u.user_ref, r.score from ({_PLAIN} order by rank limit 100) r
    join earnest_private.users u on u.id = r.user_id order by r.rank"""
_PLAIN_OWN = f"""
    select r.rank, r.score from ({_PLAIN}) r
    where r.user_id = (select u.id from earnest_private.users u where u.user_ref = 'player-1')"""
# Indexing after the load is the quickest way to such a table.
_PLAIN_STORED = f"""
    drop table if exists public.ranks;
    create table public.ranks as {_PLAIN};
    create index on public.ranks (rank);
    create index on public.ranks (user_id)"""
_TOP = "select rank, user_ref, score from earnest.leaderboard('all')"
_OWN = "select rank, score from earnest.leaderboard_rank('player-1', 'all')"
_BUILD = "select from earnest.refresh_leaderboard('all')"
_WORK_MEM = """
    select set_config('work_mem', split_part(c, '=', 2), false)
    from pg_proc p, unnest(p.proconfig) c
    where p.oid = 'earnest_private.build_generation'::regproc and starts_with(c, 'work_mem=')"""


def _fill(url: str, players: int) -> None:
    click.echo(f"  making {players:,} players", err=True)
    with connect(url, "bench") as conn:
        conn.execute("select earnest.create_currency('PTS', 2)")
        for first in range(1, players + 1, _BATCH):
            conn.execute(_FILL.format(first, min(first + _BATCH - 1, players)).encode())
        conn.execute("vacuum analyze")
    if execute(url, "select players from earnest.create_leaderboard('all', 'earned', 'PTS')") != players:
        raise EarnestError("The board does not rank every player.")


def _milliseconds(conn: Connection, statement: str, times: int = 1) -> float:
    started = time.perf_counter()
    for _ in range(times):
        conn.execute(statement.encode())
    return (time.perf_counter() - started) * 1e3 / times


def _in_turns(stage: Stage, conn: Connection, ours: str, theirs: str, times: int = 1) -> tuple[float, float]:
    """The median time of each. `times` repeats ours within a round, where one call is too short to time."""
    rounds = [(_milliseconds(conn, ours, times), _milliseconds(conn, theirs)) for _ in range(stage.rounds)]
    return median(r[0] for r in rounds), median(r[1] for r in rounds)


def leaderboards(stage: Stage) -> Iterator[Result]:
    with stage.database() as url:
        installer.install(url)
        _fill(url, stage.players)
        with connect(url, "bench") as conn:
            conn.execute(_WORK_MEM)
            # Compiling the plain query takes longer than it saves.
            conn.execute("set jit = off")
            for work, ours, theirs in (("the top 100", _TOP, _PLAIN_TOP), ("one's own rank", _OWN, _PLAIN_OWN)):
                if conn.execute(ours.encode()).fetchall() != conn.execute(theirs.encode()).fetchall():
                    raise EarnestError(f"The board and the plain query disagree on {work}.")
                read, plain = _in_turns(stage, conn, ours, theirs, times=100)
                yield Result(f"{work}, of {stage.players:,}", 6e4 / read, "rank() over", 6e4 / plain, "/min", 100)
            built, stored = _in_turns(stage, conn, _BUILD, _PLAIN_STORED)
    against = "rank() over, stored and indexed"
    yield Result(f"a generation of {stage.players:,}", built, against, stored, " ms", 2, lower_is_better=True)
