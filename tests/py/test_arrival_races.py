"""Batches that overlap one another, and the rest of a user's life."""

import json
import random

import pytest

from api import value
from races import READ_COMMITTED, attempt, begin, every_isolation, finish, overlap, race, remove_guard


@pytest.fixture(autouse=True)
def _ada_and_her_tasks(db):
    db.execute(f"""
        alter database {db.info.dbname} set deadlock_timeout = '50ms';
        select tests.set_clock('2026-06-10T12:00Z');
        select earnest.create_currency('PTS', 0), earnest.upsert_user('ada');
        select earnest.create_task('visit', 'PTS', 1), earnest.create_task('walk', 'PTS', 10, arrival_kind => 'steps');
    """)


def sample(ref=None, user="ada", value=1):
    return {"user": user, "kind": "steps", "occurred_at": "2026-06-10T08:00Z", "ref": ref, "value": value}


def record(*samples):
    return f"select * from earnest.record_arrivals('{json.dumps(samples)}')"


@every_isolation
def test_batches_that_overlap_in_any_order_store_and_queue_each_sample_once(connect, db, isolation):
    samples = [sample(str(ref), f"user{user}") for user in range(20) for ref in range(15)]
    shuffle = random.Random(1).sample
    batches = [shuffle(samples + samples[:100], 400) for _ in range(6)]

    outcomes = race(connect, [record(*batch) for batch in batches], isolation, retry=True)

    assert [outcome.error for outcome in outcomes] == [None] * 6
    counts = [outcome.rows[0] for outcome in outcomes]
    assert {count.stored + count.duplicate for count in counts} == {400}
    assert sum(count.stored for count in counts) == 300
    assert sum(count.users_created for count in counts) == 20
    assert value(db, "select due from earnest.queues where queue = 'arrivals'") == 300


def crossing_batches(connect):
    """One transaction stores a, then b. Between the two, another sends b and a, with a repeat."""
    rival = record(sample("b"), sample("a"), sample("b"))
    return {outcome.error for outcome in overlap(connect, record(sample("a")), rival, then=record(sample("b")))}


def test_batches_take_their_samples_in_one_order(connect):
    assert crossing_batches(connect) == {None}


def test_taken_in_the_order_sent_batches_would_deadlock(connect, db):
    remove_guard(db, "earnest.record_arrivals", "order by m.place", "order by (m.sample).item")
    assert crossing_batches(connect) == {None, "DeadlockDetected"}


@every_isolation
def test_of_two_values_for_one_time_the_later_is_refused(connect, db, isolation):
    _, later = overlap(connect, record(sample(value=1)), record(sample(value=2)), isolation)

    assert later.error == ("sample_conflict" if isolation == READ_COMMITTED else "SerializationFailure")
    assert db.execute("select value from earnest.samples").fetchall() == [(1,)]


@every_isolation
def test_racing_revisions_each_count_once(connect, db, isolation):
    outcomes = race(connect, [record(sample("a", value=n)) for n in range(6)], isolation, retry=True)

    assert sorted(outcome.rows[0][:3] for outcome in outcomes) == [(0, 1, 0)] * 5 + [(1, 0, 0)]
    assert db.execute("select revisions from earnest.samples").fetchall() == [(5,)]


@every_isolation
def test_a_resend_that_races_a_retraction_revives_nothing(connect, db, isolation):
    db.execute(record(sample("a")))
    retract = "select earnest.retract_sample('ada', 'steps', 'a')"

    _, resend = overlap(connect, retract, record(sample("a", value=2)), isolation)

    assert resend.error == (None if isolation == READ_COMMITTED else "SerializationFailure")
    assert value(db, "select count(*) from earnest.samples") == 0


def test_a_batch_that_is_rolled_back_leaves_no_user_and_nothing_queued(db):
    assert attempt(begin(db), record(sample(user="bob"))).rows[0].queued == 1
    db.execute("rollback")

    assert value(db, "select earnest.run_step('arrivals')") == 0
    assert db.execute("select user_ref from earnest.users").fetchall() == [("ada",)]


CLAIM = "select earnest.claim_task('ada', 'visit', 'k')"


@every_isolation
def test_an_open_import_blocks_no_claim(connect, isolation):
    outcomes = overlap(connect, record(sample()), CLAIM, isolation, then=record(sample("more")))

    assert not outcomes[1].waited
    assert [outcome.error for outcome in outcomes] == [None, None]


def test_holding_its_users_any_tighter_an_import_would_block_claims(connect, db):
    remove_guard(db, "earnest_private.ensure_users", "for key share", "for share")
    assert overlap(connect, record(sample()), CLAIM)[1].waited


def test_an_open_import_does_not_keep_the_worker_from_its_users(connect, db):
    db.execute(record(sample("earlier")))

    _, worker = overlap(connect, record(sample("imported")), "select earnest.run_step('arrivals')")

    assert (worker.waited, worker.rows) == (False, [(1,)])
    assert value(db, "select earnest.balance('ada', 'PTS')") == 10


def test_an_open_claim_blocks_no_batch(connect):
    _, batch = overlap(connect, CLAIM, record(sample()))
    assert (batch.waited, batch.rows[0].stored) == (False, 1)


@every_isolation
def test_a_batch_older_than_an_erasure_leaves_nothing_with_the_holder(connect, db, isolation):
    late = begin(connect(), isolation)
    db.execute("select earnest.erase_user('ada')")

    outcome = finish(late, record(sample()))

    assert outcome.error == (None if isolation == READ_COMMITTED else "SerializationFailure")
    assert value(db, "select count(*) from earnest_private.samples") == value(
        db, "select count(*) from earnest.samples"
    )
