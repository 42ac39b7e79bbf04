"""Claims that race one another, a budget's end and the worker."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from races import ISOLATION_LEVELS, READ_COMMITTED, attempt, begin, finish, overlap, race, remove_guard

every_isolation = pytest.mark.parametrize("isolation", ISOLATION_LEVELS)

STEP = "select earnest.run_step('arrivals')"


@pytest.fixture(autouse=True)
def _users_and_tasks(db):
    db.execute("""
        select tests.set_clock('2026-06-10T12:00Z');
        select earnest.create_currency('PTS', 0), earnest.upsert_user('ada'), earnest.upsert_user('bob');
        select earnest.create_task('visit', 'PTS', 3, 'daily'), earnest.create_task('last', 'PTS', 3, budget => 3);
        select earnest.create_task('walk', 'PTS', 10, 'daily', arrival_kind => 'steps', min_total => 100);
        -- A user's first reward opens their account, and rivals would wait for that instead of the guard under test.
        select earnest.grant_reward(name, 'PTS', 1, name) from unnest('{ada, bob}'::text[]) name;
    """)


def claim(user, task, key="k"):
    return f"select * from earnest.claim_task('{user}', '{task}', '{key}')"


def walk(steps, ref="a"):
    return f"select tests.report(tests.sample('ada', '2026-06-10T08:00Z', {steps}, '{ref}'))"


def paid(db, task):
    return db.execute("select coalesce(sum(amount), 0) from earnest.transactions where reason = %s", [task]).fetchone()[
        0
    ]


def problems(db):
    return [problem for problem, _, _ in db.execute("select * from earnest.reconcile()")]


def refusal(name, isolation):
    """Above READ COMMITTED, the loser of a race cannot see what it lost to."""
    return name if isolation == READ_COMMITTED else "SerializationFailure"


@every_isolation
def test_claims_with_different_keys_pay_once(connect, db, isolation):
    outcomes = race(connect, [claim("ada", "visit", key) for key in range(8)], isolation, retry=True)

    assert Counter(outcome.error for outcome in outcomes) == {None: 1, "already_claimed": 7}
    assert paid(db, "visit") == 3


@every_isolation
def test_claims_with_one_key_all_get_the_first_answer(connect, db, isolation):
    claims = [outcome.rows[0] for outcome in race(connect, [claim("ada", "visit")] * 8, isolation, retry=True)]

    assert Counter(answer.replayed for answer in claims) == {False: 1, True: 7}
    assert len({answer._replace(replayed=None) for answer in claims}) == 1
    assert paid(db, "visit") == 3


RIVALS_OF_A_CLAIM = [
    pytest.param(claim("ada", "visit", "other"), "already_claimed", "UniqueViolation", id="another key"),
    pytest.param(claim("ada", "last"), "idempotency_mismatch", "UniqueViolation", id="the key for another task"),
    pytest.param("select earnest.suspend_user('ada')", "user_suspended", None, id="a suspension"),
]


@every_isolation
@pytest.mark.parametrize(("rival", "error", "_unguarded"), RIVALS_OF_A_CLAIM)
def test_a_claim_waits_for_its_rival_and_is_refused_by_name(connect, isolation, rival, error, _unguarded):
    _, late = overlap(connect, rival, claim("ada", "visit"), isolation)
    assert (late.waited, late.error) == (True, refusal(error, isolation))


@pytest.mark.parametrize(("rival", "_error", "unguarded"), RIVALS_OF_A_CLAIM)
def test_without_the_users_lock_a_claim_would_miss_its_rival(connect, db, rival, _error, unguarded):
    remove_guard(db, "earnest.claim_task", "lock_user(", "find_user(")
    assert overlap(connect, rival, claim("ada", "visit"))[1].error == unguarded


def test_a_task_created_twice_at_once_is_funded_once(connect, db):
    create = "select budget_left from earnest.create_task('new', 'PTS', 3, budget => 100)"
    assert [outcome.rows for outcome in overlap(connect, create, create)] == [[(100,)], [(100,)]]
    assert problems(db) == []


# Budgets


def on_sixteen_clients(connect, work, items):
    """Calls `work(conn, item)` for each item, and counts the results."""

    def client(n):
        conn = connect()
        return [work(conn, item) for item in items[n::16]]

    with ThreadPoolExecutor(16) as threads:
        return Counter(result for results in threads.map(client, range(16)) for result in results)


@every_isolation
def test_a_budget_of_100_pays_33_of_200_racing_users_a_reward_of_3(connect, db, isolation):
    db.execute("select earnest.create_task('capped', 'PTS', 3, budget => 100)")
    db.execute("select earnest.upsert_user(n::text) from generate_series(0, 199) n")

    def claim_until_answered(conn, user):
        while (error := finish(begin(conn, isolation), claim(user, "capped")).error) == "SerializationFailure":
            pass
        return error

    assert on_sixteen_clients(connect, claim_until_answered, range(200)) == {None: 33, "budget_exhausted": 167}
    assert paid(db, "capped") == 99
    assert problems(db) == []


def test_near_its_end_and_amid_rollbacks_a_budget_refuses_only_once_it_is_spent(connect, db):
    db.execute("select earnest.create_task(n::text, 'PTS', 1, budget => 20) from generate_series(0, 9) n")
    db.execute("select earnest.upsert_user(n::text) from generate_series(0, 47) n")
    draw = random.Random(1)
    claims = [(user, task, user % 3 == draw.randrange(3)) for task in range(10) for user in range(48)]

    def claim_and_maybe_regret(conn, item):
        user, task, regrets = item
        if error := attempt(begin(conn), claim(user, task, task)).error:
            conn.execute("rollback")
            return error, conn.execute(f"select budget_left from earnest.tasks where task = '{task}'").fetchone()[0]
        conn.execute("select pg_sleep(0.005)")
        return conn.execute("rollback" if regrets else "commit").statusmessage

    results = on_sixteen_clients(connect, claim_and_maybe_regret, claims)

    assert results.keys() == {"COMMIT", "ROLLBACK", ("budget_exhausted", 0)}
    assert results["COMMIT"] == 200
    assert problems(db) == []


@every_isolation
def test_the_last_reward_is_paid_once(connect, db, isolation):
    _, late = overlap(connect, claim("ada", "last"), claim("bob", "last"), isolation)

    assert (late.waited, late.error) == (True, refusal("budget_exhausted", isolation))
    assert paid(db, "last") == 3


def test_without_a_second_look_after_the_wait_a_budget_would_be_overspent(connect, db):
    remove_guard(db, "earnest_private.take_from_shards", "and s.remaining >= p_amount")
    overlap(connect, claim("ada", "last"), claim("bob", "last"))

    assert paid(db, "last") == 6
    assert problems(db) == ["wrong_pool"]


@every_isolation
def test_the_last_reward_goes_to_a_rival_if_its_claim_is_rolled_back(connect, db, isolation):
    _, late = overlap(connect, claim("ada", "last"), claim("bob", "last"), isolation, then="rollback")

    assert (late.waited, late.error) == (True, None)
    assert paid(db, "last") == 3


def test_without_the_wait_a_budget_would_refuse_while_it_has_room(connect, db):
    remove_guard(db, "earnest_private.take_from_pool", "or take_from_shards(", "or false and take_from_shards(")
    _, late = overlap(connect, claim("ada", "last"), claim("bob", "last"), then="rollback")

    assert (late.error, paid(db, "last")) == ("budget_exhausted", 0)


@pytest.mark.parametrize("guarded", [True, False])
def test_claims_on_a_budget_with_room_skip_one_another(connect, db, guarded):
    db.execute("select earnest.create_task('capped', 'PTS', 3, budget => 6)")
    if not guarded:
        remove_guard(db, "earnest_private.take_from_shards", "skip locked")

    _, late = overlap(connect, claim("ada", "capped"), claim("bob", "capped"))

    assert (late.waited, late.error) == (not guarded, None)


# The worker


@every_isolation
def test_a_claim_waits_for_the_worker_and_is_not_paid_again(connect, db, isolation):
    db.execute(walk(100))
    _, late = overlap(connect, STEP, claim("ada", "walk"), isolation)

    assert (late.waited, late.error) == (True, refusal("already_claimed", isolation))
    assert paid(db, "walk") == 10


@every_isolation
def test_the_worker_passes_over_a_user_who_is_claiming_and_does_not_pay_again(connect, db, isolation):
    db.execute(walk(100))
    _, worker = overlap(connect, claim("ada", "walk"), STEP, isolation)

    assert (worker.waited, worker.rows) == (False, [(0,)])
    assert db.execute(STEP).fetchone() == (1,)
    assert paid(db, "walk") == 10


def test_without_the_users_lock_the_worker_would_collide_with_the_claim(connect, db):
    db.execute(walk(100))
    remove_guard(db, "earnest_private.react_to_arrivals", "of u, q", "of q")

    _, worker = overlap(connect, claim("ada", "walk"), STEP)

    assert worker.waited
    assert (
        "uq_task_completions_period" in db.execute("select last_error from earnest_private.arrival_queue").fetchone()[0]
    )


@every_isolation
def test_a_worker_whose_snapshot_is_older_than_a_claim_does_not_pay_again(connect, db, isolation):
    db.execute(walk(100))
    worker = begin(connect(), isolation)
    db.execute(claim("ada", "walk"))

    assert finish(worker, STEP).error == refusal(None, isolation)
    assert paid(db, "walk") == 10


@every_isolation
def test_two_halves_of_a_total_pay_though_the_worker_comes_between_their_commits(connect, db, isolation):
    slow = begin(connect(), isolation)
    slow.execute(walk(50, "a"))
    db.execute(walk(50, "b"))
    assert (db.execute(STEP).fetchone(), paid(db, "walk")) == ((1,), 0)

    slow.execute("commit")

    assert (db.execute(STEP).fetchone(), paid(db, "walk")) == ((1,), 10)
