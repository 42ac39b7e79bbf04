"""Users who are one person, at the same time, and the locks that linking and erasure must keep in order."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from races import (
    READ_COMMITTED,
    REPEATABLE_READ,
    attempt,
    begin,
    finish,
    overlap,
    remove_guard,
    wait_until_blocked,
    with_and_without_guard,
)

POSTBACK = "select record_postback('ad', sha256('0123456789abcdef'), '{0}', event_id => '{0}')"


@pytest.fixture
def connect(connect):
    return partial(connect, options="-c search_path=earnest -c deadlock_timeout=50ms")


@pytest.fixture(autouse=True)
def _ann_and_bob_have_had_one_account(db):
    db.execute("""
        select tests.set_clock('2026-06-10T12:00Z'), create_currency('PTS', 0), create_task('once', 'PTS', 5);
        select upsert_user('ann', telegram_id => 42), upsert_user('bob'), move_telegram_id('bob', 42);
    """)


def paid(db):
    return sum(db.execute("select tests.points_of('ann', 'bob')").fetchone()[0])


@pytest.mark.parametrize("isolation", [READ_COMMITTED, REPEATABLE_READ])
def test_only_one_of_them_is_paid_by_calls_that_overlap(db, connect, isolation):
    db.execute("""
        select create_box('box', 'PTS', '[{"amount": 5, "weight": 1}]', '1 day');
        select create_task('ad', 'PTS', 5, verified_by => 'postback', secret => '0123456789abcdef');
        select create_task('essay', 'PTS', 5, verified_by => 'review');
        select claim_task(u, 'essay', 'e', 'proof') from unnest('{ann, bob}'::text[]) u;
    """)
    calls = [
        "select claim_task('{0}', 'once', 'k')",
        "select open_box('{0}', 'box', 'k')",
        POSTBACK,
        "select approve_proof(id) from task_attempts where user_ref = '{0}' and task = 'essay'",
    ]
    for count, call in enumerate(calls, 1):
        overlap(connect, call.format("ann"), call.format("bob"), isolation)
        assert paid(db) == 5 * count, call


def test_the_arrivals_step_neither_waits_for_the_other_nor_pays_again(db, connect):
    db.execute("""
        select create_task('walk', 'PTS', 5, arrival_kind => 'steps', min_total => 1);
        select record_arrivals(jsonb_agg(
            jsonb_build_object('user', u, 'kind', 'steps', 'occurred_at', '2026-06-10T12:00Z')
        )) from unnest('{ann, bob}'::text[]) u;
    """)
    _, step = overlap(connect, "select claim_task('ann', 'walk', 'k')", "select run_step('arrivals')")
    db.execute("select tests.set_clock('2026-06-10T12:01Z'), tests.drain()")
    assert (step.waited, step.error, paid(db)) == (False, None, 5)


def test_taking_an_account_that_was_given_up_keeps_the_lock_order(db, connect):
    db.execute("select upsert_user('bob', telegram_id => 43), upsert_user('zoe')")
    outcomes = overlap(
        connect,
        "select claim_task('ann', 'once', 'k')",
        "select upsert_user('zoe', telegram_id => 42)",
        then="select grant_reward('zoe', 'PTS', 1, 'k')",
    )
    assert [outcome.error for outcome in outcomes] == [None, None]
    assert attempt(db, "select claim_task('zoe', 'once', 'k')").error == "already_claimed"


def test_an_activation_that_waited_while_the_referral_moved_follows_it(db, connect):
    db.execute("select tests.refer_in_turn('cy', 'bob')")
    _, late = overlap(
        connect, "select move_telegram_id('ann', 42)", "select referee, status from activate_referral('bob')"
    )
    assert late.rows == [("ann", "active")]


def test_an_upsert_that_waits_for_a_user_holds_no_key_share_on_them(db, connect):
    """Beside the rival's update, it would turn the row's xmax into a multixact."""
    xmax = "select xmax::text from earnest_private.users where user_ref = 'ann'"
    rival, waiter = begin(connect()), connect()
    rival.execute("select claim_task('ann', 'once', 'k')")
    before = db.execute(xmax).fetchone()
    with ThreadPoolExecutor(1) as thread:
        upsert = thread.submit(attempt, waiter, "select upsert_user('ann')")
        waited = wait_until_blocked(waiter, rival, upsert.done)
        after = db.execute(xmax).fetchone()
        rival.execute("rollback")
    assert (waited, after, upsert.result().error) == (True, before, None)


def test_two_clawbacks_around_an_erasure_do_not_deadlock(db, connect):
    db.execute("select tests.refer_in_turn('u4', 'u3', 'u2', 'u1')")
    rewards = [db.execute("select tests.earn(%s, 'once')", [user]).fetchone()[0] for user in ("u1", "u2")]
    lowest, highest, early, late = begin(connect()), begin(connect()), connect(), connect()
    lowest.execute("select upsert_user('u1')")
    highest.execute("select upsert_user('u4')")
    with ThreadPoolExecutor(2) as threads:
        first = threads.submit(attempt, early, f"select claw_back('{rewards[0]}')")
        wait_until_blocked(early, lowest, first.done)
        db.execute("select erase_user('u2')")
        second = threads.submit(attempt, late, f"select claw_back('{rewards[1]}')")
        wait_until_blocked(late, highest, second.done)
        finish(lowest, "select")
        behind_second = f"select where {late.info.backend_pid} = any (pg_blocking_pids({early.info.backend_pid}))"
        while not (first.done() or db.execute(behind_second).rowcount):
            pass
        finish(highest, "select")
    assert (first.result().error, second.result().error) == (None, None)


@with_and_without_guard
@pytest.mark.parametrize("link", ["upsert_user('zoe', telegram_id => 7)", "move_telegram_id('zoe', 7)"])
def test_linking_locks_in_order_a_user_who_came_back_during_its_wait(db, connect, link, guarded):
    db.execute("select upsert_user('cy', telegram_id => 7), erase_user('cy'), upsert_user('zoe')")
    if not guarded:
        remove_guard(db, "earnest_private.lock_for_linking", "raise no_data_found", "null")
    busy, rival, linker = begin(connect()), begin(connect()), connect()
    busy.execute("select upsert_user('zoe')")
    with ThreadPoolExecutor(1) as thread:
        linking = thread.submit(attempt, linker, f"select {link}")
        assert wait_until_blocked(linker, busy, linking.done)
        db.execute("select upsert_user('cy')")
        rival.execute("select upsert_user('cy')")
        finish(busy, "select")
        assert wait_until_blocked(linker, rival, linking.done)
        in_order = finish(rival, "select upsert_user('zoe')")
    assert {linking.result().error, in_order.error} == ({None} if guarded else {None, "DeadlockDetected"})


@with_and_without_guard
def test_a_return_locks_in_order_a_user_who_joined_its_past_during_its_wait(db, connect, guarded):
    db.execute("select upsert_user('cy', telegram_id => 7), erase_user('cy'), upsert_user('zoe')")
    if not guarded:
        remove_guard(db, "earnest_private.lock_pasts", "raise no_data_found", "null")
    # Holds the return up once it has its locks.
    remove_guard(db, "earnest_private.share_past", "v_ours := ", "perform pg_advisory_xact_lock_shared(1); v_ours := ")
    linker, gate, returning = begin(connect()), connect(), connect()
    linker.execute("select upsert_user('zoe', telegram_id => 7)")
    with ThreadPoolExecutor(2) as threads:
        closing = threads.submit(gate.execute, "select pg_advisory_lock(1)")
        assert wait_until_blocked(gate, linker, closing.done)
        sample = "select tests.report(tests.sample('cy', '2026-06-10T08:00Z', 1, 'a'))"
        coming_back = threads.submit(attempt, returning, sample)
        assert wait_until_blocked(returning, linker, coming_back.done)
        finish(linker, "select")
        closing.result()
        assert wait_until_blocked(returning, gate, coming_back.done)
        free = db.execute("select from earnest_private.users where user_ref = 'zoe' for no key update skip locked")
        gate.close()
    assert (free.rowcount, coming_back.result().error) == (0 if guarded else 1, None)
