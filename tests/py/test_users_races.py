"""Creating, suspending and erasing users while other transactions use them."""

from collections import Counter
from functools import partial

import pytest

from api import value
from races import (
    READ_COMMITTED,
    REPEATABLE_READ,
    SERIALIZABLE,
    begin,
    every_isolation,
    finish,
    overlap,
    race,
    remove_guard,
    with_and_without_guard,
)

above_read_committed = pytest.mark.parametrize("isolation", [REPEATABLE_READ, SERIALIZABLE])

ERASE = "select erase_user('ann')"
GRANT = "select grant_reward('ann', 'pts', 5, 'k', memo => 'Happy birthday')"
SAMPLE = """select record_arrivals(jsonb_build_array(
    jsonb_build_object('user', 'ann', 'kind', 'steps', 'occurred_at', now())))"""
CLAW_BACK = "select reverse_transaction(id, 'claw', clawback => true) from transactions where reason = 'fraud'"


@pytest.fixture
def connect(connect):
    return partial(connect, options="-c search_path=earnest -c deadlock_timeout=50ms")


@pytest.fixture(autouse=True)
def _ann(db):
    db.execute("select create_currency('pts', 0), upsert_user('ann', telegram_id => 42)")


@pytest.fixture
def _ann_has_spent_a_fraudulent_grant(db):
    db.execute("select grant_reward('ann', 'pts', 30, 'paid', reason => 'fraud'); select spend('ann', 'pts', 30, 's')")


@every_isolation
def test_racing_upserts_create_one_user(db, connect, isolation):
    outcomes = race(connect, ["select upsert_user('bob')"] * 6, isolation, retry=True)
    assert [outcome.error for outcome in outcomes] == [None] * 6
    assert value(db, "select count(*) from users where user_ref = 'bob'") == 1


def test_racing_upserts_keep_what_each_one_set(db, connect):
    overlap(
        connect, "select upsert_user('bob', timezone => 'Asia/Tokyo')", "select upsert_user('bob', telegram_id => 7)"
    )
    assert db.execute("select timezone, telegram_id from get_user('bob')").fetchone() == ("Asia/Tokyo", 7)


@with_and_without_guard
def test_one_telegram_id_goes_to_one_of_the_users_who_race_for_it(db, connect, guarded):
    if not guarded:
        db.execute("drop index earnest_private.uq_users_telegram_id")
    outcomes = race(connect, [f"select upsert_user('{n}', telegram_id => 7)" for n in range(4)])
    assert Counter(outcome.error for outcome in outcomes) == (
        {None: 1, "telegram_id_taken": 3} if guarded else {None: 4}
    )
    assert value(db, "select count(*) from users where user_ref <> 'ann'") == (1 if guarded else 4)


@every_isolation
@pytest.mark.parametrize(
    ("first", "refusal"), [("select suspend_user('ann')", "user_suspended"), (ERASE, "unknown_user")]
)
def test_a_grant_that_waited_for_a_suspension_or_an_erasure_is_not_paid(db, connect, isolation, first, refusal):
    _, grant = overlap(connect, first, GRANT, isolation)
    assert grant.error == (refusal if isolation == READ_COMMITTED else "SerializationFailure")
    assert value(db, "select count(*) from transactions") == 0


def test_an_erasure_waits_for_a_grant_and_deletes_its_memo(db, connect):
    _, erasure = overlap(connect, GRANT, ERASE)
    assert (erasure.waited, erasure.error) == (True, None)
    assert db.execute("select amount, memo from transactions").fetchall() == [(5, None)]


def test_an_erasure_waits_for_a_sample_and_deletes_it(db, connect):
    _, erasure = overlap(connect, SAMPLE, ERASE)
    assert (erasure.waited, erasure.error) == (True, None)
    assert value(db, "select count(*) from earnest_private.samples") == 0


@above_read_committed
def test_the_step_deletes_a_sample_that_the_erasures_snapshot_hid(db, connect, isolation):
    erasing = begin(connect(), isolation)
    db.execute(SAMPLE)
    assert finish(erasing, ERASE).error is None
    assert value(db, "select count(*) from samples") == 0
    assert value(db, "select count(*) from earnest_private.samples") == 1

    assert [value(db, "select run_step('erasures')") for _ in range(2)] == [1, 0]
    assert value(db, "select count(*) from earnest_private.samples") == 0
    assert value(db, "select sum(due) from queues") == 0


@pytest.mark.usefixtures("_ann_has_spent_a_fraudulent_grant")
@every_isolation
@pytest.mark.parametrize(("user", "telegram_id"), [("ann", "null"), ("anna", 42)], ids=["by ref", "by Telegram id"])
def test_returning_during_the_erasure_sheds_no_debt(db, connect, isolation, user, telegram_id):
    db.execute(CLAW_BACK)
    come_back = f"select upsert_user('{user}', telegram_id => {telegram_id})"
    _, returned = overlap(connect, ERASE, come_back, isolation)
    if isolation != READ_COMMITTED and returned.error == "SerializationFailure":
        db.execute(come_back)
    assert value(db, f"select balance('{user}', 'pts')") == -30


