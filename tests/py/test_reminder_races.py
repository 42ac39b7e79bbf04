"""The step that queues reminders, against other callers and against changes to its users."""

import pytest

from api import value
from races import every_isolation, overlap, race, remove_guard, with_and_without_guard

STEP = "select earnest.run_step('reminders') as handled"


@pytest.fixture(autouse=True)
def _due(db):
    db.execute("""
        select tests.set_clock('2026-05-01 12:00Z'), tests.add_listeners('{ann}');
        select earnest.create_reminder('evening', '19:00', 'Hi'), tests.queue_unasked();
        select tests.set_clock('2026-05-01 19:00Z');
    """)


@with_and_without_guard
def test_a_caller_passes_over_the_reminders_that_another_has_taken(db, connect, guarded):
    if not guarded:
        remove_guard(db, "earnest_private.queue_due_reminders", "for update of d skip locked")
    first, second = overlap(connect, STEP, STEP)
    assert ((first.rows[0].handled, second.rows[0].handled, second.waited) == (1, 0, False)) is guarded


@with_and_without_guard
def test_a_zone_that_changes_during_the_step_holds_for_the_next_occurrence(db, connect, guarded):
    if not guarded:
        remove_guard(db, "earnest_private.queue_due_reminders", "for share skip locked")
    overlap(connect, STEP, "select earnest.upsert_user('ann', 'Asia/Tokyo')")
    assert value(db, "select tests.next_reminders('ann') = '{2026-05-02 10:00Z}'") is guarded


@with_and_without_guard
def test_an_erasure_during_the_step_leaves_no_reminder_behind(db, connect, guarded):
    if not guarded:
        remove_guard(db, "earnest_private.queue_due_reminders", "for share skip locked")
    overlap(connect, STEP, "select earnest.erase_user('ann')")
    left = "select user_id from earnest_private.reminder_deliveries union select null from earnest.outbox"
    assert (db.execute(left).rowcount == 0) is guarded


def test_a_busy_user_delays_only_their_own_reminder(db, connect):
    db.execute("select tests.add_listeners('{bob}')")
    _, step = overlap(connect, "select earnest.upsert_user('ann')", STEP)
    assert (step.rows[0].handled, step.waited) == (1, False)
    assert value(db, "select tests.send_unasked()") == ["bob: Hi", "ann: Hi"]


@every_isolation
def test_many_callers_enrol_and_queue_each_user_once(db, connect, isolation):
    db.execute("""
        select tests.add_listeners(array(select 'u' || n from generate_series(1, 119) n));
        select earnest.create_reminder('new', '19:00', 'Hi');
    """)
    for _ in range(20):
        outcomes = race(connect, [STEP] * 4, isolation, retry=True)
        assert [outcome.message for outcome in outcomes] == [None] * 4
        if not any(outcome.rows[0].handled for outcome in outcomes):
            break
    by_status = "select status, count(*) from earnest.reminder_deliveries group by 1"
    assert dict(db.execute(by_status).fetchall()) == {"pending": 240, "waiting": 240}
    assert value(db, "select count(*) from earnest.outbox") == 240
