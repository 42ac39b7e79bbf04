"""Settling and building, which take more than one transaction. The board "day" begins on 10 June."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from api import value, worker
from foreground import eventually
from installation import problems
from races import (
    READ_COMMITTED,
    begin,
    every_isolation,
    overlap,
    race,
    remove_guard,
    wait_until_blocked,
    with_and_without_guard,
)

STEP = "select earnest.run_step('leaderboards') as handled"
PAID = ["06-10 1 ann 30", "06-10 2 bob 20"]


@pytest.fixture(autouse=True)
def _board(db):
    db.execute("""
        select tests.set_clock('2026-06-10 12:00Z'), earnest.create_currency('PTS', 0);
        select earnest.create_leaderboard('day', 'earned', 'PTS', 'daily', prizes => '{30, 20}');
        select tests.score('ann', 9), tests.score('bob', 8), tests.score('cy', 7);
    """)


def others_have_ended(db):
    """A transaction in any database, even autovacuum's, delays a settlement."""
    last = value(db, "select pg_current_xact_id()")
    eventually(lambda: value(db, "select pg_snapshot_xmin(pg_current_snapshot()) > %s::xid8", last))


def work(db, now):
    db.execute("select tests.set_clock(%s)", [now])
    while value(db, STEP):
        others_have_ended(db)


def make_ready_to_settle(db):
    db.execute("select tests.set_clock('2026-06-11 00:00Z')")
    db.execute(STEP)
    others_have_ended(db)


def prizes(db, board="day"):
    listed = """
        select concat_ws(' ', to_char(period_start, 'MM-DD'), rank, user_ref, amount) from earnest.leaderboard_prizes
        where board = %s order by period_start, rank
    """
    return [prize for (prize,) in db.execute(listed, [board])]


def test_a_period_that_ended_with_no_worker_is_settled_once_by_the_first_run(db, database_url):
    db.execute("select tests.set_clock('2026-06-11 03:00Z')")
    for _ in range(2):
        with worker(database_url, "--once") as process:
            assert process.wait(60) == 0
        assert prizes(db) == PAID
    assert value(db, "select tests.points_of('ann', 'bob', 'cy')") == [39, 28, 7]
    assert problems(db) == []


def test_winners_and_the_app_are_told_once_and_a_prize_is_not_earnings(db):
    db.execute("select tests.bot_subscribe(), earnest.upsert_user('ann', telegram_id => 1), tests.bot_ask(1, '/start')")
    work(db, "2026-06-10 23:59:59Z")
    assert prizes(db) == []
    work(db, "2026-06-11 00:00Z")
    work(db, "2026-06-11 01:00Z")

    assert value(db, "select tests.bot_events('leaderboard.settled')") == {
        "board": "day",
        "period_start": "2026-06-10",
        "players": 3,
    }
    won = [event for (event,) in db.execute("select tests.bot_events('leaderboard.won')")]
    assert [(e["user_ref"], e["rank"], e["score"], e["amount"]) for e in won] == [
        ("ann", 1, "9", "30"),
        ("bob", 2, "8", "20"),
    ]
    assert value(db, "select tests.bot_texts()") == ["You finished number 1 in day, and won <b>30 PTS</b>!"]
    assert value(db, "select tests.standings('day')") == ""


def test_a_settled_ranking_never_changes_and_is_pruned_after_a_hundred_days(db):
    final = "select user_ref, prize from earnest.leaderboard('day', on_date => '2026-06-10')"
    db.execute("select earnest.create_leaderboard('all', 'earned', 'PTS')")
    work(db, "2026-06-11 00:00Z")
    db.execute("""
        select earnest.reverse_transaction(id, 'undo') from earnest.transactions where to_user = 'ann' and amount = 9;
        select earnest.update_leaderboard('day', '{1, 1, 1}');
    """)
    work(db, "2026-06-11 00:05Z")
    db.execute("select tests.set_clock('2026-09-18 12:00Z'), tests.drain('leaderboard-cleanup')")
    assert db.execute(final).fetchall() == [("ann", 30), ("bob", 20), ("cy", None)]

    db.execute("select tests.set_clock('2026-09-19 12:00Z'), tests.drain('leaderboard-cleanup')")
    assert db.execute(final).fetchall() == []
    assert value(db, "select count(*) from earnest_private.leaderboard_entries") == 1
    assert value(db, "select tests.standings('all')") == "1 bob 8, 2 cy 7"
    assert prizes(db) == PAID


