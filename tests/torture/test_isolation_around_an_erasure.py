"""Erasure moves a user to the end of the lock order, while other calls may be waiting for that user."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest

from earnest.pool import Database
from races import attempt, begin, finish, remove_guard, wait_until_blocked

BATCH = """
    select grant_rewards(jsonb_agg(jsonb_build_object('user', u, 'currency', 'PTS', 'amount', 1, 'idempotency_key', u)))
    from unnest('{u2, u3, u4}'::text[]) u
"""
GUARDS = {"lock_holders": ("raise no_data_found", "null"), "lock_users": ("cardinality(p_user_refs) < 2", "true")}


@pytest.fixture
def connect(connect):
    return partial(connect, options="-c search_path=earnest -c deadlock_timeout=50ms")


@pytest.mark.parametrize("guarded", [True, False], ids=["guarded", "unguarded"])
@pytest.mark.parametrize("function", GUARDS)
def test_a_call_that_waited_for_an_erasure_does_not_deadlock_with_a_later_one(db, connect, function, guarded):
    db.execute("""
        select create_currency('PTS', 0), create_task('once', 'PTS', 5, verified_by => 'nothing');
        select tests.refer_in_turn('u4', 'u3', 'u2', 'u1');
        select grant_reward('u2', 'PTS', 9, 'start');
    """)
    [(reward,)] = db.execute("select id from claim_task('u1', 'once', 'key')")
    [(gift,)] = db.execute("select id from transfer('u2', 'u4', 'PTS', 1, 'gift')")
    call, refusal = (BATCH, "unknown_user") if function == "lock_users" else (f"select claw_back('{reward}')", None)
    if not guarded:
        remove_guard(db, f"earnest_private.{function}", *GUARDS[function])

    erasure, busy, early, late = begin(connect()), begin(connect()), connect(), connect()
    erasure.execute("select erase_user('u2')")
    busy.execute("select upsert_user('u3')")
    with ThreadPoolExecutor(2) as threads:
        first = threads.submit(attempt, early, call)
        assert wait_until_blocked(early, erasure, first.done)
        finish(erasure, "select")
        assert wait_until_blocked(early, busy, first.done)
        second = threads.submit(attempt, late, f"select reverse_transaction('{gift}', 'undo')")
        behind_first = f"select where {early.info.backend_pid} = any (pg_blocking_pids({late.info.backend_pid}))"
        while not (second.done() or db.execute(behind_first).rowcount):
            pass
        finish(busy, "select")
    errors = [first.result().error, second.result().error]
    assert errors == [refusal, None] if guarded else "DeadlockDetected" in errors


def test_a_call_that_meets_postgresqls_multixact_race_is_made_again(db, database_url):
    """The race cannot be staged, so a function raises its error, once."""
    db.execute("""
        create sequence public.tries;
        create function public.unlucky() returns text language plpgsql as $$ begin
            if nextval('public.tries') = 1 then
                raise internal_error using message = 'new multixact has more than one updating member';
            end if;
            return 'made';
        end $$
    """)
    with closing(Database(database_url, "test", 2)) as database:
        assert database.answer(b"select unlucky()") == "made"
