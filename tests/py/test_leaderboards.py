"""Leaderboards over HTTP, on real step counts, and their plans."""

import csv
from collections import Counter
from datetime import UTC, datetime

import pytest

from api import refusal, serving


@pytest.mark.once
def test_the_all_time_steps_board_is_the_ranking_of_the_file(cli, db, shared_data):
    file = shared_data / "hourly-steps.csv"
    totals, reached = Counter(), {}
    with file.open(newline="") as rows:
        for row in csv.DictReader(rows):
            if steps := int(row["StepTotal"]):
                hour = datetime.strptime(row["ActivityHour"], "%m/%d/%Y %H:%M").replace(tzinfo=UTC)
                totals[row["Id"]] += steps
                reached[row["Id"]] = max(hour, reached.get(row["Id"], hour))
    order = sorted(totals, key=lambda user: (-totals[user], reached[user]))
    assert len(order) == 33

    flags = "--user-column Id --time-column ActivityHour --value-column StepTotal --kind steps"
    assert cli("import", file, *flags.split()).returncode == 0
    db.execute("select earnest.create_leaderboard('steps', 'samples', arrival_kind => 'steps')")
    board = db.execute("select rank, user_ref, score from earnest.leaderboard('steps')").fetchall()
    assert board == [(rank, user, totals[user]) for rank, user in enumerate(order, 1)]


@pytest.mark.parametrize(
    ("arguments", "table"),
    [
        ("'earned', 'PTS'", "ledger_transactions"),
        ("'samples', arrival_kind => 'steps'", "samples"),
        ("'referrals'", "referrals"),
        ("'streak'", "task_completions"),
    ],
)
def test_a_build_is_planned_as_one_query_on_its_own_metric(db, arguments, table):
    plans = []
    db.add_notice_handler(lambda notice: plans.append(notice.message_primary))
    db.execute("""
        select earnest.create_currency('PTS', 0);
        load 'auto_explain';
        set auto_explain.log_min_duration = 0;
        set auto_explain.log_nested_statements = on;
        set auto_explain.log_level = notice;
    """)
    db.execute(f"select earnest.create_leaderboard('b', {arguments}, period => 'weekly')")
    [plan] = [plan.partition("Insert on")[2] for plan in plans if "CTE ranked" in plan]
    assert "Function Scan" not in plan
    # Samples are summed for each user, by the way that their kind combines its sources.
    assert plan.count("Nested Loop") == (2 if table == "samples" else 0)
    assert "reporting_zone" not in plan
    assert "current_settings" not in plan
    sources = ("ledger_transactions", "samples", "referrals", "task_completions")
    assert [source for source in sources if f" on {source} " in plan] == [table]


@pytest.mark.once
def test_the_back_end_sees_users_and_an_end_user_sees_display_names_only(db, database_url):
    db.execute("""
        select tests.set_clock('2026-06-10 12:00Z'), earnest.create_currency('PTS', 2);
        select earnest.upsert_user('ref-' || n, telegram_id => 7770000 + n) from generate_series(1, 5) n;
        select tests.score('ref-' || n, 10 - n) from generate_series(1, 5) n;
        select earnest.set_preferences('ref-1', display_name => 'Ann');
    """)
    with serving(database_url) as api:
        terms = {"board": "day", "currency": "PTS", "period": "daily", "prizes": ["2.50"]}
        assert api.ok("POST", "/v1/leaderboards", terms)["players"] == 5
        api.ok("POST", "/v1/leaderboards", {"board": "staff", "currency": "PTS", "hidden": True})
        assert api.ok("PUT", "/v1/leaderboards/day", {"prizes": ["3", "1"]})["prizes"] == ["3.00", "1.00"]
        assert api.ok("POST", "/v1/leaderboards/day/refresh")["generation"] == 2
        assert len(api.ok("GET", "/v1/leaderboards")["items"]) == 2

        first = api.ok("GET", "/v1/leaderboards/day?page_size=3")
        rest = api.ok("GET", f"/v1/leaderboards/day?page_size=3&cursor={first['next_cursor']}")
        assert [row["user_ref"] for row in first["items"] + rest["items"]] == [f"ref-{n}" for n in range(1, 6)]
        assert rest["next_cursor"] is None
        assert api.ok("GET", "/v1/leaderboards/day?on_date=2026-06-09")["items"] == []
        own = api.ok("GET", "/v1/users/ref-2/leaderboards/day")
        assert (own["rank"], own["score"], own["prize"], own["players"]) == (2, "8.00", "1.00", 5)
        around = api.ok("GET", "/v1/users/ref-2/leaderboards/day/around?size=4")
        assert [row["rank"] for row in around["items"]] == [1, 2, 3, 4]
        assert refusal(api.call("GET", "/v1/leaderboards/none")) == (404, "unknown_leaderboard")
        assert refusal(api.call("GET", "/v1/leaderboards/day?cursor=x"))[1] == "invalid_argument"

        token = api.ok("POST", "/v1/users/ref-4/tokens")["token"]
        paths = ("", "/day?size=2", "/day?around_me=true&size=3")
        listed, top, near = answers = [api.ok("GET", f"/v1/me/leaderboards{path}", key=token) for path in paths]
        assert [(row["board"], row["rank"]) for row in listed["items"]] == [("day", 4)]
        assert top["items"] == [
            {"rank": 1, "display_name": "Ann", "score": "9.00", "prize": "3.00", "is_you": False},
            {"rank": 2, "display_name": None, "score": "8.00", "prize": "1.00", "is_you": False},
        ]
        assert [(row["rank"], row["is_you"]) for row in near["items"]] == [(3, False), (4, True), (5, False)]
        assert "ref-" not in str(answers)
        assert "777000" not in str(answers)
        assert refusal(api.call("GET", "/v1/me/leaderboards/staff", key=token)) == (404, "unknown_leaderboard")
        assert refusal(api.call("GET", "/v1/leaderboards/day", key=token))[0] == 401

        api.ok("POST", "/v1/leaderboards/day/archive")
        assert api.ok("GET", "/v1/me/leaderboards", key=token)["items"] == []
        assert refusal(api.call("POST", "/v1/leaderboards/day/refresh")) == (409, "leaderboard_archived")