def test_a_prize_is_reconciled_and_can_be_taken_back(db):
    work(db, "2026-06-11 00:00Z")
    damaged = "select tests.reconcile_damaged(%s)"
    assert value(db, damaged, "delete from leaderboard_prizes where rank = 1") == ["unearned_reward"]
    assert value(db, damaged, "update leaderboard_prizes set user_id = 0") == ["missing_reward"]

    db.execute("select earnest.claw_back(transaction_id) from earnest.leaderboard_prizes where rank = 1")
    work(db, "2026-06-11 00:05Z")
    assert value(db, "select tests.points_of('ann', 'bob', 'cy')") == [9, 28, 7]
    assert value(db, "select array_agg(taken_back order by rank) from earnest.leaderboard_prizes") == [True, False]
    assert problems(db) == []


def test_each_of_many_missed_periods_pays_its_own_winners(db):
    db.execute("""
        select earnest.create_leaderboard(p, 'earned', 'PTS', p, prizes => '{5}')
        from unnest('{weekly,monthly}'::text[]) p;
        select tests.score('cy', 1, '2026-06-14 23:59:59Z'), tests.score('bob', 2, '2026-06-15 00:00Z');
        select tests.score('dee', 1, '2026-07-01 00:00Z'), tests.bot_subscribe();
    """)
    work(db, "2026-07-01 12:00Z")
    assert prizes(db) == [*PAID, "06-14 1 cy 30", "06-15 1 bob 30"]
    assert prizes(db, "weekly") == ["06-08 1 ann 5", "06-15 1 bob 5"]
    assert prizes(db, "monthly") == ["06-01 1 bob 5"]
    assert value(db, "select count(*) from tests.bot_events('leaderboard.settled')") == 21 + 3 + 1


def test_settles_after_leaves_time_to_take_back_and_suspend(db):
    db.execute("select earnest.update_leaderboard('day', settles_after => '2 days')")
    work(db, "2026-06-12 23:59Z")
    db.execute("""
        select earnest.reverse_transaction(id, 'undo') from earnest.transactions where to_user = 'ann';
        select earnest.suspend_user('bob');
    """)
    work(db, "2026-06-13 00:00Z")
    assert prizes(db) == ["06-10 1 cy 30"]


@pytest.mark.parametrize(("zone", "ends"), [("UTC", "00:00"), ("Asia/Tokyo", "00:00"), ("America/Denver", "06:00")])
def test_a_board_of_samples_settles_when_the_day_is_over_for_every_user(db, zone, ends):
    db.execute("select earnest.create_leaderboard('walk', 'samples', 'PTS', 'daily', 'steps', prizes => '{5}')")
    db.execute("select earnest.upsert_user('dee', %s), tests.report(tests.sample('dee', '2026-06-10T12:00Z'))", [zone])
    work(db, value(db, "select %s::timestamptz - interval '1 second'", f"2026-06-11 {ends}Z"))
    assert prizes(db, "walk") == []
    work(db, f"2026-06-11 {ends}Z")
    assert prizes(db, "walk") == ["06-10 1 dee 5"]


