"""Imported completions end as they would in the order of time, however they are shuffled, split and repeated."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from psycopg.types.json import Jsonb

from installation import problems

START = datetime(2026, 3, 1, tzinfo=UTC)
TERMS = {"daily": "max_per_window => 9", "weekly": "max_per_window => 99", "unlimited": "max_per_user => 99"}
HISTORY = """
    select c.period::text, c.turn, c.tally, c.completed_at, c.streak, c.longest_streak, c.streak_began_on
    from earnest_private.task_completions c join earnest_private.users u on u.id = c.user_id
    where u.user_ref = %s order by c.period, c.turn
"""


@pytest.mark.parametrize("repeats", TERMS)
def test_imports_around_claims_end_as_claims_alone_would(db, repeats):
    db.execute("select tests.set_clock(%s), earnest.create_currency('PTS', 0)", [START])
    db.execute(f"select earnest.create_task('t', 'PTS', 1, '{repeats}', {TERMS[repeats]})")
    for seed in range(5):
        choose, claiming, moving = random.Random(seed), f"claiming {seed}", f"moving {seed}"
        times = sorted(START + timedelta(hours=hour) for hour in choose.sample(range(24 * 35), 30))
        claimed = choose.sample(times, 5)
        for user, history in ((claiming, times), (moving, sorted(claimed))):
            db.execute("select earnest.upsert_user(%s, 'America/New_York')", [user])
            for time in history:
                db.execute("select tests.claim(%s, 't', %s)", [user, time])

        db.execute("select tests.set_clock(%s)", [times[-1]])
        items = [{"user": moving, "task": "t", "completed_at": time.isoformat()} for time in times * 2]
        choose.shuffle(items)
        for start in range(0, len(items), 12):
            db.execute("select earnest.import_completions(%s)", [Jsonb(items[start : start + 12])])

        expected = db.execute(HISTORY, [claiming]).fetchall()
        assert len(expected) == len(times)
        assert db.execute(HISTORY, [moving]).fetchall() == expected
        assert db.execute("select tests.claim(%s, 't')", [moving]).fetchone() == ("paid",)
    assert problems(db) == []
