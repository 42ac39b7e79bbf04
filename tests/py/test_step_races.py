"""Steps and jobs with many callers, and `call earnest.work()`, which commits and so cannot run under pgTAP."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from api import value
from installation import problems
from races import (
    REPEATABLE_READ,
    attempt,
    begin,
    every_isolation,
    finish,
    overlap,
    race,
    remove_guard,
    wait_until_blocked,
    with_and_without_guard,
)

STEP = "select earnest.run_step('arrivals')"
JOB = "select earnest.run_step('arrival-reaction-cleanup')"


@pytest.fixture(autouse=True)
def _task(db):
    db.execute("""
        select tests.set_clock('2026-06-10T12:00Z');
        select earnest.create_currency('PTS', 0);
        select earnest.create_task('walk', 'PTS', 10, 'daily', arrival_kind => 'steps');
    """)


def queue(db, users=1, samples=1, ref=""):
    """A batch for each round of samples, so that a user's rows lie far apart and go to different callers."""
    db.execute(f"""
        select tests.report(variadic array_agg(tests.sample('u' || u, '2026-06-10T08:00Z', ref => '{ref}' || s)))
        from generate_series(1, {users}) u, generate_series(1, {samples}) s
        group by s
    """)


def rewards(db):
    """For each task, how many rewards it has paid and to how many users."""
    query = "select reason, count(*), count(distinct to_user) from earnest.transactions where kind = 'task_reward'"
    return {task: (paid, users) for task, paid, users in db.execute(f"{query} group by 1")}


@every_isolation
def test_many_callers_share_a_queue_and_pay_each_reward_once(connect, db, isolation):
    for task in "ab":
        db.execute("select earnest.create_task(%s, 'PTS', 1, budget => 50, arrival_kind => 'steps')", [task])
    queue(db, users=600, samples=2)

    def work(conn):
        handled = 0
        while (outcome := finish(begin(conn, isolation), STEP)).rows != [(0,)]:
            assert outcome.error in (None, "SerializationFailure")
            handled += sum(count for (count,) in outcome.rows)
        return handled

    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(work, [connect() for _ in range(4)])) == 1200

    assert rewards(db) == {"walk": (600, 600), "a": (50, 50), "b": (50, 50)}
    assert value(db, "select count(*) from earnest.arrival_reactions") == 600
    assert problems(db) == []


@every_isolation
def test_a_caller_skips_the_rows_that_another_has_taken(connect, db, isolation):
    queue(db)
    first, second = overlap(connect, STEP, STEP, isolation)
    assert (first.rows, second.rows, second.waited) == ([(1,)], [(0,)], False)


def test_without_skipping_callers_would_wait_for_one_another(connect, db):
    queue(db)
    remove_guard(db, "earnest_private.react_to_arrivals", "skip locked")
    assert overlap(connect, STEP, STEP)[1].waited


@pytest.mark.parametrize(("guarded", "marked"), [(True, "first1"), (False, "second1")])
def test_a_later_sample_does_not_overtake_one_that_a_caller_holds(connect, db, guarded, marked):
    if not guarded:
        remove_guard(db, "earnest_private.react_to_arrivals", "of u, q", "of q")
    queue(db, ref="first")
    dying = begin(connect())
    dying.execute(STEP)
    queue(db, ref="second")

    with ThreadPoolExecutor(1) as thread:
        other = connect()
        rival = thread.submit(attempt, other, STEP)
        wait_until_blocked(other, dying, rival.done)
        dying.execute("rollback")
    db.execute(STEP)

    assert value(db, "select ref from earnest.arrival_reactions") == marked
    assert rewards(db) == {"walk": (1, 1)}


def test_a_busy_user_holds_up_nobody_else(connect, db):
    queue(db, samples=600)
    queue(db, users=2, ref="later")

    _, worker = overlap(connect, "select earnest.grant_reward('u1', 'PTS', 1, 'k')", STEP)

    assert (worker.waited, worker.rows) == (False, [(1,)])
    assert value(db, "select earnest.balance('u2', 'PTS')") == 10


def test_a_budget_held_by_an_open_claim_does_not_freeze_the_workers_users(connect, db):
    db.execute("select earnest.create_task('capped', 'PTS', 1, budget => 5, arrival_kind => 'steps')")
    queue(db, users=2)
    claim, grant = "select earnest.claim_task('u1', 'capped', 'k')", "select earnest.grant_reward('u2', 'PTS', 1, 'k')"

    app, worker = overlap(connect, claim, STEP, then=grant)

    assert (app.error, worker.error) == (None, None)
    assert value(db, "select max(failures) from earnest_private.arrival_queue") == 0
    assert (value(db, "select tests.marked_days('u2') <> '{}'"), rewards(db)["walk"]) == (True, (1, 1))
    db.execute("select tests.set_clock('2026-06-10T12:00:05Z'), tests.drain()")
    assert rewards(db) == {"walk": (2, 2), "capped": (2, 2)}


