"""Clawbacks and rejections that race the steps which post a reward and pay its commissions."""

import random

import pytest

from races import ISOLATION_LEVELS, READ_COMMITTED, attempt, overlap, race, remove_guard

COMMISSIONS = "select earnest.run_step('referrals')"
POSTINGS = "select earnest.run_step('pending-postings')"
CLAW_BACK = "select earnest.claw_back(id) from earnest.transactions where kind = 'task_reward'"
REJECT = "select earnest.reject_referral((earnest.get_referral('dee')).id)"
AN_HOUR_ON = "select tests.set_clock(earnest_private.clock() + '1 hour')"
UPLINE = "select tests.points_of('cy', 'bob', 'ada')"


@pytest.fixture(autouse=True)
def _three_levels(db):
    db.execute("""
        select tests.set_clock('2026-06-10T12:00Z'), earnest.create_currency('PTS', 0);
        select earnest.create_task('work', 'PTS', 100, pending_for => '1 hour');
        select earnest.set_referral_policy(
            'PTS', activates_on => 'joining', commission_percents => '{10, 5, 2}', pending_for => '1 hour');
        select tests.refer_in_turn('ada', 'bob', 'cy', 'dee'), tests.settle_rewards();
    """)


STAGES = {
    "the reward is posted": ([AN_HOUR_ON], POSTINGS),
    "its commissions are paid": ([AN_HOUR_ON, POSTINGS], COMMISSIONS),
    "they are posted": ([AN_HOUR_ON, POSTINGS, COMMISSIONS, AN_HOUR_ON], POSTINGS),
}


def reach(db, stage):
    """Returns the step that is due."""
    before, step = STAGES[stage]
    for call in ["select tests.earn('dee', 'work')", *before]:
        db.execute(call)
    return step


def standing(db):
    """The three commissions once the worker has caught up, and what reconcile() then names."""
    db.execute("select tests.settle_rewards('1 hour'), tests.settle_rewards('1 hour')")
    return db.execute(UPLINE).fetchone()[0], {row[0] for row in db.execute("select * from earnest.reconcile()")}


@pytest.mark.parametrize("isolation", ISOLATION_LEVELS[:2])
@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("undo", [CLAW_BACK, REJECT], ids=["clawback", "rejection"])
@pytest.mark.parametrize("step_first", [True, False], ids=["after", "before"])
def test_no_commission_outlives_an_undo_that_races_a_step(connect, db, step_first, undo, stage, isolation):
    step = reach(db, stage)
    calls = (step, undo) if step_first else (undo, step)

    _, late = overlap(connect, *calls, isolation)

    assert late.waited == step_first
    if isolation != READ_COMMITTED and late.error == "SerializationFailure":
        late = attempt(db, calls[1])
    assert late.error is None
    assert standing(db) == ([0, 0, 0], set())


def test_left_alone_the_commissions_stand(db):
    reach(db, "the reward is posted")
    assert standing(db) == ([10, 5, 2], set())


@pytest.mark.parametrize("undo", [CLAW_BACK, REJECT], ids=["clawback", "rejection"])
def test_without_the_referrers_locks_they_would_outlive_it(connect, db, undo):
    remove_guard(db, "earnest_private.lock_with_referrers", "referrers_of(p_user_id, 3)", "'{}'::bigint[]")
    overlap(connect, reach(db, "its commissions are paid"), undo)
    assert standing(db) == ([10, 5, 2], {"wrong_referral_reward"})


def test_two_clawbacks_at_once_take_back_once(connect, db):
    db.execute(reach(db, "they are posted"))
    first, second = overlap(connect, CLAW_BACK, CLAW_BACK)
    assert (second.waited, second.rows) == (True, first.rows)
    assert standing(db) == ([0, 0, 0], set())


def test_a_crowd_of_claims_steps_and_undoings_does_not_deadlock(connect, db):
    db.execute("""
        select earnest.set_referral_policy(budget => 100000, clear => '{pending_for}');
        select earnest.create_task('often', 'PTS', 100, 'daily', max_per_window => 1000, budget => 100000);
    """)

    def client(seed):
        dice, conn = random.Random(seed), connect()

        def work(_):
            for turn in range(25):
                user = dice.choice(["bob", "cy", "dee"])
                [(reward,)] = conn.execute("select tests.earn(%s, 'often')", [user])
                conn.execute(COMMISSIONS)
                if (seed, turn) == (0, 20):
                    conn.execute(REJECT)
                conn.execute("select earnest.claw_back(%s)", [reward])

        return work

    assert [outcome.message for outcome in race(connect, map(client, range(6)))] == [None] * 6
    assert db.execute("select count(*) > 0 from earnest.referral_rewards").fetchone() == (True,)
    assert standing(db) == ([0, 0, 0], set())
