"""Rivals for one payout. Each race is also run without its guard, to show that it would notice."""

import pytest

from api import value
from installation import problems
from races import (
    ISOLATION_LEVELS,
    READ_COMMITTED,
    REPEATABLE_READ,
    every_isolation,
    overlap,
    race,
    remove_guard,
    with_and_without_guard,
)

LOST = "SerializationFailure"
BATCH = "select batch from earnest.create_payout_batch('PTS')"
REJECT = "select tests.reject_payout('ann')"


def claim(worker, provider="crypto_pay"):
    return f"select tests.claim_payout('{provider}', '{worker}') as call"


def call_back(status, event):
    return f"select tests.call_back('ann', '{status}', '{event}')"


def prepare(db, provider, *users):
    db.execute("select tests.set_clock('2026-06-10T12:00Z'), tests.pay_out_by(%s)", [provider])
    db.execute("select tests.cash_out(u) from unnest(%s::text[]) u", [list(users)])


def calls(*outcomes):
    return [row.call for outcome in outcomes for row in outcome.rows if row.call]


def state(db):
    assert problems(db) == []
    return value(db, "select tests.payout_state('ann')")


@every_isolation
def test_two_batches_never_share_a_payout(db, connect, isolation):
    prepare(db, "manual", "ann", "bob")
    _, second = overlap(connect, BATCH, BATCH, isolation)
    assert (second.waited, second.error) == (True, "nothing_to_pay" if isolation == READ_COMMITTED else LOST)
    assert db.execute("select batch, payouts from earnest.payout_batches").fetchall() == [(1, 2)]


def test_the_index_alone_keeps_a_payout_out_of_a_second_batch(db, connect):
    prepare(db, "manual", "ann")
    remove_guard(db, "earnest.create_payout_batch", "r.status = 'approved' and", "")
    remove_guard(db, "earnest.create_payout_batch", "v_request.status = 'approved' and", "")
    _, second = overlap(connect, BATCH, BATCH)
    assert second.error == "UniqueViolation"
    assert "uq_payout_transactions_withdrawal" in second.message


@every_isolation
def test_two_workers_never_send_one_payout(db, connect, isolation):
    prepare(db, "crypto_pay", "ann")
    assert calls(*overlap(connect, claim("a"), claim("b"), isolation)) == ["send ann"]
    assert state(db) == "paying sent"


def test_many_workers_send_each_payout_once(db, connect):
    prepare(db, "crypto_pay", "ann", "bob", "cat")
    outcomes = race(connect, map(claim, "abcdefgh"))
    assert sorted(calls(*outcomes)) == ["send ann", "send bob", "send cat"]
    assert not any(outcome.error for outcome in outcomes)


def test_the_index_alone_keeps_a_second_worker_from_a_payout(db, connect):
    prepare(db, "crypto_pay", "ann")
    remove_guard(db, "earnest.claim_payout", "continue when not try_lock_holders(v_request.user_id);")
    remove_guard(db, "earnest.claim_payout", " for update skip locked")
    _, second = overlap(connect, claim("a"), claim("b"))
    assert second.error == "UniqueViolation"
    assert "uq_payout_transactions_withdrawal" in second.message


@every_isolation
def test_a_rejection_and_a_claim_cannot_both_win(db, connect, isolation):
    prepare(db, "crypto_pay", "ann")
    _, rejection = overlap(connect, claim("a"), REJECT, isolation)
    assert rejection.waited
    assert rejection.error in ("stale_version", LOST)
    assert state(db) == "paying sent"

    db.execute("select tests.settle_payout('ann', 'unsent', 'a'), tests.payout_clock_on('1 s')")
    _, claimed = overlap(connect, REJECT, claim("a"), isolation)
    assert (calls(claimed), state(db)) == ([], "rejected not_paid")


def test_without_its_lock_a_rejection_would_refund_a_payout_that_has_left(db, connect):
    prepare(db, "crypto_pay", "ann")
    remove_guard(db, "earnest_private.lock_withdrawal", "perform lock_holders(v_request.user_id);", "return v_request;")
    claimed, rejection = overlap(connect, claim("a"), REJECT)
    assert (calls(claimed), rejection.error) == (["send ann"], None)


