"""The ledger under races. A test that takes `guarded` runs twice: without the guard, it must show the damage."""

from collections import Counter
from functools import partial

import pytest

from api import value
from installation import problem_names, problems
from races import (
    READ_COMMITTED,
    REPEATABLE_READ,
    SERIALIZABLE,
    attempt,
    begin,
    every_isolation,
    overlap,
    race,
    refusal_at,
    remove_guard,
    with_and_without_guard,
)


@pytest.fixture
def connect(connect):
    return partial(connect, options="-c search_path=earnest -c deadlock_timeout=50ms")


@pytest.fixture(autouse=True)
def _ann_and_bob(db):
    db.execute("select create_currency('pts', 0), upsert_user('ann'), upsert_user('bob')")


def grant(user, amount, key, more=""):
    return f"select * from grant_reward('{user}', 'pts', {amount}, '{key}' {more})"


def spend(user, amount, key, more=""):
    return f"select * from spend('{user}', 'pts', {amount}, '{key}' {more})"


def transfer(sender, receiver, key):
    return f"select * from transfer('{sender}', '{receiver}', 'pts', 1, '{key}')"


def post(db, call):
    return db.execute(call).fetchone()[0]


def balances(db):
    return db.execute("select balance('ann', 'pts'), balance('bob', 'pts')").fetchone()


def funding(db):
    return value(db, "select balance from system_balances('pts') where account = 'funding'")


def errors(outcomes):
    return Counter(outcome.error for outcome in outcomes)


# The user's lock


@every_isolation
def test_racing_grants_to_one_user_both_count(db, connect, isolation):
    post(db, grant("ann", 500, "start"))
    outcomes = race(connect, [grant("ann", 100, "a"), grant("ann", 50, "b")], isolation, retry=True)
    assert errors(outcomes) == {None: 2}
    assert balances(db) == (650, 0)
    assert not problems(db)


@pytest.mark.parametrize(
    ("isolation", "weaker_lock"),
    [(READ_COMMITTED, ""), (REPEATABLE_READ, "for update")],
    ids=["no lock", "a row lock without an update"],
)
def test_a_weaker_user_lock_lets_a_balance_be_spent_twice(db, connect, isolation, weaker_lock):
    post(db, grant("ann", 100, "start"))
    shortcut = f"return (select u from users u where u.user_ref = p_user_ref {weaker_lock});"
    remove_guard(db, "earnest_private.lock_user", "update users", f"{shortcut} update users")
    outcomes = overlap(connect, spend("ann", 100, "a"), spend("ann", 100, "b"), isolation)
    assert errors(outcomes) == {None: 2}
    assert "wrong_running_balance" in problem_names(db)


@every_isolation
@pytest.mark.parametrize("first", ["", ", pending => true"], ids=["posted", "pending"])
def test_only_one_of_two_transactions_spends_the_whole_balance(db, connect, isolation, first):
    post(db, grant("ann", 100, "start"))
    winner, loser = overlap(connect, spend("ann", 100, "a", first), spend("ann", 100, "b"), isolation)
    assert (winner.error, loser.error) == (None, refusal_at(isolation, "insufficient_funds"))
    assert value(db, "select count(*) from transactions where kind = 'spend'") == 1
    assert not problems(db)


@pytest.mark.parametrize("isolation", [REPEATABLE_READ, SERIALIZABLE])
def test_an_old_snapshot_cannot_spend_what_has_been_spent_since(db, connect, isolation):
    post(db, grant("ann", 100, "start"))
    stale = begin(connect(), isolation)
    post(db, spend("ann", 100, "a"))
    assert attempt(stale, spend("ann", 100, "b")).error == "SerializationFailure"


def test_a_lock_that_a_savepoint_gave_up_is_taken_again(db, connect):
    post(db, grant("ann", 100, "start"))
    first = f"savepoint s; {spend('ann', 1, 'undone')}; rollback to s; {spend('ann', 100, 'a')}"
    _, loser = overlap(connect, first, spend("ann", 100, "b"))
    assert (loser.waited, loser.error) == (True, "insufficient_funds")


