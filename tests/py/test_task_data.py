"""A month of real step counts, previewed and then paid."""

import csv
import json
from collections import defaultdict
from datetime import UTC, datetime

from api import value
from installation import problems

PREVIEW = """
    select completions, cost, users from earnest.preview_task_cost('steps', 10000, 10, '2016-04-12', '2016-05-12')
"""


def test_ten_thousand_steps_a_day_pay_what_the_preview_says(db, shared_data):
    days = defaultdict(list)
    with (shared_data / "hourly-steps.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            hour = datetime.strptime(row["ActivityHour"], "%m/%d/%Y %H:%M").replace(tzinfo=UTC)
            sample = {"user": row["Id"], "kind": "steps", "occurred_at": hour.isoformat(), "value": row["StepTotal"]}
            days[hour.date()].append(sample)
    db.execute("""
        select tests.set_clock('2016-04-12T00:00Z'), earnest.create_currency('PTS', 0);
        select earnest.create_task('walk', 'PTS', 10, 'daily', arrival_kind => 'steps', min_total => 10000);
    """)

    for day, samples in sorted(days.items()):
        db.execute("select tests.set_clock(%s)", [f"{day}T23:30Z"])
        db.execute("select earnest.record_arrivals(%s)", [json.dumps(samples)])
        db.execute("select tests.drain()")

    paid = "select count(*), sum(amount), count(distinct to_user) from earnest.transactions"
    assert db.execute(PREVIEW).fetchone()[:2] == (298, 2980)
    assert db.execute(paid).fetchone() == db.execute(PREVIEW).fetchone()
    assert value(db, "select max(s.longest_days) from earnest.users u, earnest.streaks(u.user_ref) s") == 20
    assert problems(db) == []