def test_a_board_of_streaks_waits_for_samples_that_are_still_queued(db):
    db.execute("""
        select earnest.create_task('walk', 'PTS', 1, 'daily', arrival_kind => 'steps', min_total => 1);
        select earnest.create_leaderboard('runs', 'streak', 'PTS', 'daily', prizes => '{5}');
        select tests.report(tests.sample('cy', '2026-06-10T12:00Z'));
    """)
    work(db, "2026-06-11 18:00Z")
    db.execute("select tests.drain('arrivals')")
    work(db, "2026-06-11 18:00Z")
    assert prizes(db, "runs") == ["06-10 1 cy 5"]


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Los_Angeles"])
def test_a_change_of_reporting_zone_counts_every_reward_in_one_period(db, zone):
    db.execute("select tests.score('ann', 1, '2026-06-10 23:00Z')")
    work(db, "2026-06-11 00:00Z")
    db.execute("select earnest.configure(reporting_zone => %s), tests.score('cy', 1, '2026-06-11 01:00Z')", [zone])
    work(db, "2026-06-11 01:00Z")
    assert value(db, "select tests.standings('day')") == "1 cy 1"
    work(db, "2026-06-13 12:00Z")
    assert prizes(db) == [*PAID, "06-11 1 cy 30"]


@with_and_without_guard
def test_a_reward_that_commits_after_the_close_counts(db, connect, guarded):
    if not guarded:
        remove_guard(db, "earnest_private.settling_step", "pg_snapshot_xmin(", "pg_snapshot_xmax(")
    late = begin(connect())
    late.execute("select tests.score('dee', 100)")
    db.execute("select tests.set_clock('2026-06-11 00:00Z')")
    while value(db, STEP):
        pass
    late.execute("commit")
    others_have_ended(db)
    work(db, "2026-06-11 00:00Z")
    assert prizes(db) == (["06-10 1 dee 30", "06-10 2 ann 20"] if guarded else PAID)


def test_a_note_that_came_with_a_dump_does_not_hold_up_the_settlement(db):
    make_ready_to_settle(db)
    db.execute("update earnest_private.leaderboard_schedules set noted_xid = '4000000000'")
    work(db, "2026-06-11 00:00Z")
    assert prizes(db) == PAID


@with_and_without_guard
def test_a_second_worker_passes_by_a_board_that_is_being_settled(db, connect, guarded):
    if not guarded:
        remove_guard(db, "earnest_private.tend_leaderboards", "for update of s skip locked")
    make_ready_to_settle(db)
    _, second = overlap(connect, STEP, STEP)
    assert (second.waited, second.rows) == ((False, [(0,)]) if guarded else (True, [(1,)]))
    assert prizes(db) == PAID


@every_isolation
def test_workers_that_race_settle_once(db, connect, isolation):
    make_ready_to_settle(db)
    outcomes = race(connect, [STEP] * 4, isolation, retry=True)
    assert [outcome.error for outcome in outcomes] == [None] * 4
    assert prizes(db) == PAID
    assert value(db, "select last_error from earnest.leaderboards") is None


def test_a_worker_killed_after_the_first_prize_has_paid_nothing_and_the_next_pays_all(db, database_url):
    make_ready_to_settle(db)
    db.execute("""
        create function tests.stall() returns trigger language plpgsql
        as 'begin perform pg_advisory_xact_lock(1); return new; end';
        create trigger stall before insert on earnest_private.leaderboard_prizes
        for each row when (new.rank = 2) execute function tests.stall();
        select pg_advisory_lock(1);
    """)
    stalled = "select from pg_stat_activity where pg_backend_pid() = any (pg_blocking_pids(pid))"
    with worker(database_url, "--once") as process:
        eventually(lambda: db.execute(stalled).rowcount)
        process.kill()
    # The server would finish and commit a statement whose client has gone.
    db.execute(stalled.replace("select", "select pg_terminate_backend(pid, 10000)"))
    db.execute("select pg_advisory_unlock(1)")
    assert value(db, "select tests.points_of('ann', 'bob')") == [9, 8]
    work(db, "2026-06-11 00:00Z")
    assert prizes(db) == PAID
    assert problems(db) == []


