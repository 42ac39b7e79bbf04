"""The step that feeds broadcasts, against other callers, the sender and the operator."""

from uuid import uuid4

import pytest

from api import value
from races import every_isolation, overlap, race, remove_guard, with_and_without_guard

STEP = "select earnest.run_step('broadcasts') as handled"
PROGRESS = "select tests.broadcast_progress('news')"


@pytest.fixture(autouse=True)
def _started(db):
    db.execute("""
        select tests.set_clock('2026-05-01 12:00Z'), tests.add_listeners('{ann, bob, cy, di}');
        select earnest.create_broadcast('news', 'Hi'), earnest.start_broadcast('news');
    """)


def settlements(db, count):
    """Claims that many messages, and returns the call that reports each as delivered."""
    db.execute("select tests.queue_unasked()")
    calls, token = [], uuid4()
    for _ in range(count):
        db.execute("select tests.set_clock(earnest_private.clock() + '1 second')")
        id = value(db, "select message_id from earnest.claim_telegram_call(1, %s)", token)
        calls.append(f"select earnest.settle_telegram_call(1, '{token}', {id}, 200)")
    return calls


@with_and_without_guard
def test_a_caller_passes_over_the_broadcast_that_another_is_feeding(db, connect, guarded):
    if not guarded:
        remove_guard(db, "earnest_private.advance_broadcasts", "for no key update skip locked")
    _, second = overlap(connect, STEP, STEP)
    assert ((second.rows, second.waited) == ([(0,)], False)) is guarded
    assert value(db, PROGRESS) == "sending 4: waiting 4"


@pytest.mark.parametrize("step_first", [True, False])
def test_a_pause_that_races_the_start_holds(db, connect, step_first):
    calls = [STEP, "select earnest.pause_broadcast('news')"]
    overlap(connect, *calls if step_first else reversed(calls))
    assert value(db, "select tests.send_unasked()") == []
    db.execute("select earnest.resume_broadcast('news')")
    assert len(value(db, "select tests.send_unasked()")) == 4


@every_isolation
def test_progress_adds_up_when_senders_steps_and_a_cancellation_race(db, connect, isolation):
    calls = [*settlements(db, 3), STEP, "select earnest.cancel_broadcast('news')", STEP]
    assert [outcome.message for outcome in race(connect, calls, isolation, retry=True)] == [None] * 6
    db.execute("select tests.queue_unasked()")
    assert value(db, PROGRESS) == "cancelled 4: delivered 3 dropped 1"
