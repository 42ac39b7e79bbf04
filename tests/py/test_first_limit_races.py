"""A first budget or max_completions, set while payments are under way."""

import pytest

from installation import problems
from races import (
    REPEATABLE_READ,
    attempt,
    begin,
    finish,
    overlap,
    remove_guard,
    with_and_without_guard,
)

CLAIM = "select earnest.claim_task('ada', 'visit', 'k')"
BUDGET = "select budget_left from earnest.update_task('visit', budget => 30)"
CAP = "select completions_left from earnest.update_task('visit', max_completions => 30)"
ACTIVATION = "select earnest.activate_referral('bob')"
POLICY = "select budget_left from earnest.set_referral_policy(budget => 30)"
LEFT = {
    BUDGET: "select budget_left from earnest.get_task('visit')",
    CAP: "select completions_left from earnest.get_task('visit')",
    POLICY: "select budget_left from earnest.referral_policy",
}

every_limit = pytest.mark.parametrize(
    ("payment", "edit"), [(CLAIM, BUDGET), (CLAIM, CAP), (ACTIVATION, POLICY)], ids=["budget", "cap", "referrals"]
)


@pytest.fixture(autouse=True)
def _each_payment_takes_one(db):
    db.execute("""
        select tests.set_clock('2026-06-10T12:00Z'), earnest.create_currency('PTS', 0);
        select earnest.create_task('visit', 'PTS', 1), earnest.set_referral_policy('PTS', 1, null, 'back_end');
        select tests.refer_in_turn('ada', 'bob');
    """)


def left(db, edit):
    return db.execute(LEFT[edit]).fetchone()[0]


def never_wait(db):
    remove_guard(db, "earnest_private.await_payments", "pg_advisory_xact_lock(", "pg_try_advisory_xact_lock_shared(")


@with_and_without_guard
@every_limit
def test_a_first_limit_counts_a_payment_under_way(connect, db, payment, edit, guarded):
    if not guarded:
        never_wait(db)
    paid, edited = overlap(connect, payment, edit)
    assert (paid.error, edited.error, left(db, edit)) == (None, None, 29 if guarded else 30)


@with_and_without_guard
@every_limit
def test_a_payment_draws_on_a_limit_that_is_being_added(connect, db, payment, edit, guarded):
    if not guarded:
        never_wait(db)
    edited, paid = overlap(connect, edit, payment)
    assert (paid.error, edited.error, left(db, edit)) == (None, None, 29 if guarded else 30)
    assert not guarded or problems(db) == []


@with_and_without_guard
@every_limit
def test_a_snapshot_from_before_a_first_limit_cannot_pay(connect, db, payment, edit, guarded):
    if not guarded:
        remove_guard(db, "earnest_private.share_limits", "has_fixed_snapshot()", "false")
    payer = begin(connect(), REPEATABLE_READ)
    db.execute("select earnest.update_task('visit', description => 'An edit between.')")
    db.execute(edit)
    assert finish(payer, payment).error == ("SerializationFailure" if guarded else None)


def test_a_snapshot_from_before_another_edit_still_claims(connect, db):
    payer = begin(connect(), REPEATABLE_READ)
    db.execute("select earnest.update_task('visit', amount => 2)")
    assert finish(payer, CLAIM).error is None


def test_a_claim_is_refused_by_the_cap_that_it_waited_for(connect, db):
    db.execute("select earnest.claim_task('bob', 'visit', 'k')")
    edited, late = overlap(connect, "select earnest.update_task('visit', max_completions => 1)", CLAIM)
    assert (edited.error, late.waited, late.error) == (None, True, "task_sold_out")


@pytest.mark.parametrize("edit", LEFT, ids=["budget", "cap", "referrals"])
def test_a_first_limit_needs_read_committed(connect, edit):
    assert finish(begin(connect(), REPEATABLE_READ), edit).error == "payments_under_way"


@pytest.mark.waits
def test_a_first_limit_gives_up_on_a_payment_that_stays_open(connect, db):
    payer = begin(connect())
    payer.execute(CLAIM)
    assert attempt(db, BUDGET).error == "payments_under_way"
    finish(payer, "select")
    assert attempt(db, BUDGET).rows == [(29,)]


def test_the_worker_leaves_a_task_that_is_getting_its_first_budget_for_later(connect, db):
    db.execute("""
        select earnest.create_task('walk', 'PTS', 10, 'daily', arrival_kind => 'steps', min_total => 100);
        select tests.report(tests.sample('ada', '2026-06-10T08:00Z', 100));
    """)
    step = "select earnest.run_step('arrivals')"
    _, stepped = overlap(connect, "select earnest.update_task('walk', budget => 30)", step)
    assert (stepped.waited, stepped.error) == (False, None)
    db.execute(f"select tests.set_clock('2026-06-10T12:01Z'); {step}")
    assert db.execute("select budget_left from earnest.get_task('walk')").fetchone() == (20,)