def test_racing_first_grants_open_one_account(db, connect):
    outcomes = race(connect, [grant("ann", 1, n) for n in range(8)])
    assert sorted(outcome.rows[0].balance for outcome in outcomes) == [1, 2, 3, 4, 5, 6, 7, 8]
    assert value(db, "select count(*) from wallet_user_balances") == 1


@pytest.mark.parametrize("isolation", [READ_COMMITTED, REPEATABLE_READ])
def test_grants_to_different_users_never_wait_for_each_other(db, connect, isolation):
    first, second = overlap(connect, grant("ann", 5, "a"), grant("bob", 7, "b"), isolation)
    assert (first.error, second.error, second.waited) == (None, None, False)
    assert funding(db) == -12


@pytest.mark.parametrize(
    "work", ["select run_step('balance-snapshots')", "select rebuild_snapshots()", "select * from reconcile()"]
)
def test_a_grant_does_not_wait_for_upkeep(db, connect, work):
    post(db, grant("ann", 5, "a"))
    db.execute("select run_step('balance-snapshots')")
    _, granted = overlap(connect, work, grant("ann", 7, "b"))
    assert (granted.error, granted.waited) == (None, False)


def test_reading_does_not_wait_for_a_posting_or_see_it_early(connect):
    _, read = overlap(connect, grant("ann", 5, "a"), "select balance('ann', 'pts')")
    assert (read.waited, read.rows) == (False, [(0,)])


# The order of locks


def test_fifty_transfers_each_way_leave_both_balances_as_they_were(db, connect):
    post(db, grant("ann", 100, "a"))
    post(db, grant("bob", 100, "b"))
    calls = [transfer(*pair, f"{pair[0]} {n}") for n in range(50) for pair in [("ann", "bob"), ("bob", "ann")]]
    assert errors(race(connect, calls)) == {None: 100}
    assert balances(db) == (100, 100)
    assert not problems(db)


@with_and_without_guard
@pytest.mark.parametrize(
    ("call", "function", "order", "disorder"),
    [
        pytest.param(
            transfer("bob", "ann", "t"), "earnest.transfer", "from_user < to_user", "'' < to_user", id="transfer"
        ),
        pytest.param(
            """select grant_rewards('[{"user": "bob", "currency": "pts", "amount": 1, "idempotency_key": "1"},
                                      {"user": "ann", "currency": "pts", "amount": 1, "idempotency_key": "2"}]')""",
            "earnest_private.lock_in_order",
            "order by u.user_ref || ''",
            "order by u.user_ref desc",
            id="batch",
        ),
        pytest.param(
            "select reverse_transaction(id, 'r') from transactions where kind = 'transfer'",
            "earnest_private.lock_in_order",
            "order by u.user_ref || ''",
            "order by u.user_ref desc",
            id="reversal",
        ),
    ],
)
def test_users_are_locked_in_one_order(db, connect, guarded, call, function, order, disorder):
    post(db, grant("bob", 100, "start"))
    post(db, transfer("bob", "ann", "earlier"))
    if not guarded:
        remove_guard(db, function, order, disorder)
    outcomes = overlap(connect, grant("ann", 1, "a"), call, then=grant("bob", 1, "b"))
    assert errors(outcomes) == ({None: 2} if guarded else {None: 1, "DeadlockDetected": 1})


# The idempotency key


@every_isolation
def test_one_key_raced_with_two_amounts_makes_one_transaction(db, connect, isolation):
    outcomes = race(connect, [grant("ann", 10, "k"), grant("ann", 20, "k")], isolation, retry=True)
    assert errors(outcomes) == {None: 1, "idempotency_mismatch": 1}
    [winner] = [row for outcome in outcomes for row in outcome.rows]
    assert db.execute("select id, amount from transactions").fetchall() == [(winner.id, winner.amount)]
    assert balances(db) == (winner.amount, 0)


