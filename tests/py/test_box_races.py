"""Openings that race one another, and the end of a box's stock and budget."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from installation import problems
from races import (
    ISOLATION_LEVELS,
    assert_stopped_by,
    attempt,
    begin,
    every_isolation,
    finish,
    overlap,
    race,
    refusal_at,
    remove_guard,
    wait_until_blocked,
    with_and_without_guard,
)


def create(box, prizes='[{"amount": 5, "weight": 1}]', budget="null"):
    return f"select earnest.create_box('{box}', 'PTS', '{prizes}', '1 day', {budget})"


def opening(key, box="box", user="ada"):
    return f"select * from earnest.open_box('{user}', '{box}', '{key}')"


@pytest.fixture(autouse=True)
def _a_box(db):
    db.execute(f"""
        select tests.set_clock('2026-06-10T12:00Z'), earnest.create_currency('PTS', 0), earnest.upsert_user('ada');
        -- A user's first reward opens their account, and rivals would wait for that instead of the guard under test.
        select earnest.grant_reward('ada', 'PTS', 1, 'k');
        {create("box")};
    """)


@every_isolation
def test_boxes_created_at_once_leave_one_active(connect, db, isolation):
    _, late = overlap(connect, create("first"), create("second"), isolation)
    assert (late.waited, late.error) == (True, refusal_at(isolation, None))
    active = db.execute("select box from earnest.boxes where active").fetchall()
    assert active == [("first" if late.error else "second",)]


def test_without_taking_turns_only_the_index_would_stop_a_second_active_box(connect, db):
    remove_guard(db, "earnest.create_box", "update settings s set only_row = true where s.only_row;")
    assert_stopped_by("uq_mystery_boxes_active_slot", overlap(connect, create("first"), create("second"))[1])


@every_isolation
def test_openings_with_different_keys_pay_once(connect, db, isolation):
    outcomes = race(connect, map(opening, range(6)), isolation, retry=True)
    assert Counter(outcome.error for outcome in outcomes) == {None: 1, "box_cooling_down": 5}
    assert db.execute("select earnest.balance('ada', 'PTS')").fetchone() == (6,)


@every_isolation
def test_openings_with_one_key_all_get_the_first_answer(connect, isolation):
    answers = [outcome.rows[0] for outcome in race(connect, [opening("k")] * 6, isolation, retry=True)]
    assert Counter(answer.replayed for answer in answers) == {False: 1, True: 5}
    assert len({answer._replace(replayed=None) for answer in answers}) == 1


def one_key_for_two_boxes(connect):
    """The first opening is still uncommitted when its box is replaced."""
    return overlap(connect, opening("k"), lambda conn: conn.execute(f"{create('next')}; {opening('k', 'next')}"))[1]


def test_one_key_does_not_open_two_boxes_at_once(connect):
    late = one_key_for_two_boxes(connect)
    assert (late.waited, late.error) == (True, "idempotency_mismatch")


def test_without_the_users_lock_only_the_index_would_stop_that(connect, db):
    remove_guard(db, "earnest.open_box", "lock_user(", "find_user(")
    assert_stopped_by("uq_mystery_box_claims_user_idempotency", one_key_for_two_boxes(connect))


def test_without_the_users_lock_only_the_index_would_stop_a_second_opening(connect, db):
    remove_guard(db, "earnest.open_box", "lock_user(", "find_user(")
    assert_stopped_by("uq_mystery_box_claims_opportunity", overlap(connect, opening("a"), opening("b"))[1])


def test_without_both_only_the_last_index_would_stop_two_openings_from_sharing_a_transaction(connect, db):
    remove_guard(db, "earnest.open_box", "lock_user(", "find_user(")
    db.execute("alter table earnest_private.mystery_box_claims drop constraint uq_mystery_box_claims_opportunity")
    assert_stopped_by("uq_mystery_box_claims_ledger_tx", overlap(connect, opening("a"), opening("b"))[1])


LIMITS = [
    pytest.param(
        '[{"amount": 9, "weight": 5, "stock": 7}, {"amount": 0, "weight": 1, "stock": 20},'
        ' {"amount": 2, "weight": 3, "stock": 18}]',
        "null",
        {9: 7, 0: 20, 2: 18, "box_empty": 51},
        id="stock",
    ),
    pytest.param('[{"amount": 3, "weight": 1}]', 100, {3: 33, "box_empty": 63}, id="budget"),
    pytest.param(
        '[{"amount": 10, "weight": 1e12, "stock": 5}, {"amount": 3, "weight": 1e-9, "stock": 90}]',
        150,
        {10: 5, 3: 33, "box_empty": 58},
        id="both",
    ),
]


@pytest.mark.parametrize("isolation", ISOLATION_LEVELS[:2])
@pytest.mark.parametrize(("prizes", "budget", "expected"), LIMITS)
def test_96_racing_users_get_exactly_what_the_box_holds(connect, db, prizes, budget, expected, isolation):
    db.execute(f"{create('few', prizes, budget)}; select earnest.upsert_user('u' || n) from generate_series(0, 95) n")

    def prize_of(conn, n):
        while True:
            outcome = finish(begin(conn, isolation), opening("k", "few", f"u{n}"))
            if outcome.error != "SerializationFailure":
                return outcome.error or outcome.rows[0].amount

    def client(first):
        conn = connect()
        return [prize_of(conn, n) for n in range(first, 96, 12)]

    with ThreadPoolExecutor(12) as threads:
        assert Counter(prize for prizes in threads.map(client, range(12)) for prize in prizes) == expected
    assert problems(db) == []


@with_and_without_guard
def test_who_waits_for_the_budget_is_released_when_the_prize_has_just_sold_out(connect, db, guarded):
    if not guarded:
        nested = "return found; exception when no_data_found then return false;"
        remove_guard(db, "earnest_private.take_from_shards", "return found;", nested)
    db.execute(create("few", '[{"amount": 1, "weight": 1e12, "stock": 1}, {"amount": 100, "weight": 1e-9}]', 160))
    [(budget,)] = db.execute("select budget_id from earnest_private.mystery_boxes where name = 'few'")
    shards = "update earnest_private.pool_shards set remaining"
    # The opening passes over the first shard, so its rival holds that one while it waits for the next.
    db.execute(f"{shards} = case shard when 1 then 0 else 10 end where pool_id = {budget}")
    winner, opener, rival = begin(connect()), connect(), connect()
    winner.execute(f"{shards} = 0 where pool_id <> {budget}")

    blocked = f"select where cardinality(pg_blocking_pids({rival.info.backend_pid})) > 0"
    with ThreadPoolExecutor(2) as threads:
        opened = threads.submit(attempt, opener, opening("k", "few"))
        assert wait_until_blocked(opener, winner)
        held = threads.submit(attempt, rival, f"set search_path = earnest_private; select hold_pool({budget})")
        while not (held.done() or db.execute(blocked).rowcount):
            pass
        finish(winner, "select")
    assert {opened.result().error, held.result().error} == ({None} if guarded else {None, "DeadlockDetected"})
    assert not guarded or opened.result().rows[0].amount == 100


@pytest.mark.parametrize(("ending", "amount"), [("select", 1), ("rollback; begin", 9)], ids=["commit", "rollback"])
def test_the_last_prize_goes_to_the_next_user_only_if_its_winner_rolls_back(connect, db, ending, amount):
    db.execute(create("last", '[{"amount": 9, "weight": 1e12, "stock": 1}, {"amount": 1, "weight": 1e-9}]'))
    db.execute("select earnest.upsert_user('bob')")
    _, late = overlap(connect, opening("k", "last"), opening("k", "last", "bob"), then=ending)
    assert (late.waited, late.rows[0].amount) == (True, amount)