@pytest.mark.parametrize("change", ["suspend_user('ann')", "erase_user('ann')"])
@with_and_without_guard
def test_a_winner_who_drops_out_during_the_settlement_gives_way(db, connect, change, guarded):
    if not guarded:
        remove_guard(db, "earnest_private.settle_period", "exit when not exists", "exit when true or exists")
    make_ready_to_settle(db)
    _, settling = overlap(connect, f"select earnest.{change}", STEP)
    assert settling.waited
    assert (prizes(db) == ["06-10 1 bob 30", "06-10 2 cy 20"]) == guarded


@pytest.mark.parametrize(
    ("change", "paid_if_first"),
    [("archive_leaderboard('day')", []), ("update_leaderboard('day', '{5}')", ["06-10 1 ann 5"])],
)
@pytest.mark.parametrize("first", [True, False])
def test_a_change_comes_wholly_before_or_after_a_settlement(db, connect, change, paid_if_first, first):
    make_ready_to_settle(db)
    calls = [f"select earnest.{change}", STEP]
    outcomes = overlap(connect, *(calls if first else reversed(calls)))
    assert [outcome.error for outcome in outcomes] == [None, None]
    work(db, "2026-06-11 00:00Z")
    assert prizes(db) == (paid_if_first if first else PAID)


@every_isolation
def test_two_builders_take_turns(db, connect, isolation):
    build = "select generation from earnest.refresh_leaderboard('day')"
    first, second = overlap(connect, build, build, isolation)
    assert first.rows == [(2,)]
    assert (second.rows, second.error) == (
        ([(3,)], None) if isolation == READ_COMMITTED else ([], "SerializationFailure")
    )


def test_a_period_does_not_settle_again_though_its_schedule_is_set_back(db):
    db.execute("select earnest.update_leaderboard('day', clear => '{prizes}'), tests.bot_subscribe()")
    work(db, "2026-06-11 00:00Z")
    db.execute("update earnest_private.leaderboard_schedules set unsettled_period = '2026-06-10'")
    work(db, "2026-06-11 00:05Z")
    assert value(db, "select count(*) from tests.bot_events('leaderboard.settled')") == 1
    assert "duplicate key" in value(db, "select last_error from earnest.leaderboards")


def test_without_the_lock_the_constraint_refuses_a_second_generation_of_one_number(db, connect):
    remove_guard(db, "earnest.refresh_leaderboard", "lock_leaderboard", "find_leaderboard")
    build = "select earnest.refresh_leaderboard('day')"
    assert "uq_leaderboard_snapshots_generation" in overlap(connect, build, build)[1].message


@with_and_without_guard
def test_a_reader_keeps_its_generation_though_the_next_replaces_it_midway(db, connect, guarded):
    db.execute("select earnest.refresh_leaderboard('day'), tests.score('dee', 100)")
    # Stops the reader between finding the generation and reading its rows.
    remove_guard(db, "earnest_private.rankings", "while ", "perform pg_advisory_xact_lock(1); while ")
    if not guarded:
        db.execute("alter function earnest_private.rankings volatile")
    reader = connect()
    db.execute("select pg_advisory_lock(1)")
    with ThreadPoolExecutor(1) as thread:
        read = thread.submit(value, reader, "select tests.standings('day')")
        wait_until_blocked(reader, db)
        db.execute("select earnest.refresh_leaderboard('day')")
        db.execute("select pg_advisory_unlock(1)")
        assert read.result() == ("1 ann 9, 2 bob 8, 3 cy 7" if guarded else "")


def test_a_reader_does_not_wait_for_a_build_and_sees_none_of_it(db, connect):
    db.execute("select earnest.refresh_leaderboard('day'), tests.score('dee', 100)")
    _, read = overlap(connect, "select earnest.refresh_leaderboard('day')", "select tests.standings('day')")
    assert (read.waited, read.rows) == (False, [("1 ann 9, 2 bob 8, 3 cy 7",)])
