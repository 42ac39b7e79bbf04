"""The worker as a process. What its steps do is tested in SQL."""

import signal
import time
from contextlib import ExitStack

import psycopg
import pytest

from api import value, worker
from foreground import eventually
from installation import problems

pytestmark = pytest.mark.waits

TASK = """
    select earnest.create_currency('PTS', 0),
        earnest.create_task('walk', 'PTS', 10, 'daily', arrival_kind => 'steps', min_total => 1)
"""


def arrive(conn, name="ann", users=1):
    conn.execute(
        """
        select earnest.record_arrivals(
            jsonb_agg(jsonb_build_object('user', %s::text || n, 'kind', 'steps', 'occurred_at', now()))
        )
        from generate_series(1, %s) n
        """,
        [name, users],
    )


def paid(conn):
    return value(conn, "select count(*) from earnest.task_completions")


def wait_until_idle(conn):
    eventually(lambda: value(conn, "select bool_and(finished_at is not null) from earnest.jobs"))


def replace_step(conn, body, routine="settle_due_postings"):
    conn.execute(
        f"create or replace function earnest_private.{routine}() returns integer language plpgsql"
        f" as $$ begin {body}; end $$"
    )


def sleepers(conn):
    return value(
        conn, "select count(*) from pg_stat_activity where wait_event = 'PgSleep' and datname = current_catalog"
    )


@pytest.fixture
def db(db):
    db.execute(TASK)
    return db


def test_an_idle_worker_reacts_within_a_second(database_url, db):
    with worker(database_url) as process:
        wait_until_idle(db)
        for count, name in enumerate(["ann", "bob", "cy"], 1):
            arrive(db, name)
            eventually(lambda count=count: paid(db) == count, 1)
        assert value(db, "select count(*) from earnest.arrival_reactions") == 3
        assert process.log == ""


def test_once_does_all_that_is_due_and_exits(database_url, db):
    arrive(db, users=600)
    with worker(database_url, "--once") as process:
        assert process.wait(60) == 0
    assert paid(db) == 600
    assert value(db, "select bool_and(finished_at is not null) from earnest.jobs")


def test_several_workers_pay_each_arrival_once_and_run_each_job_once(database_url, db):
    with ExitStack() as running:
        workers = [running.enter_context(worker(database_url)) for _ in range(3)]
        connected = "select count(*) from pg_stat_activity where application_name = 'earnest worker' and datname = %s"
        eventually(lambda: value(db, connected, db.info.dbname) == 6)
        arrive(db, users=600)
        eventually(lambda: value(db, "select sum(due) from earnest.queues") == 0)
        assert [process.log for process in workers] == [""] * 3
    assert value(db, "select count(*) from earnest.wallet_user_balances where balance = 10") == paid(db) == 600
    assert problems(db) == []
    runs = "select count(*) from earnest_private.job_runs where job = 'arrival-reaction-cleanup'"
    assert value(db, runs) == 1


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_the_batch_finish_and_starts_no_other(database_url, db, connect, number):
    arrive(db, users=600)
    holder = connect(autocommit=False)
    holder.execute("lock table earnest_private.arrival_reactions")
    with worker(database_url) as process:
        eventually(lambda: value(db, "select count(*) from pg_locks where not granted"))
        process.send_signal(number)
        time.sleep(0.1)
        holder.rollback()
        assert process.wait(20) == 0
    assert 0 < paid(db) == 600 - value(db, "select sum(due) from earnest.queues") < 600


def test_a_step_that_fails_as_a_whole_starves_no_other_and_is_logged_once(database_url, db):
    replace_step(db, "raise 'out of order'")
    with worker(database_url) as process:
        wait_until_idle(db)
        for count, name in enumerate(["ann", "bob"], 1):
            arrive(db, name)
            eventually(lambda count=count: paid(db) == count, 5)
        assert process.log.count("pending-postings failed: out of order") == 1


def test_a_step_that_is_slow_to_fail_does_not_hold_up_each_batch_of_another(database_url, db):
    db.execute("create sequence tests.tries; grant all on tests.tries to public")
    replace_step(db, "perform nextval('tests.tries'), pg_sleep(0.5); raise lock_not_available")
    arrive(db, users=600)
    with worker(database_url, "--once") as process:
        process.wait(60)
    assert (paid(db), value(db, "select last_value from tests.tries")) == (600, 1)


def test_a_step_that_never_runs_dry_starves_no_other(database_url, db):
    replace_step(db, "return 1")
    with worker(database_url):
        wait_until_idle(db)
        arrive(db)
        assert eventually(lambda: paid(db), 5) == 1


def test_a_slow_step_delays_no_reward(database_url, db):
    replace_step(db, "perform pg_sleep(600)", "reconcile_when_due")
    with worker(database_url):
        eventually(lambda: sleepers(db))
        arrive(db)
        assert eventually(lambda: paid(db), 5) == sleepers(db) == 1


@pytest.mark.parametrize("options", [[], ["--once"]], ids=["polling", "once"])
def test_a_signal_cancels_a_slow_job_which_stays_due(database_url, db, options):
    replace_step(db, "perform pg_sleep(600)", "recount_activity")
    with worker(database_url, *options) as process:
        eventually(lambda: sleepers(db))
        process.terminate()
        assert (process.wait(8), process.log) == (0, "")
    assert sleepers(db) == 0
    assert value(db, "select started_at from earnest.jobs where job = 'activity-recount'") is None


def test_a_slow_step_that_the_server_cancels_is_logged(database_url, db):
    replace_step(db, "raise query_canceled", "reconcile_when_due")
    with worker(database_url) as process:
        eventually(lambda: "reconciliation failed" in process.log)
        assert process.poll() is None


def test_once_does_the_rest_and_then_fails_naming_the_step_that_did(database_url, db):
    replace_step(db, "raise lock_not_available")
    arrive(db)
    with worker(database_url, "--once") as process:
        assert process.wait(20) == 1
        assert "These steps failed: pending-postings" in process.log
    assert paid(db) == 1


def test_the_worker_rides_out_a_restart_and_a_crash_of_the_database(own_server, own_database_url):
    with psycopg.connect(own_database_url, autocommit=True) as db, worker(own_database_url) as process:
        db.execute(TASK)
        wait_until_idle(db)
        for count, outage in enumerate([own_server.stop, own_server.kill], 1):
            seen = len(process.log)
            outage()
            eventually(lambda seen=seen: "the database failed" in process.log[seen:])
            own_server.start()
            with psycopg.connect(own_database_url, autocommit=True) as again:
                arrive(again, f"after outage {count}: ")
                eventually(lambda count=count: paid(again) == count, 10)
        assert process.poll() is None
        assert process.log.count("The database is back") == 2