@pytest.mark.parametrize(("guarded", "error", "failures"), [(True, "SerializationFailure", 0), (False, None, 1)])
def test_a_lost_race_is_not_held_against_the_row(connect, db, guarded, error, failures):
    if not guarded:
        remove_guard(db, "earnest_private.react_or_split", "transaction_rollback or")
    queue(db)
    db.execute("""
        create function tests.lose_race() returns trigger language plpgsql as 'begin raise serialization_failure; end';
        create trigger lose_race before insert on earnest_private.arrival_reactions execute function tests.lose_race()
    """)
    worker = begin(connect(), REPEATABLE_READ)

    assert finish(worker, STEP).error == error
    assert value(db, "select max(failures) from earnest_private.arrival_queue") == failures


# Jobs


@pytest.fixture
def old_markers(db):
    queue(db, users=3)
    db.execute("select tests.drain(), tests.set_clock('2026-07-01T12:00Z')")


@every_isolation
@pytest.mark.usefixtures("old_markers")
def test_many_callers_make_one_run_of_a_job(connect, db, isolation):
    outcomes = race(connect, [JOB] * 6, isolation, retry=True)

    assert sorted(outcome.rows for outcome in outcomes) == [[(0,)]] * 5 + [[(3,)]]
    assert db.execute("select rows_handled, failures from earnest_private.job_runs").fetchall() == [(3, 0)]


@with_and_without_guard
@pytest.mark.usefixtures("old_markers")
def test_a_job_that_is_running_makes_no_caller_wait(connect, db, guarded):
    if not guarded:
        remove_guard(
            db, "earnest_private.run_job", "not pg_try_advisory_xact_lock", "false and pg_try_advisory_xact_lock"
        )

    first, second = overlap(connect, JOB, JOB)

    assert (first.rows, second.rows, second.waited) == ([(3,)], [(0,)], not guarded)


@pytest.mark.usefixtures("old_markers")
def test_a_run_that_is_rolled_back_is_made_by_the_next_caller(connect, db):
    first, _ = overlap(connect, JOB, "select", then="rollback")
    assert first.rows == db.execute(JOB).fetchall() == [(3,)]


# earnest.work()


@pytest.mark.usefixtures("old_markers")
def test_work_does_all_that_is_due_with_the_workers_rights(connect, db):
    db.execute("select tests.report(tests.sample('ada', '2026-07-01', ref => n::text)) from generate_series(1, 1200) n")
    db.execute("select earnest.grant_reward('ada', 'PTS', 5, 'k', post_at => '2026-07-01T12:01Z')")
    db.execute("select tests.set_clock('2026-07-01T12:02Z')")

    connect(options="-c role=earnest_worker -c search_path=").execute("call earnest.work()")

    assert value(db, "select earnest.balance('ada', 'PTS')") == 15
    assert value(db, "select sum(due) from earnest.queues") == 0
    assert db.execute("select user_ref from earnest.arrival_reactions").fetchall() == [("ada",)]
    assert value(db, "select bool_and(finished_at is not null) from earnest.jobs")


def test_work_commits_after_each_batch(db):
    queue(db, users=2)
    db.execute("select earnest.grant_reward('u1', 'PTS', 5, 'k', post_at => '2026-06-10T12:01Z')")
    db.execute("select tests.set_clock('2026-06-10T12:02Z'), tests.plant_fault('insert', 'job_runs')")

    assert attempt(db, "call earnest.work()").error == "RaiseException"

    assert value(db, "select earnest.balance('u1', 'PTS')") == 15


@pytest.mark.usefixtures("old_markers")
def test_work_ends_though_a_row_and_a_job_keep_failing(db):
    db.execute(
        "select tests.report(tests.sample('ada', '2026-07-01'), tests.sample('bob', '2026-07-01', ref => 'bad'))"
    )
    db.execute("select tests.plant_fault('delete', 'arrival_reactions')")
    db.execute("select tests.plant_fault('delete', 'arrival_queue', $$old.ref = 'bad'$$)")

    db.execute("call earnest.work()")

    assert value(db, "select earnest.balance('ada', 'PTS')") == 10
    assert value(db, "select scheduled from earnest.queues where queue = 'arrivals'") == 1
    assert db.execute("select job from earnest.jobs where failures = 1").fetchall() == [("arrival-reaction-cleanup",)]
