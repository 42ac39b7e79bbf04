"""Referrals that race one another, a review and the worker."""

from collections import Counter

import pytest

from installation import problems
from races import (
    ISOLATION_LEVELS,
    READ_COMMITTED,
    assert_stopped_by,
    begin,
    every_isolation,
    finish,
    overlap,
    race,
    refusal_at,
    remove_guard,
)

STEP = "select earnest.run_step('referrals')"
CODE = "select earnest.referral_code('cy')"
ACTIVATE = "select status from earnest.activate_referral('bob')"
APPROVE = "select status from earnest.approve_referral((earnest.get_referral('bob')).id)"
REJECT = "select status from earnest.reject_referral((earnest.get_referral('bob')).id)"
BOTH_SIDES = "perform lock_holders(v_referral.referee_id, v_referral.referrer_id);"


@pytest.fixture(autouse=True)
def _ada_has_referred_bob(db):
    db.execute("""
        select tests.set_clock('2026-06-10T12:00Z'), earnest.create_currency('PTS', 0);
        select earnest.create_task('work', 'PTS', 50);
        select earnest.set_referral_policy('PTS', 100, 7, 'back_end', commission_percents => '{10}');
        select tests.refer_in_turn('ada', 'bob'), earnest.upsert_user('cy'), earnest.upsert_user('dee');
        select tests.settle_rewards();
    """)


def attach(referee, referrer):
    return f"select id from earnest.attach_referral('{referee}', earnest.referral_code('{referrer}'))"


def hold(db):
    db.execute("select earnest.set_referral_policy(min_time => '1 hour')")
    assert db.execute(ACTIVATE).fetchone() == ("held",)


def points(db, *users):
    """Once the worker has caught up, and all reconciles."""
    db.execute("select tests.settle_rewards('1 second')")
    assert problems(db) == []
    return db.execute("select tests.points_of(variadic %s)", [list(users)]).fetchone()[0]


# One of each


@every_isolation
def test_a_code_asked_for_twice_at_once_is_made_once(connect, isolation):
    first, second = overlap(connect, CODE, CODE, isolation)
    assert (second.waited, second.error) == (True, refusal_at(isolation, None))
    assert second.error or second.rows == first.rows


def test_racing_rotations_leave_one_active_code(connect, db):
    outcomes = race(connect, ["select earnest.rotate_referral_code('cy')"] * 6)
    assert len({outcome.rows[0] for outcome in outcomes}) == 6
    assert db.execute(CODE).fetchall() in [outcome.rows for outcome in outcomes]


def test_without_the_users_lock_only_the_index_would_stop_a_second_code(connect, db):
    remove_guard(db, "earnest.referral_code", "lock_user(", "find_user(")
    assert_stopped_by("uq_referral_codes_active_user", overlap(connect, CODE, CODE)[1])


@every_isolation
def test_of_two_codes_entered_at_once_the_first_wins(connect, isolation):
    _, late = overlap(connect, attach("dee", "ada"), attach("dee", "cy"), isolation)
    assert (late.waited, late.error) == (True, refusal_at(isolation, "already_referred"))


def test_without_the_users_lock_only_the_index_would_stop_a_second_referrer(connect, db):
    remove_guard(db, "earnest.attach_referral", "lock_user(", "find_user(")
    assert_stopped_by("uq_referrals_referee", overlap(connect, attach("dee", "ada"), attach("dee", "cy"))[1])


@every_isolation
def test_the_back_end_and_the_worker_activate_once(connect, db, isolation):
    db.execute("select earnest.set_referral_policy(activates_on => 'task'), tests.earn('bob', 'work')")
    outcomes = race(connect, [ACTIVATE, STEP] * 3, isolation, retry=True)
    assert {outcome.error for outcome in outcomes} == {None}
    assert points(db, "ada", "bob") == [100, 57]


def test_an_activation_waits_for_its_rival_and_gets_the_same_answer(connect):
    assert [outcome.rows for outcome in overlap(connect, ACTIVATE, ACTIVATE)] == [[("active",)]] * 2


def test_without_the_locks_only_the_index_would_stop_a_second_activation(connect, db):
    remove_guard(db, "earnest.activate_referral", BOTH_SIDES)
    assert_stopped_by("uq_referral_activations_event", overlap(connect, ACTIVATE, ACTIVATE)[1])


@every_isolation
def test_two_approvals_at_once_pay_once_and_are_history_once(connect, db, isolation):
    hold(db)
    _, late = overlap(connect, APPROVE, APPROVE, isolation)
    assert (late.waited, late.error) == (True, refusal_at(isolation, None))
    assert points(db, "ada", "bob") == [100, 7]
    assert db.execute("select count(*) from earnest.referral_history").fetchone() == (3,)


def test_without_the_locks_only_the_indexes_would_stop_a_second_approval(connect, db):
    hold(db)
    remove_guard(db, "earnest.approve_referral", BOTH_SIDES)
    assert_stopped_by("uq_referral_status_history_public_id", overlap(connect, APPROVE, APPROVE)[1])


