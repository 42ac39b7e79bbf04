"""Withdrawals in SQL: a request against pgledger's bare transfer, and the review queue at two sizes."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import click

from bench.ledger import DRAW, PEER, peer_transfer, pgledger
from bench.stage import Result, Stage, execute, pgbench
from earnest.database import connect
from earnest.errors import EarnestError

_POLICY = """select earnest.set_withdrawal_policy(
    'PTS', min_amount => 1, daily_limit => 1e5, fee_percent => 2, asset => 'USDT', rate => 0.01)"""
_FEW = 1000
_PER_USER = 10
_USERS_PER_TRANSACTION = 20


def withdrawals(stage: Stage) -> Iterator[Result]:
    with stage.earnest() as ours, pgledger(stage) as theirs:
        execute(ours, _POLICY)
        both = f"""{DRAW}select id as quote from earnest.quote_withdrawal('user-' || :b, 'PTS', 1.25) \\gset
            select * from earnest.request_withdrawal('user-' || :b, :quote, :key)"""
        rates = stage.race({"withdrawal": pgbench(ours, both), "pgledger": pgbench(theirs, peer_transfer("0"))})
    yield Result("a quote and its withdrawal request", rates["withdrawal"], PEER, rates["pgledger"], "/s", 2)


def _fill_queue(url: str, requests: int) -> None:
    """Every user has the same history, so a page has as much to say about each in a queue of any length."""
    history = f"""
        do $$
        declare
            v_user text;
        begin
            for n in {{}}..{{}} loop
                v_user := (earnest.upsert_user('payee-' || n)).user_ref;
                perform earnest.grant_reward(v_user, 'PTS', 100, v_user || ' ' || r, reason => r)
                from unnest(array['welcome', 'cashback']) r;
                for k in 1..{_PER_USER} loop
                    perform earnest.request_withdrawal(
                        v_user, (earnest.quote_withdrawal(v_user, 'PTS', k)).id, k::text);
                end loop;
            end loop;
        end $$"""
    users = requests // _PER_USER

    def fill(starts: range) -> None:
        with connect(url, "bench") as conn:
            for start in starts:
                conn.execute(history.format(start, min(start + _USERS_PER_TRANSACTION, users) - 1).encode())

    click.echo(f"  making {requests:,} requests", err=True)
    execute(url, _POLICY)
    starts = range(0, users, _USERS_PER_TRANSACTION)
    # One connection makes the first page, so that it is the same page on both sides.
    fill(starts[:1])
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(fill, (starts[1::2], starts[2::2])))
    if execute(url, "select count(*) from earnest.withdrawals where status = 'pending'") != users * _PER_USER:
        raise EarnestError("The review queue was not filled.")


def review_queue(stage: Stage) -> Iterator[Result]:
    page = "select * from earnest.review_queue()"
    with stage.earnest() as short, stage.earnest() as long:
        _fill_queue(short, _FEW)
        _fill_queue(long, stage.requests)
        rates = stage.race({"short queue": pgbench(short, page), "long queue": pgbench(long, page)})
    few, many = (1e3 / rate for rate in rates.values())
    work = f"100 to review, of {stage.requests:,} requests"
    yield Result(work, many, f"of {_FEW:,}", few, " ms", 1.5, lower_is_better=True)
