"""What holds for any samples, and on any connection."""

import json
import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from races import attempt

NOW = datetime(2026, 3, 29, 22, 30, tzinfo=UTC)


@pytest.fixture(autouse=True)
def _tasks(db):
    db.execute("""
        select tests.set_clock('2026-03-01T00:00Z');
        select earnest.create_currency('PTS', 0);
        select earnest.create_task(repeats, 'PTS', 1, repeats, arrival_kind => 'steps', min_total => 3, late_days => 3)
        from unnest('{once, daily, weekly, monthly}'::text[]) repeats;
    """)
    db.execute("select tests.set_clock(%s)", [NOW])


def draw_sample(draw):
    """From few choices, so that samples repeat, revise and now and then contradict one another."""
    ref = draw.choice([None, "a", "b"])
    time = NOW + timedelta(hours=draw.choice([-240, -72, -25, -23, -1, 0, 1, 72]))
    return {
        "user": draw.choice("xy"),
        "kind": draw.choice(["steps", "steps", "sleep"]),
        "occurred_at": draw.choice([time, time.replace(tzinfo=None)]).isoformat(),
        "value": draw.randint(0, 3) if ref or draw.random() < 0.2 else 1,
        "ref": ref,
        "source": draw.choice([None, "watch"]),
    }


def ending(db, batches):
    """The refusal that the batches meet, or else their counts and all that the worker makes of them."""
    counts = Counter()
    with db.transaction(force_rollback=True):
        db.execute("select earnest.upsert_user('x', 'Europe/Berlin')")
        for batch in batches:
            outcome = attempt(db, f"select * from earnest.record_arrivals('{json.dumps(batch)}')")
            if outcome.error:
                return outcome.error
            counts.update(outcome.rows[0]._asdict())
        db.execute("select tests.drain(), tests.set_clock('2026-04-10Z'), tests.drain()")
        return counts, [
            Counter(db.execute(query))
            for query in (
                "select * from earnest.samples",
                "select user_ref, kind, local_date from earnest.arrival_reactions",
                "select user_ref, task, period, completed_at from earnest.task_completions",
            )
        ]


def test_a_batch_ends_as_its_samples_would_one_by_one(db):
    refusals = Counter()
    for seed in range(30):
        draw = random.Random(seed)
        samples = [draw_sample(draw) for _ in range(40)]
        together = ending(db, [samples])
        assert together == ending(db, [[sample] for sample in samples]), f"seed {seed}"
        refusals[together if isinstance(together, str) else None] += 1
    assert refusals.keys() == {None, "sample_conflict"}


STORY = """
    select * from earnest.upsert_user('ada', 'Europe/Berlin')
    select tests.report(tests.sample('ada', '2026-03-29T02:30', 3), tests.sample('bob', '2026-03-28T23:59Z', 3, 'a'))
    select tests.report(tests.sample('ada', '2026-03-04', 3), tests.sample('bob', '2026-04-03 00:30', 3))
    select tests.report(tests.sample('ada', '2026-03-29T02:30', 4))
    select tests.report(tests.sample('ada', '03/04/2026', 4))
    select earnest.retract_sample('ada', 'steps', occurred_at => '2026-03-04T00:00Z')
    select earnest.run_step('arrivals')
    select task from earnest.create_task('visit', 'PTS', 1, 'weekly', starts_on => '2026-03-30')
    select completed_at, opens_again_at from earnest.claim_task('ada', 'visit', 'k')
    select earnest.claim_task('ada', 'visit', 'other')
    select earnest.claim_task('bob', 'visit', 'k')
    select * from earnest.upsert_user('ada', 'Asia/Tokyo')
    select * from earnest.user_tasks('ada')
    select * from earnest.daily_totals('ada', 'steps')
    select * from earnest.list_samples('ada', 'steps', null, 1) a, earnest.list_samples('ada', 'steps', a.cursor)
    select kind, local_date, arrived_at from earnest.just_in('ada')
    select tests.set_clock('2026-04-12T22:45Z'), tests.drain(), tests.drain('arrival-reaction-cleanup')
    select user_ref, task, period from earnest.task_completions order by 1, 2, 3
    select job, run_key, rows_handled from earnest.jobs order by 1
    select * from earnest.status where section = 'job' order by item
"""


def answers(db, settings):
    """In binary, so that the settings cannot change how an answer is spelt."""

    def answer(call):
        with db.transaction():
            return db.execute(call, binary=True).fetchall()

    with db.transaction(force_rollback=True):
        db.execute(settings)
        outcomes = [attempt(db, lambda _, call=call: answer(call)) for call in STORY.strip().splitlines()]
    return [(outcome.rows, outcome.error, outcome.message) for outcome in outcomes]


@pytest.mark.parametrize(
    ("timezone", "datestyle"),
    [("Pacific/Kiritimati", "German, DMY"), ("Pacific/Pago_Pago", "SQL, MDY"), ("Europe/Berlin", "Postgres, YMD")],
)
def test_no_answer_depends_on_the_connections_zone_or_date_style(connect, timezone, datestyle):
    plain = answers(connect(), "set timezone = 'UTC'; set datestyle = 'ISO'")
    refusals = [error for _, error, _ in plain if error]
    assert refusals == ["sample_conflict", "invalid_time", "unknown_sample", "already_claimed", "task_not_started"]

    assert answers(connect(), f"set timezone = '{timezone}'; set datestyle = '{datestyle}'") == plain