def test_without_the_locks_and_the_history_only_the_index_would_stop_a_second_bonus(connect, db):
    hold(db)
    remove_guard(db, "earnest.approve_referral", BOTH_SIDES)
    remove_guard(db, "earnest_private.move_referral", "perform note_referral_status(p_referral, p_status, p_reason);")
    assert_stopped_by("uq_referral_rewards_event", overlap(connect, APPROVE, APPROVE)[1])


@pytest.mark.parametrize(
    ("first", "second", "error"), [(APPROVE, REJECT, None), (REJECT, APPROVE, "not_in_review")], ids=["late", "early"]
)
def test_a_rejection_that_races_an_approval_leaves_nothing_paid(connect, db, first, second, error):
    hold(db)
    assert overlap(connect, first, second)[1].error == error
    assert points(db, "ada", "bob") == [0, 0]


# Cycles

CYCLES = [
    pytest.param("select tests.refer_in_turn('cy'), tests.refer_in_turn('dee')", ("cy", "dee"), ("dee", "cy"), id="2"),
    pytest.param("select tests.refer_in_turn('cy', 'dee')", ("cy", "bob"), ("ada", "dee"), id="4, no user in common"),
]


def close_a_cycle(connect, db, setup, first, second, isolation=READ_COMMITTED):
    db.execute(setup)
    db.execute("select earnest.referral_code(user_ref) from earnest.users")
    return overlap(connect, attach(*first), attach(*second), isolation)[1]


@every_isolation
@pytest.mark.parametrize(("setup", "first", "second"), CYCLES)
def test_two_links_at_once_close_no_cycle(connect, db, isolation, setup, first, second):
    late = close_a_cycle(connect, db, setup, first, second, isolation)
    assert (late.waited, late.error) == (True, refusal_at(isolation, "circular_referral"))


@pytest.mark.parametrize(("setup", "first", "second"), CYCLES)
def test_without_taking_turns_they_would(connect, db, setup, first, second):
    turn = "update referral_policy p set only_row = true where p.only_row;"
    remove_guard(db, "earnest_private.require_no_cycle", turn)
    close_a_cycle(connect, db, setup, first, second)
    assert {row[0] for row in db.execute("select * from earnest.reconcile()")} == {"circular_referral"}


@pytest.mark.parametrize("isolation", ISOLATION_LEVELS[1:])
def test_an_old_snapshot_in_which_the_user_has_no_code_closes_no_cycle(connect, db, isolation):
    db.execute(CODE)
    stale = begin(connect(), isolation)
    db.execute(attach("cy", "dee"))
    assert finish(stale, attach("dee", "cy")).error == "SerializationFailure"


# Holds and budgets


def referees(db, referrer_of):
    for n in range(8):
        db.execute("select tests.refer_in_turn(%s, %s)", [referrer_of(n), f"new{n}"])
    return [f"select status from earnest.activate_referral('new{n}')" for n in range(8)]


@every_isolation
def test_activating_all_at_once_dodges_no_hold(connect, db, isolation):
    db.execute("select earnest.set_referral_policy(max_per_hour => 3)")
    outcomes = race(connect, referees(db, lambda _: "ada"), isolation, retry=True)
    assert Counter(outcome.rows[0].status for outcome in outcomes) == {"active": 3, "held": 5}


def test_racing_activations_do_not_overdraw_the_budget(connect, db):
    db.execute("select earnest.set_referral_policy(budget => 350, clear => '{referee_amount}')")
    assert {outcome.error for outcome in race(connect, referees(db, lambda n: f"old{n}"))} == {None}
    assert sum(points(db, *(f"old{n}" for n in range(8)))) == 300


def test_an_approval_releases_a_commission_that_is_being_parked(connect, db):
    hold(db)
    db.execute("select tests.earn('bob', 'work')")
    assert overlap(connect, STEP, APPROVE)[1].waited
    assert points(db, "ada") == [105]


# Nobody waits for a referrer


@pytest.mark.parametrize("activated", [False, True], ids=["activation", "commission"])
def test_nothing_that_a_referee_does_waits_for_their_referrer(connect, db, activated):
    db.execute("""
        select earnest.set_referral_policy(activates_on => 'task'), tests.subscribe('all');
        select earnest.create_box('box', 'PTS', '[{"amount": 20, "weight": 1}]', '1 day');
    """)
    if activated:
        db.execute(ACTIVATE)
    busy = "select earnest.grant_reward('ada', 'PTS', 1, 'k')"
    calls = f"select tests.earn('bob', 'work'), earnest.open_box('bob', 'box', 'k'); {attach('cy', 'ada')}; {STEP}"

    _, outcome = overlap(connect, busy, calls)

    assert (outcome.waited, outcome.error) == (False, None)
    assert points(db, "ada") == [108 if activated else 103]


def test_the_step_gives_way_to_whoever_holds_the_budget(connect, db):
    db.execute(f"select earnest.set_referral_policy(budget => 500); {ACTIVATE}; select tests.earn('bob', 'work')")
    holder = begin(connect())
    holder.execute("select earnest.set_referral_policy(budget => 600)")
    db.execute(f"set statement_timeout = '10s'; {STEP}")
    holder.execute("commit")
    assert db.execute("select failures from earnest_private.follow_ups").fetchall() == [(0,)]
    assert points(db, "ada") == [105]
