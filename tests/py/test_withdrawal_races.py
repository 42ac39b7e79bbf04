"""Requests, reviews and erasure that race. The user's lock decides each race, and an index stands behind it."""

from collections import Counter
from functools import partial

import pytest

from api import value
from installation import problems
from races import (
    READ_COMMITTED,
    REPEATABLE_READ,
    every_isolation,
    overlap,
    race,
    refusal_at,
    remove_guard,
)

BY_KEY = ("uq_withdrawal_requests_user_idempotency", "uq_withdrawal_requests_hold_tx")


@pytest.fixture
def connect(connect):
    return partial(connect, options="-c search_path=earnest,tests -c deadlock_timeout=50ms")


@pytest.fixture(autouse=True)
def _a_limit_of_100(db):
    db.execute("""
        select set_clock('2026-06-10T12:00Z'), create_currency('PTS', 0), fund_users('ann', 'bob');
        select set_withdrawal_policy('PTS', daily_limit => 100, fee => 1);
    """)


def quote(db, amount, user="ann"):
    return value(db, "select id from quote_withdrawal(%s, 'PTS', %s)", user, amount)


def request(quote, key, user="ann"):
    return f"select * from request_withdrawal('{user}', '{quote}', '{key}')"


def withdrawn(db):
    return value(db, "select coalesce(sum(amount), 0) from withdrawals where refund_id is null")


def assert_healthy(db):
    assert problems(db) == []


def assert_stopped_by(index, outcome):
    assert (outcome.waited, outcome.error) == (True, "UniqueViolation")
    assert f'"{index}"' in outcome.message


def unlock_requests(db):
    remove_guard(db, "earnest.request_withdrawal", "lock_user(user_ref)", "find_user(user_ref)")


def unlock_withdrawals(db):
    remove_guard(db, "earnest_private.lock_withdrawal", "perform lock_holders(v_request.user_id);")
    remove_guard(db, "earnest_private.lock_withdrawal", " for no key update")


@every_isolation
def test_a_quote_that_is_requested_twice_at_once_is_used_once(connect, db, isolation):
    id = quote(db, 10)
    _, late = overlap(connect, request(id, "a"), request(id, "b"), isolation)
    assert (late.waited, late.error, withdrawn(db)) == (True, refusal_at(isolation, "quote_used"), 10)


def test_without_the_lock_the_index_stops_a_second_use_of_a_quote(connect, db):
    unlock_requests(db)
    id = quote(db, 10)
    assert_stopped_by("uq_withdrawal_requests_quote", overlap(connect, request(id, "a"), request(id, "b"))[1])


@every_isolation
def test_repeats_of_one_request_at_once_get_one_withdrawal(connect, db, isolation):
    outcomes = race(connect, [request(quote(db, 10), "k")] * 6, isolation, retry=True)
    assert Counter(outcome.rows[0].replayed for outcome in outcomes) == {False: 1, True: 5}
    assert (len({outcome.rows[0].id for outcome in outcomes}), value(db, "select balance('ann', 'PTS')")) == (1, 990)


def test_one_key_with_two_quotes_at_once_is_a_mismatch(connect, db):
    _, late = overlap(connect, request(quote(db, 10), "k"), request(quote(db, 10), "k"))
    assert (late.waited, late.error, withdrawn(db)) == (True, "idempotency_mismatch", 10)


@pytest.mark.parametrize("index", BY_KEY)
def test_without_the_lock_each_index_alone_stops_a_second_withdrawal_on_one_hold(connect, db, index):
    unlock_requests(db)
    for other in {*BY_KEY, "uq_withdrawal_requests_public_id"} - {index}:
        db.execute(f"drop index earnest_private.{other}")
    assert_stopped_by(index, overlap(connect, request(quote(db, 10), "k"), request(quote(db, 10), "k"))[1])


@pytest.mark.parametrize(("ending", "paid"), [("payout", True), ("refund", False)])
def test_a_posting_that_two_withdrawals_take_for_their_own_is_attached_to_one(connect, db, ending, paid):
    ids = [value(db, "select send_by_hand(ask_to_withdraw('ann', 10))") for _ in range(2)]
    function = "earnest_private.pay_withdrawal" if paid else "earnest_private.refund_withdrawal"
    unlock_withdrawals(db)
    remove_guard(db, function, "'withdrawal_end', p_request.public_id::text", "'withdrawal_end', 'one key'")
    remove_guard(db, function, "p_reference => p_request.public_id::text", "p_reference => null")
    if not paid:
        remove_guard(db, function, ", p_original_id => v_hold.id")
    _, late = overlap(connect, *(f"select mark_payout('{id}', 3, {paid})" for id in ids))
    assert_stopped_by(f"uq_withdrawal_requests_{ending}_tx", late)


