"""The total of a one-time task is that of its samples, whatever has happened to the days that the worker summed."""

import random

import pytest

from api import value
from races import REPEATABLE_READ, attempt, begin, finish, remove_guard, with_and_without_guard

TOTAL = "select total from earnest.task_progress('ann', 'far')"
KEPT = "select count(*) from earnest_private.task_subtotals"
LATE = "select tests.report(tests.sample('ann', '2026-01-10', 50))"
FRESH = "select tests.report(tests.sample('ann', '2026-02-01', 1))"
STEP = "select earnest.run_step('arrivals')"


@pytest.fixture(autouse=True)
def _task(db):
    db.execute("""
        select tests.set_clock('2026-01-01T12:00Z'), earnest.create_currency('PTS', 0), earnest.upsert_user('ann');
        select earnest.create_task('far', 'PTS', 5, arrival_kind => 'steps', min_total => 1e6);
        select tests.set_clock('2026-02-01T12:00Z');
    """)


def test_the_total_follows_late_samples_revisions_retractions_and_new_terms(db):
    draw, refs, kept = random.Random(1), set(), 0
    for step in range(200):
        ref, day = str(draw.randrange(20)), f"date '2026-01-01' + {draw.randrange(31 + step // 4)}"
        choice = draw.randrange(12)
        if choice < 4:
            refs.add(ref)
            db.execute(f"select tests.report(tests.sample('ann', ({day})::text, {step}, '{ref}', '{ref[-1]}'))")
        elif choice == 4 and ref in refs:
            db.execute(f"select earnest.retract_sample('ann', 'steps', '{ref}', source => '{ref[-1]}')")
        elif choice == 5:
            db.execute("select earnest.set_sample_kind('steps', %s)", [draw.choice(["sum", "max"])])
        elif choice == 6:
            db.execute("select earnest.update_task('far', starts_on => date '2026-01-01' + %s)", [draw.randrange(9)])
        else:
            db.execute(
                f"select tests.walk('ann', (timestamptz '2026-02-01T12:00Z' + {step} * interval '6 h')::text, 1)"
            )
        days = """
            select coalesce(sum(d.total), 0)
            from earnest.tasks t, earnest.daily_totals('ann', 'steps', coalesce(t.starts_on, '2026-01-01')) d"""
        assert value(db, TOTAL) == value(db, days), step
        kept += value(db, KEPT)
    assert kept > 100


def test_a_late_sample_pays_nothing_itself_and_counts_at_the_next_arrival(db):
    db.execute(f"{FRESH}; {STEP}; select tests.report(tests.sample('ann', '2026-01-10', 1e6)); {STEP}")
    assert value(db, "select earnest.balance('ann', 'PTS')") == 0
    db.execute("select tests.walk('ann', '2026-02-01T13:00Z', 1)")
    assert value(db, "select earnest.balance('ann', 'PTS')") == 5


def test_erasure_deletes_the_subtotal(db):
    db.execute(f"{FRESH}; {STEP}")
    assert value(db, KEPT) == 1
    db.execute("select earnest.erase_user('ann')")
    assert value(db, KEPT) == 0


@with_and_without_guard
def test_a_worker_with_an_old_snapshot_keeps_no_subtotal(db, connect, guarded):
    if not guarded:
        remove_guard(db, "earnest_private.keep_subtotal", "<> 'read committed'", "= ''")
    db.execute(FRESH)
    holder = begin(connect())
    holder.execute("select from earnest_private.arrival_queue for update")
    stale = begin(connect(), REPEATABLE_READ)
    db.execute(LATE)
    assert value(db, STEP) == 1
    holder.execute("rollback")
    assert finish(stale, STEP).error is None
    assert value(db, TOTAL) == (51 if guarded else 1)


@with_and_without_guard
def test_a_worker_that_cannot_see_a_subtotal_does_not_take_the_row_that_doubts_it(db, connect, guarded):
    if not guarded:
        remove_guard(db, "earnest_private.keep_subtotal", "perform lock_holders(p_user.id);")
    # Bob's samples fill the stale worker's batch, so that it never comes to the row that the keeper took.
    late = begin(connect())
    late.execute(f"""{LATE}; select tests.report(variadic array_agg(tests.sample('bob', '2026-02-01', 0, n::text)))
        from generate_series(1, 500) n""")
    db.execute(FRESH)
    keeper = begin(connect())
    attempt(keeper, STEP)
    late.execute("commit")
    stale = begin(connect(), REPEATABLE_READ)
    keeper.execute("commit")
    assert finish(stale, STEP).error == ("SerializationFailure" if guarded else None)
    assert value(db, TOTAL) == (51 if guarded else 1)