@every_isolation
def test_racing_repeats_pay_once_and_all_get_the_same_answer(db, connect, isolation):
    answers = [outcome.rows[0] for outcome in race(connect, [grant("ann", 10, "k")] * 8, isolation, retry=True)]
    assert Counter(answer.replayed for answer in answers) == {False: 1, True: 7}
    assert len({answer._replace(replayed=None) for answer in answers}) == 1
    assert balances(db) == (10, 0)


@with_and_without_guard
@pytest.mark.parametrize("isolation", [READ_COMMITTED, REPEATABLE_READ])
def test_one_key_cannot_pay_two_users_who_share_no_lock(db, connect, isolation, guarded):
    if not guarded:
        remove_guard(db, "earnest_private.post", "on conflict (public_id)", "on conflict")
        db.execute("drop index earnest_private.uq_ledger_transactions_idempotency")
    _, second = overlap(connect, grant("ann", 10, "k"), grant("bob", 10, "k"), isolation)
    assert second.error == (refusal_at(isolation, "idempotency_mismatch") if guarded else None)
    assert balances(db) == (10, 0 if guarded else 10)


def test_a_key_is_free_for_its_waiting_rival_when_the_first_use_rolls_back(db, connect):
    _, second = overlap(connect, grant("ann", 10, "k"), grant("bob", 20, "k"), then="select 1 / 0")
    assert (second.waited, second.error) == (True, None)
    assert balances(db) == (0, 20)


# Undoing and settling


@every_isolation
def test_ten_racing_reversals_take_a_grant_back_once(db, connect, isolation):
    post(db, grant("ann", 1000, "start"))
    paid = post(db, grant("ann", 10, "paid"))
    calls = [f"select reverse_transaction('{paid}', '{n}')" for n in range(10)]
    assert errors(race(connect, calls, isolation, retry=True)) == {None: 1, "already_reversed": 9}
    assert balances(db) == (1000, 0)


def remove_lock_of_undoing(db):
    remove_guard(db, "earnest_private.lock_in_order", "any (p_ids)", "any ('{}')")


@pytest.mark.parametrize(
    ("guards", "error", "reversals"),
    [({"lock", "index"}, "already_reversed", 1), ({"index"}, "UniqueViolation", 1), (set(), None, 2)],
    ids=["guarded", "lock removed", "lock and index removed"],
)
def test_the_lock_and_the_index_each_stop_a_second_reversal(db, connect, guards, error, reversals):
    paid = post(db, grant("ann", 10, "paid"))
    if "lock" not in guards:
        remove_lock_of_undoing(db)
    if "index" not in guards:
        db.execute("drop index earnest_private.uq_ledger_transactions_reversal")
        db.execute("drop trigger state_moves_on on earnest_private.ledger_transactions")
    _, second = overlap(connect, *(f"select reverse_transaction('{paid}', '{key}')" for key in "ab"))
    assert second.error == error
    assert value(db, "select count(*) from transactions where kind = 'reversal'") == reversals


@with_and_without_guard
def test_racing_refunds_never_take_back_more_than_the_whole(db, connect, guarded):
    post(db, grant("ann", 100, "start"))
    sale = post(db, spend("ann", 100, "sale"))
    if not guarded:
        remove_lock_of_undoing(db)
    _, second = overlap(connect, *(f"select refund('{sale}', 60, '{key}')" for key in "ab"))
    assert second.error == ("refund_too_large" if guarded else None)
    assert value(db, f"select refunded from get_transaction('{sale}')") == (60 if guarded else 120)


