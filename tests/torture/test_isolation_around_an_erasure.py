"""An erasure moves its user in the lock order, and deletes rows that others are writing."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest

from api import value
from earnest.pool import Database
from foreground import eventually
from races import attempt, begin, finish, remove_guard, wait_until_blocked, with_and_without_guard

BATCH = """
    select grant_rewards(jsonb_agg(jsonb_build_object('user', u, 'currency', 'PTS', 'amount', 1, 'idempotency_key', u)))
    from unnest('{u2, u3, u4}'::text[]) u
"""


@pytest.fixture
def connect(connect):
    return partial(connect, options="-c search_path=earnest -c deadlock_timeout=50ms")


@with_and_without_guard
@pytest.mark.parametrize("is_batch", [True, False], ids=["batch", "clawback"])
def test_a_call_that_waited_for_an_erasure_does_not_deadlock_with_a_later_one(db, connect, is_batch, guarded):
    db.execute("""
        select create_currency('PTS', 0), create_task('once', 'PTS', 5, verified_by => 'nothing');
        select tests.refer_in_turn('u4', 'u3', 'u2', 'u1');
        select grant_reward('u2', 'PTS', 9, 'start');
    """)
    [(reward,)] = db.execute("select id from claim_task('u1', 'once', 'key')")
    [(gift,)] = db.execute("select id from transfer('u2', 'u4', 'PTS', 1, 'gift')")
    call, refusal = (BATCH, "unknown_user") if is_batch else (f"select claw_back('{reward}')", None)
    if not guarded:
        remove_guard(db, "earnest_private.lock_in_order", "locked.user_ref is null", "locked.id < 0")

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


def test_an_upsert_that_waited_for_an_erasure_lets_a_rival_create_the_user(db, connect):
    db.execute("select upsert_user('ann')")
    # Holds the upsert up between its wait and its insert.
    remove_guard(db, "earnest_private.create_users", "\nbegin", "\nbegin perform pg_advisory_xact_lock_shared(1);")
    erasure, gate, early = begin(connect()), connect(), connect()
    gate.execute("set lock_timeout = '2s'; select pg_advisory_lock(1)")
    erasure.execute("select erase_user('ann')")
    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(attempt, early, "select upsert_user('ann')")
        assert wait_until_blocked(early, erasure, first.done)
        finish(erasure, "select")
        assert wait_until_blocked(early, gate, first.done)
        rival = attempt(gate, "select upsert_user('ann')")
        gate.close()
    assert (first.result().error, rival.error) == (None, None)


def test_a_batch_does_not_take_a_user_out_of_order_who_was_created_during_its_wait(db, connect):
    db.execute("select create_currency('PTS', 0), upsert_user('u3'), upsert_user('u4')")
    busy, early = begin(connect()), connect()
    busy.execute("select upsert_user('u4')")
    with ThreadPoolExecutor(1) as thread:
        batch = thread.submit(attempt, early, BATCH)
        assert wait_until_blocked(early, busy, batch.done)
        db.execute("select upsert_user('u2')")
        finish(busy, "select")
    assert batch.result().error == "unknown_user"


@with_and_without_guard
def test_an_undo_locks_in_order_a_user_who_came_back_during_its_wait(db, connect, guarded):
    db.execute("select create_currency('PTS', 0), upsert_user('ann')")
    reward = value(db, "select id from grant_reward('ann', 'PTS', 9, 'start')")
    db.execute("select erase_user('ann')")
    if not guarded:
        remove_guard(db, "earnest_private.lock_with_successors", "raise no_data_found", "null")
    returning, undoing = begin(connect()), begin(connect())
    undoing.execute("set local search_path = earnest_private")
    returning.execute("select upsert_user('ann')")
    with ThreadPoolExecutor(1) as thread:
        locking = thread.submit(attempt, undoing, f"select earnest_private.lock_transaction('{reward}')")
        undoing_waits = wait_until_blocked(undoing, returning, locking.done)
        finish(returning, "select")
    assert (undoing_waits, locking.result().error) == (True, None)
    free = "select from earnest_private.users where user_ref = 'ann' for no key update skip locked"
    assert db.execute(free).rowcount == (0 if guarded else 1)


def behind_an_open_erasure(db, connect, first_call, second_call):
    """The first call stops at a row of cy's, and the second begins. Returns their errors."""
    erasure, early, late = begin(connect()), connect(), connect()
    erasure.execute("select erase_user('cy')")
    with ThreadPoolExecutor(2) as threads:
        first = threads.submit(attempt, early, first_call)
        assert wait_until_blocked(early, erasure, first.done)
        second = threads.submit(attempt, late, second_call)
        eventually(lambda: value(db, "select pg_blocking_pids(%s)", late.info.backend_pid))
        finish(erasure, "select")
    return {first.result().error, second.result().error}


@pytest.fixture(params=[True, False], ids=["guarded", "unguarded"])
def expected(request, db):
    db.execute("select create_currency('PTS', 0)")
    db.execute("select upsert_user(u), grant_reward(u, 'PTS', 9, u) from unnest('{ann, bob, cy}'::text[]) u")
    if not request.param:
        remove_guard(db, "earnest_private.delete_personal_rows", "select lock_shared_rows(p_user_id);")
    return {None} if request.param else {None, "DeadlockDetected"}


def test_erasing_both_sides_of_transfers_does_not_deadlock(db, connect, expected):
    for number, users in enumerate([("ann", "bob"), ("ann", "cy"), ("bob", "ann")]):
        db.execute("select transfer(%s, %s, 'PTS', 1, %s, memo => 'Thanks')", [*users, str(number)])
    assert behind_an_open_erasure(db, connect, "select erase_user('ann')", "select erase_user('bob')") == expected


def test_an_erasure_does_not_deadlock_with_a_report_of_webhooks(db, connect, expected):
    db.execute("""
        select create_webhook('app', 'http://127.0.0.1/', '\\x00', '{transaction.posted}');
        select spend('ann', 'PTS', 1, '1'), spend('cy', 'PTS', 1, '2'), transfer('ann', 'bob', 'PTS', 1, '3');
    """)
    claim = "1, md5('token')::uuid"
    ids = value(db, f"select array_agg(message_id order by message_id)::text from claim_webhooks({claim}, 9)")
    report = f"select settle_webhooks({claim}, '{ids}', '{{200, 200, 200}}')"
    assert behind_an_open_erasure(db, connect, report, "select erase_user('ann')") == expected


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