@above_read_committed
@pytest.mark.parametrize("come_back", ["'bob'", "'rob', telegram_id => 7"], ids=["by ref", "by Telegram id"])
def test_a_snapshot_older_than_the_erased_user_does_not_lift_their_suspension(db, connect, isolation, come_back):
    stale = begin(connect(), isolation)
    db.execute("select upsert_user('bob', telegram_id => 7); select suspend_user('bob'); select erase_user('bob')")
    call = f"select suspended_at is not null as suspended from upsert_user({come_back})"
    returned = finish(stale, call)
    if returned.error == "SerializationFailure":
        returned = finish(begin(stale, isolation), call)
    assert returned.rows == [(True,)]


@pytest.mark.usefixtures("_ann_has_spent_a_fraudulent_grant")
@every_isolation
@pytest.mark.parametrize("order", [1, -1], ids=["return first", "clawback first"])
def test_a_clawback_that_races_the_return_reaches_the_returned_user(db, connect, isolation, order):
    db.execute(ERASE)
    first, second = ["select upsert_user('ann')", CLAW_BACK][::order]
    _, outcome = overlap(connect, first, second, isolation)
    if isolation != READ_COMMITTED and outcome.error == "SerializationFailure":
        db.execute(second)
    assert value(db, "select balance('ann', 'pts')") == -30


@pytest.mark.usefixtures("_ann_has_spent_a_fraudulent_grant")
def test_a_clawback_from_an_erased_user_does_not_deadlock_with_their_return(db, connect):
    db.execute(f"{ERASE}; select upsert_user('ann')")
    outcomes = overlap(connect, GRANT, CLAW_BACK, then="select upsert_user('ann', telegram_id => 42)")
    assert [outcome.error for outcome in outcomes] == [None, None]
    assert value(db, "select balance('ann', 'pts')") == -25


def test_clawing_back_a_transfer_to_an_erased_user_keeps_the_lock_order(db, connect):
    db.execute("""
        select upsert_user('zoe');
        select grant_reward('zoe', 'pts', 30, 'start');
        select transfer('zoe', 'ann', 'pts', 30, 'gift', reason => 'fraud');
        select spend('ann', 'pts', 30, 'sale');
        select erase_user('ann');
        select upsert_user('ann');
    """)
    outcomes = overlap(connect, GRANT, CLAW_BACK, then="select transfer('ann', 'zoe', 'pts', 1, 'back')")
    assert [outcome.error for outcome in outcomes] == [None, None]
    assert value(db, "select balance('ann', 'pts')") == -26


@pytest.mark.usefixtures("_ann_has_spent_a_fraudulent_grant")
def test_returning_a_second_time_under_the_old_name_does_not_deadlock_with_a_clawback(db, connect):
    db.execute(f"{ERASE}; select upsert_user('anna', telegram_id => 42)")
    outcomes = overlap(
        connect, "select grant_reward('anna', 'pts', 5, 'k')", "select upsert_user('ann')", then=CLAW_BACK
    )
    assert [outcome.error for outcome in outcomes] == [None, None]
    assert value(db, "select balance('anna', 'pts')") == -25


def test_a_timer_of_an_erased_user_does_not_deadlock_with_the_user_they_became(db, connect):
    db.execute("""
        select upsert_user('zoe');
        select grant_reward('zoe', 'pts', 1, 'first', post_at => '2020-01-01Z');
        select grant_reward('ann', 'pts', 2, 'second', post_at => '2020-01-02Z');
        select erase_user('ann');
        select upsert_user('ann');
    """)
    step = "select run_step('pending-postings')"
    outcomes = overlap(connect, GRANT, step, then="select transfer('ann', 'zoe', 'pts', 1, 'gift')")
    assert [outcome.error for outcome in outcomes] == [None, None]
    assert value(db, "select balance('zoe', 'pts')") == 2


@with_and_without_guard
def test_an_erasure_waits_for_an_answer_that_names_its_user_and_deletes_it(db, connect, guarded):
    db.execute("select earnest.upsert_user('named')")
    if not guarded:
        remove_guard(db, "earnest.remember_answer", " for key share")
    remember = """
        select earnest.recall_answer('s', 'k', 'a'), earnest.remember_answer('s', 'k', '{"referrer": "named"}')
    """
    overlap(connect, remember, "select earnest.erase_user('named')")
    assert db.execute("select from earnest_private.idempotency_records").rowcount == (0 if guarded else 1)
