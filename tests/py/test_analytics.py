"""The rollups under real transactions and workers, and the reports over HTTP."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from api import member_url, refusal, serving, value
from foreground import eventually
from installation import problems
from races import (
    begin,
    every_isolation,
    finish,
    overlap,
    race,
    remove_guard,
    wait_until_blocked,
    with_and_without_guard,
)

FOLD = "select earnest.run_step('analytics')"
TO_TOKYO = "select earnest.configure(reporting_zone => 'Asia/Tokyo')"


@pytest.fixture
def db(db):
    # Autovacuum's transactions hold the watermark back like any other.
    db.execute("alter system set autovacuum = off")
    db.execute("""
        select pg_reload_conf(), tests.set_clock('2026-06-01T23:59Z');
        select earnest.create_currency('PTS', 0), earnest.upsert_user('ann'), earnest.upsert_user('bob');
    """)
    yield db
    db.execute("alter system reset autovacuum")
    db.execute("select pg_reload_conf()")


def grant(conn, user, amount):
    conn.execute("select earnest.grant_reward(%s, 'PTS', %s, gen_random_uuid()::text)", [user, amount])


def issued(conn):
    """By the day of the month."""
    return dict(conn.execute("select extract(day from date), issued from earnest.daily_money where issued > 0"))


def advance_watermark(conn):
    for _ in ("note", "advance"):
        conn.execute("select earnest.run_step('balance-snapshots')")


def test_a_transaction_that_commits_after_midnight_counts_for_its_day(db, connect):
    slow = begin(connect())
    grant(slow, "ann", 5)
    grant(db, "bob", 7)
    db.execute("select tests.set_clock('2026-06-02T00:10Z')")
    grant(db, "bob", 100)
    db.execute("call earnest.work()")
    db.execute("call earnest.work()")
    assert value(db, "select closing from earnest.period_report()") == 107

    slow.execute("commit")
    db.execute("call earnest.work()")
    assert (issued(db), problems(db)) == ({1: 12, 2: 100}, [])


@pytest.mark.parametrize("by", ["the worker", "work()"])
@pytest.mark.parametrize("note_left", [False, True])
def test_one_run_leaves_the_rollups_current(db, cli, database_url, by, note_left):
    grant(db, "ann", 5)
    if note_left:
        db.execute("select earnest.run_step('balance-snapshots')")
    grant(db, "bob", 7)
    db.execute("select tests.set_clock('2026-06-02T00:00Z')")

    if by == "the worker":
        done = cli("worker", "--once", url=member_url(database_url, "earnest_worker"))
        assert done.returncode == 0, done.stderr
    else:
        db.execute("call earnest.work()")
    assert issued(db) == {1: 12}
    assert value(db, "select (active_users, new_users)::text from earnest.daily_users") == "(2,2)"


@every_isolation
def test_workers_and_reruns_at_once_add_each_posting_once(db, connect, isolation):
    grant(db, "ann", 5)
    advance_watermark(db)
    calls = [FOLD, FOLD, FOLD, "select earnest.rerun_rollups()", "select earnest.run_step('activity-rollup')"]
    assert [outcome.error for outcome in race(connect, calls, isolation, retry=True)] == [None] * 5
    db.execute(FOLD)
    assert (issued(db), problems(db)) == ({1: 5}, [])


@pytest.mark.parametrize(("guarded", "total"), [(True, 5), (False, 10)])
def test_a_second_worker_leaves_a_batch_to_the_first(db, connect, guarded, total):
    if not guarded:
        remove_guard(db, "earnest_private.roll_up_postings", "for update skip locked")
    grant(db, "ann", 5)
    advance_watermark(db)
    _, second = overlap(connect, FOLD, FOLD)
    assert (second.error, second.waited, issued(db)) == (None, not guarded, {1: total})


@every_isolation
@pytest.mark.parametrize(
    "rival", [FOLD, "select earnest.run_step('activity-rollup')", "select earnest.rerun_rollups()"]
)
def test_a_change_of_zone_that_races_a_step_leaves_no_day_of_the_old_one(db, connect, rival, isolation):
    for turn, calls in enumerate([(rival, TO_TOKYO), (TO_TOKYO, rival)], 1):
        db.execute("select earnest.configure(reporting_zone => 'UTC')")
        grant(db, "ann", 5)
        advance_watermark(db)
        _, second = overlap(connect, *calls, isolation)
        if second.error:
            assert second.error == "SerializationFailure"
            db.execute(calls[1])
        db.execute("call earnest.work()")
        assert (issued(db), problems(db)) == ({2: 5 * turn}, [])
        assert value(db, "select array_agg(date::text) from earnest.daily_users") == ["2026-06-02"]


@with_and_without_guard
def test_a_change_of_zone_that_is_at_once_undone_leaves_no_day_of_it(db, connect, guarded):
    if not guarded:
        remove_guard(db, "earnest.configure", " for no key update")
    grant(db, "ann", 5)
    advance_watermark(db)
    there, back = begin(connect()), begin(connect())
    there.execute(TO_TOKYO)
    with ThreadPoolExecutor(1) as thread:
        undoing = thread.submit(back.execute, "select earnest.configure(reporting_zone => 'UTC')")
        assert wait_until_blocked(back, there, undoing.done)
        there.execute("commit")
        undoing.result()
    db.execute(FOLD)
    assert not finish(back, "select").error
    db.execute(FOLD)
    assert issued(db) == ({1: 5} if guarded else {2: 5})


def test_two_workers_reconcile_once_and_hold_back_no_watermark(db, connect):
    db.execute("select tests.set_clock(now() + '2 hours')")
    remove_guard(
        db,
        "earnest.run_reconciliation",
        "delete from reconciliations",
        "assert pg_current_xact_id_if_assigned() is null; delete from reconciliations",
    )
    _, second = overlap(connect, *["select earnest.run_step('reconciliation')"] * 2)
    assert (second.error, second.waited) == (None, False)
    assert value(db, "select count(*) from earnest.reconciliations") == 1


def test_the_rollups_go_on_after_a_restore_into_a_new_cluster(db, server, database_url, own_server):
    grant(db, "ann", 5)
    db.execute("call earnest.work()")
    grant(db, "bob", 7)
    db.execute("do $$ begin for n in 1..3000 loop perform pg_current_xact_id(); commit; end loop; end $$")
    db.execute("select earnest.run_step('balance-snapshots'), tests.set_clock('2026-06-02T12:00Z')")
    url = own_server.restore(database_url)
    with psycopg.connect(url, autocommit=True) as new:
        assert issued(new) == {1: 5}
        grant(new, "ann", 100)
        eventually(lambda: new.execute("call earnest.work()") and sum(issued(new).values()) == 112)
        assert (issued(new)[1], problems(new)) == (12, [])


def test_prizes_bonuses_corrections_and_carried_debts_are_reported_and_explained(db):
    db.execute("""
        set search_path = earnest;
        select create_leaderboard('top', currency => 'PTS', period => 'daily', prizes => '{100}'),
            create_task('run', 'PTS', 1, 'daily', streak_bonuses => '[{"days": 2, "amount": 20}]');
        select tests.claim('ann', 'run'), tests.claim('ann', 'run', '2026-06-02T00:01Z');
        select tests.set_clock('2026-06-02T23:00Z'), request_correction('bob', 'PTS', -7, 'a typo', 'k', true);
        set session authorization earnest_admin;
        select approve_correction(id, 1) from corrections;
        reset session authorization;
    """)
    assert value(db, "select tests.story('bob', 'correction')") == ["debited | a typo"]
    db.execute("select erase_user('bob'), upsert_user('bob')")
    prizes = "select tests.story('ann', 'leaderboard_prize')"
    eventually(lambda: db.execute("call work()") and value(db, prizes))
    db.execute("call work()")

    assert value(db, prizes) == ["top | paid | rank 1 in the period from 2026-06-01"]
    assert value(db, "select tests.story('bob', 'carried_debt')") == ["debited | to an erased user"]
    assert db.execute("select source, issued, taken_back from issued_by_source()").fetchall() == [
        ("leaderboard_prize", 100, 0),
        ("streak_bonus", 20, 0),
        ("task_reward", 2, 0),
        ("correction", 0, 7),
    ]
    lines = "select user_ref, transferred, closing from period_report(null, null, 'PTS', 'user')"
    assert db.execute(lines).fetchall() == [("ann", 0, 122), (None, 7, 0), ("bob", -7, -7)]
    assert (value(db, "select closing from period_report()"), problems(db)) == (115, [])


@pytest.mark.once
def test_reports_over_http_are_exact_whole_and_safe_in_a_spreadsheet(db, database_url):
    large, long = "9007199254740993.000000000000000001", "r" * 255
    db.execute("select earnest.create_currency('ETH', 18)")
    for user, reason in [("=1+1", "@SUM(A1)"), ('a,"b"', long), ("ann", "z")]:
        db.execute("select earnest.upsert_user(%s)", [user])
        db.execute("select earnest.grant_reward(%s, 'ETH', %s, %s, reason => %s)", [user, large, user, reason])
    db.execute("select earnest.transfer('ann', 'bob', 'ETH', 1, 'gift')")
    db.execute("call earnest.work()")

    with serving(database_url) as api:

        def table(report, **query):
            response = api.get(f"/v1/reports/{report}.csv", params=query)
            assert response.headers["Content-Type"] == "text/csv; charset=utf-8", response.text
            return list(csv.DictReader(io.StringIO(response.text)))

        users = table("period", currency="ETH", per="user", page_size=1)
        assert [row["user_ref"] for row in users] == ["'=1+1", 'a,"b"', "ann", "bob"]
        assert (users[0]["closing"], users[2]["transferred"]) == (large, "-1.000000000000000000")
        reasons = table("period", currency="ETH", per="reason", page_size=1)
        assert [row["reason"] for row in reasons] == ["'@SUM(A1)", long, "z"]
        assert [row["currency"] for row in table("period", page_size=1)] == ["ETH", "PTS"]

        page = api.ok("GET", "/v1/reports/period?currency=ETH&per=reason&page_size=2")
        assert (page["items"][0]["reason"], page["items"][0]["issued"]) == ("@SUM(A1)", large)
        query = {"currency": "ETH", "per": "reason", "cursor": page["next_cursor"]}
        assert [line["reason"] for line in api.ok("GET", "/v1/reports/period", params=query)["items"]] == ["z"]

        assert table("money", currency="ETH")[0]["owed"] == "27021597764222979.000000000000000003"
        assert [row["postings"] for row in table("sources")] == ["3"]
        assert table("users")[-1] == {"date": "2026-06-01", "active_users": "3", "new_users": "4"}
        assert [row["referred"] for row in table("referrals")] == ["0"]
        assert api.get("/v1/reports/tasks.csv").text.splitlines() == [
            "task,started,submitted,completed,failed,expired,currency,cost"
        ]

        first = api.ok("GET", "/v1/users/bob/timeline?page_size=1")
        rest = api.ok("GET", "/v1/users/bob/timeline", params={"cursor": first["next_cursor"]})
        assert [moment["kind"] for moment in first["items"] + rest["items"]] == ["transfer", "joined"]
        assert api.ok("POST", "/v1/rollups/rerun", {}) == {"days": 30}

        assert refusal(api.get("/v1/reports/period.csv?per=user"))[1] == "missing_argument"
        assert refusal(api.get("/v1/reports/money?from_date=soon"))[1] == "invalid_argument"
        key = value(db, "select earnest.create_api_key('scraper', '{metrics}')")
        assert refusal(api.call("GET", "/v1/reports/money.csv", key=key)) == (403, "forbidden")