@with_and_without_guard
@pytest.mark.parametrize("provider", ["crypto_pay", "manual"])
def test_a_suspension_that_is_being_committed_stops_a_payout(db, connect, provider, guarded):
    prepare(db, provider, "ann")
    if not guarded:
        remove_guard(db, "earnest.claim_payout", "not try_lock_holders(v_request.user_id)", "false")
        remove_guard(db, "earnest.create_payout_batch", "perform lock_holders(variadic", "perform (")
    overlap(connect, "select earnest.suspend_user('ann')", BATCH if provider == "manual" else claim("a"))
    assert state(db) == ("approved suspension" if guarded else "paying sent")


@every_isolation
def test_an_event_that_arrives_twice_at_once_counts_once(db, connect, isolation):
    prepare(db, "webhook", "ann")
    # For a withdrawal that it does not have, there is no user to take turns on.
    stray = """select * from earnest.record_payout_report(
        'webhook', '{"event_id": "stray", "id": "00000000-0000-0000-0000-000000000000", "status": "paid"}')"""
    for report in call_back("paid", "e"), stray:
        first, second = overlap(connect, report, report, isolation)
        assert second.waited
        assert second.rows == first.rows if isolation == READ_COMMITTED else second.error == LOST
    assert (state(db), value(db, "select count(*) from earnest.payout_events")) == ("paid paid", 2)

    remove_guard(db, "earnest_private.store_report", "on conflict (provider, event_id) do nothing")
    _, second = overlap(connect, *[stray.replace("stray", "other")] * 2, isolation)
    assert "uq_payout_provider_events_event" in second.message


@every_isolation
def test_paid_and_not_paid_at_once_end_in_one_outcome_and_a_contradiction(db, connect, isolation):
    prepare(db, "webhook", "ann")
    db.execute(claim("a", "webhook"))
    outcomes = race(connect, [call_back(s, f"{s} {n}") for n in (1, 2) for s in ("paid", "not_paid")], isolation, True)
    assert not any(outcome.error for outcome in outcomes)
    assert (state(db), value(db, "select earnest.balance('ann', 'PTS')")) in [
        ("paid paid", 0),
        ("failed not_paid", 101),
    ]
    assert value(db, "select count(*) from earnest.list_contradictions()") == 2


@pytest.mark.parametrize(
    ("isolation", "guarded"), [*((level, True) for level in ISOLATION_LEVELS), (READ_COMMITTED, False)]
)
def test_two_workers_keep_to_one_daily_cap(db, connect, isolation, guarded):
    prepare(db, "crypto_pay", "ann", "bob")
    db.execute("select earnest.set_withdrawal_policy('PTS', daily_cap => 201)")
    if not guarded:
        remove_guard(db, "earnest_private.count_payouts", "(d.sent + p_amount >", "(p_amount >")
    first, second = overlap(connect, claim("a"), claim("b"), isolation)
    assert second.waited
    assert calls(first, second) == (["send ann"] if guarded else ["send ann", "send bob"])


@every_isolation
def test_a_worker_and_a_batch_keep_to_one_daily_cap(db, connect, isolation):
    prepare(db, "crypto_pay", "ann")
    db.execute("select earnest.set_withdrawal_policy('PTS', provider => 'manual', daily_cap => 201)")
    db.execute("select tests.cash_out('bob')")
    _, batch = overlap(connect, claim("a"), BATCH, isolation)
    assert (batch.waited, batch.error) == (True, "nothing_to_pay" if isolation == READ_COMMITTED else LOST)


@pytest.mark.parametrize("isolation", [READ_COMMITTED, REPEATABLE_READ])
def test_the_payer_cannot_change_under_an_order_that_is_leaving(db, connect, isolation):
    prepare(db, "webhook", "ann")
    db.execute("select tests.subscribe('other')")
    _, change = overlap(connect, claim("a", "webhook"), "select earnest.set_payer('other')", isolation)
    assert (change.waited, change.error) == (True, "payer_in_use" if isolation == READ_COMMITTED else LOST)