@pytest.mark.parametrize("locked", [True, False])
def test_paid_and_not_paid_at_once_end_in_one_by_the_lock_or_else_by_the_ledgers_key(connect, db, locked):
    id = value(db, "select send_by_hand(ask_to_withdraw('ann', 10))")
    if not locked:
        unlock_withdrawals(db)
    _, late = overlap(connect, *(f"select mark_payout('{id}', 3, {paid})" for paid in (True, False)))
    assert (late.error, withdrawn(db)) == ("stale_version" if locked else "idempotency_mismatch", 10)
    assert_healthy(db)


@every_isolation
def test_of_an_approval_and_a_cancellation_the_first_wins(connect, db, isolation):
    approve, cancel = "select approve_withdrawal('{}', 1)", "select cancel_withdrawal('{}')"
    for first, second, error, status in (
        (approve, cancel, "wrong_withdrawal_status", "approved"),
        (cancel, approve, "stale_version", "cancelled"),
        (cancel, cancel, None, "cancelled"),
    ):
        id = value(db, "select ask_to_withdraw('ann', 10)")
        _, late = overlap(connect, first.format(id), second.format(id), isolation)
        assert (late.waited, late.error) == (True, refusal_at(isolation, error))
        assert value(db, "select status from get_withdrawal(%s)", id) == status
    assert value(db, "select balance('ann', 'PTS')") == 990
    assert_healthy(db)


def test_without_the_lock_an_approved_withdrawal_would_be_cancelled(connect, db):
    id = value(db, "select ask_to_withdraw('ann', 10)")
    unlock_withdrawals(db)
    _, late = overlap(connect, f"select approve_withdrawal('{id}', 1)", f"select * from cancel_withdrawal('{id}')")
    assert late.rows[0].status == "cancelled"


def test_bulk_reviews_in_opposite_orders_take_turns(connect, db):
    ann, bob, bob_again = (value(db, "select ask_to_withdraw(%s, 10)", user) for user in ("ann", "bob", "bob"))
    reviews = ", ".join(f'{{"id": "{id}", "version": 1, "decision": "reject"}}' for id in (bob, ann))
    outcomes = overlap(
        connect,
        "select ask_to_withdraw('ann', 10)",
        f"select review_withdrawals('[{reviews}]')",
        then=f"select approve_withdrawal('{bob_again}', 1)",
    )
    assert [(outcome.waited, outcome.error) for outcome in outcomes] == [(False, None), (True, None)]


@every_isolation
def test_a_request_and_an_erasure_never_both_succeed(connect, db, isolation):
    _, erasure = overlap(connect, request(quote(db, 10), "k"), "select erase_user('ann')", isolation)
    _, late = overlap(connect, "select erase_user('bob')", request(quote(db, 20, "bob"), "k", "bob"), isolation)
    assert (erasure.error, late.error) == (
        refusal_at(isolation, "withdrawal_open"),
        refusal_at(isolation, "unknown_user"),
    )
    assert withdrawn(db) == 10


def test_without_the_lock_an_erased_user_would_have_an_open_withdrawal(connect, db):
    unlock_requests(db)
    overlap(connect, request(quote(db, 10), "k"), "select erase_user('ann')")
    assert db.execute("select user_ref, status from withdrawals").fetchall() == [(None, "pending")]


@every_isolation
@pytest.mark.parametrize("rival", ["ann", "bob"], ids=["one user", "a shared past"])
def test_two_requests_at_once_stay_within_one_daily_limit(connect, db, isolation, rival):
    if rival == "bob":
        db.execute("select upsert_user('ann', telegram_id => 7), move_telegram_id('bob', 7)")
    _, late = overlap(connect, request(quote(db, 60), "a"), request(quote(db, 60, rival), "b", rival), isolation)
    assert (late.waited, late.error, withdrawn(db)) == (True, refusal_at(isolation, "daily_limit_reached"), 60)


def test_without_the_users_lock_two_requests_would_pass_the_limit(connect, db):
    unlock_requests(db)
    overlap(connect, request(quote(db, 60), "a"), request(quote(db, 60), "b"))
    assert withdrawn(db) == 120


@pytest.mark.parametrize("isolation", [READ_COMMITTED, REPEATABLE_READ])
def test_without_the_lock_on_their_past_two_users_would_pass_the_limit(connect, db, isolation):
    db.execute("select upsert_user('ann', telegram_id => 7), move_telegram_id('bob', 7)")
    remove_guard(db, "earnest_private.require_eligible", "perform lock_past(p_user);", "null;")
    overlap(connect, request(quote(db, 60), "a"), request(quote(db, 60, "bob"), "b", "bob"), isolation)
    assert withdrawn(db) == 120


def test_two_first_policies_at_once_keep_each_others_terms(connect, db):
    db.execute("select create_currency('GEM', 0)")
    _, late = overlap(connect, *(f"select * from set_withdrawal_policy('GEM', {t} => 5)" for t in ("fee", "daily_cap")))
    assert (late.rows[0].fee, late.rows[0].daily_cap) == (5, 5)