@every_isolation
def test_a_reversal_takes_only_what_a_racing_refund_left(db, connect, isolation):
    paid = post(db, grant("ann", 100, "paid"))
    reversal = f"select reverse_transaction('{paid}', 'all', clawback => true)"
    _, second = overlap(connect, f"select refund('{paid}', 60, 'part')", reversal, isolation)
    assert second.error == refusal_at(isolation, None)
    assert balances(db) == (40 if second.error else 0, 0)


@every_isolation
@pytest.mark.parametrize(
    ("first", "second", "balance"), [("post", "void", 10), ("void", "post", 0), ("post", "post", 10)]
)
def test_a_pending_grant_is_settled_once(db, connect, isolation, first, second, balance):
    held = post(db, grant("ann", 10, "held", ", pending => true"))
    _, loser = overlap(connect, f"select {first}_pending('{held}')", f"select {second}_pending('{held}')", isolation)
    assert loser.error == refusal_at(isolation, "not_pending")
    assert balances(db) == (balance, 0)


def test_the_timer_passes_over_a_user_who_is_busy_and_comes_back(db, connect):
    for user in ("ann", "bob"):
        post(db, grant(user, 10, user, ", post_at => '2020-01-01Z'"))
    _, step = overlap(connect, grant("ann", 1, "busy"), "select run_step('pending-postings')")
    assert (step.waited, balances(db)) == (False, (1, 10))
    db.execute("select run_step('pending-postings')")
    assert balances(db) == (11, 10)


def test_racing_workers_post_each_due_grant_once(db, connect):
    db.execute("select upsert_user(n::text) from generate_series(1, 120) n")
    db.execute(
        "select grant_reward(n::text, 'pts', 1, n::text, post_at => '2020-01-01Z') from generate_series(1, 120) n"
    )
    outcomes = race(connect, ["select run_step('pending-postings')"] * 4)
    assert sum(outcome.rows[0].run_step for outcome in outcomes) == 120
    assert funding(db) == -120
    assert not problems(db)


def test_racing_opening_balances_leave_one(db, connect):
    calls = [f"select record_opening_balance('ann', 'pts', 10, '{n}')" for n in range(4)]
    assert errors(race(connect, calls)) == {None: 1, "opening_balance_exists": 3}
    assert balances(db) == (10, 0)


@every_isolation
def test_a_currency_created_twice_at_once_has_the_first_ones_decimals(db, connect, isolation):
    _, second = overlap(connect, "select create_currency('gem', 0)", "select create_currency('gem', 2)", isolation)
    assert second.error == refusal_at(isolation, "currency_exists")
    assert value(db, "select count(*) from system_balances('gem')") == 3


# The watermark


@with_and_without_guard
def test_a_posting_that_commits_after_a_later_one_is_not_lost_to_the_snapshots(db, connect, guarded):
    if not guarded:
        remove_guard(db, "earnest_private.advance_snapshots", "pg_snapshot_xmin", "pg_snapshot_xmax")
    late = begin(connect())
    post(late, grant("ann", 5, "late"))
    post(db, grant("bob", 7, "prompt"))
    for _ in range(3):
        db.execute("select run_step('balance-snapshots')")
    late.execute("commit")
    for _ in range(3):
        db.execute("select run_step('balance-snapshots')")

    assert balances(db) == (5, 7)
    assert (funding(db), set(problem_names(db))) == ((-12, set()) if guarded else (-7, {"wrong_snapshot"}))


def test_snapshots_stay_right_while_grants_steps_and_rebuilds_race(db, connect):
    def repeat(call):
        def run(conn):
            conn.execute("commit")
            return [conn.execute(call).rowcount for _ in range(60)]

        return run

    grants = [f"select grant_reward('{user}', 'pts', 1, gen_random_uuid()::text)" for user in ("ann", "bob")]
    upkeep = ["select run_step('balance-snapshots')"] * 2 + ["select rebuild_snapshots()"]
    assert errors(race(connect, map(repeat, grants + upkeep))) == {None: 5}
    assert funding(db) == -120
    assert not problems(db)
