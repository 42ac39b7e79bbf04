"""Claims that race one another, a budget's end and the worker."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from installation import problem_names, problems
from races import (
    attempt,
    begin,
    every_isolation,
    finish,
    overlap,
    race,
    refusal_at,
    remove_guard,
    with_and_without_guard,
)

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
    assert (late.waited, late.error) == (True, refusal_at(isolation, error))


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

    assert (late.waited, late.error) == (True, refusal_at(isolation, "budget_exhausted"))
    assert paid(db, "last") == 3


def test_without_a_second_look_after_the_wait_a_budget_would_be_overspent(connect, db):
    remove_guard(db, "earnest_private.take_from_shards", "and s.remaining >= p_amount")
    overlap(connect, claim("ada", "last"), claim("bob", "last"))

    assert paid(db, "last") == 6
    assert problem_names(db) == ["wrong_pool"]


@every_isolation
def test_the_last_reward_goes_to_a_rival_if_its_claim_is_rolled_back(connect, db, isolation):
    _, late = overlap(connect, claim("ada", "last"), claim("bob", "last"), isolation, then="rollback")

    assert (late.waited, late.error) == (True, None)
    assert paid(db, "last") == 3


def test_without_the_wait_a_budget_would_refuse_while_it_has_room(connect, db):
    remove_guard(db, "earnest_private.take_from_pool", ", 'one, waiting', 'all together'")
    _, late = overlap(connect, claim("ada", "last"), claim("bob", "last"), then="rollback")

    assert (late.error, paid(db, "last")) == ("budget_exhausted", 0)


@with_and_without_guard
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

    assert (late.waited, late.error) == (True, refusal_at(isolation, "already_claimed"))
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

    assert finish(worker, STEP).error == refusal_at(isolation, None)
    assert paid(db, "walk") == 10


@every_isolation
def test_two_halves_of_a_total_pay_though_the_worker_comes_between_their_commits(connect, db, isolation):
    slow = begin(connect(), isolation)
    slow.execute(walk(50, "a"))
    db.execute(walk(50, "b"))
    assert (db.execute(STEP).fetchone(), paid(db, "walk")) == ((1,), 0)

    slow.execute("commit")

    assert (db.execute(STEP).fetchone(), paid(db, "walk")) == ((1,), 10)


# Attempts

START = "select id from earnest.start_task('ada', 'post')"


@pytest.fixture
def attempt_tasks(db):
    db.execute("""
        select earnest.create_task('post', 'PTS', 3, 'unlimited', verified_by => 'review');
        select earnest.create_task('quiz', 'PTS', 3, verified_by => 'code', secret => 'word');
    """)


@pytest.fixture
def reviews(db, attempt_tasks):
    """The calls that approve and reject a proof that waits."""
    [(proof,)] = db.execute("select attempt_id from earnest.claim_task('ada', 'post', 'k', 'look')")
    return {verdict: f"select state from earnest.{verdict}_proof('{proof}')" for verdict in ("approve", "reject")}


def guess(word):
    return f"select * from earnest.claim_task('ada', 'quiz', '{word}', '{word}')"


@every_isolation
def test_racing_starts_share_one_attempt(connect, attempt_tasks, isolation):
    outcomes = race(connect, [START] * 8, isolation, retry=True)
    assert len({outcome.rows[0] for outcome in outcomes}) == 1


@every_isolation
def test_racing_guesses_are_five_in_all(connect, attempt_tasks, isolation):
    outcomes = race(connect, map(guess, range(12)), isolation, retry=True)
    assert Counter(o.error or o.rows[0].error for o in outcomes) == {"wrong_code": 5, "too_many_guesses": 7}


@with_and_without_guard
def test_the_users_lock_keeps_a_sixth_guess_from_overtaking_the_fifth(connect, db, attempt_tasks, guarded):
    for n in range(4):
        db.execute(guess(n))
    if not guarded:
        remove_guard(db, "earnest.claim_task", "lock_user(", "find_user(")

    assert overlap(connect, guess("fifth"), guess("word"))[1].error == ("too_many_guesses" if guarded else None)


@every_isolation
@pytest.mark.parametrize(
    ("first", "second", "error", "amount"),
    [
        ("approve", "approve", None, 3),
        ("approve", "reject", "not_in_review", 3),
        ("reject", "approve", "not_in_review", 0),
    ],
)
def test_of_two_reviewers_the_first_decides(connect, db, reviews, isolation, first, second, error, amount):
    _, late = overlap(connect, reviews[first], reviews[second], isolation)

    assert (late.waited, late.error) == (True, refusal_at(isolation, error))
    assert paid(db, "post") == amount


def test_a_proof_whose_user_is_being_erased_is_not_paid(connect, db, reviews):
    _, late = overlap(connect, "select earnest.erase_user('ada')", reviews["approve"])
    assert (late.waited, late.error, paid(db, "post")) == (True, "not_in_review", 0)


@every_isolation
def test_racing_grants_of_freezes_keep_to_their_limit(connect, isolation):
    grants = [f"select earnest.grant_streak_freezes('ada', 'visit', 10, '{key}')" for key in range(5)]
    assert Counter(o.error for o in race(connect, grants, isolation, retry=True)) == {None: 3, "limit_exceeded": 2}


# Unique indexes: the user's lock makes a rival wait and look again, and the index stands behind it.


def drop_index(db, name):
    db.execute(f"alter table earnest_private.task_completions drop constraint if exists {name}")
    db.execute(f"drop index if exists earnest_private.{name}")


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize(
    ("index", "function", "first", "second"),
    [
        ("uq_task_attempts_active", "start_task", START, START),
        ("uq_task_completions_period", "claim_task", claim("ada", "visit"), claim("ada", "visit", "other")),
        ("uq_task_completions_user_claim_key", "claim_task", claim("ada", "visit"), claim("ada", "last")),
    ],
    ids=["active", "period", "user_claim_key"],
)
def test_without_the_users_lock_only_an_index_stops_a_rival(
    connect, db, attempt_tasks, index, function, first, second, indexed
):
    remove_guard(db, f"earnest.{function}", "lock_user(", "find_user(")
    if not indexed:
        drop_index(db, index)

    _, late = overlap(connect, first, second)

    assert index in late.message if indexed else late.error is None


@pytest.mark.parametrize("indexed", [True, False])
def test_without_their_locks_only_an_index_stops_a_second_reviewer(connect, db, reviews, indexed):
    remove_guard(db, "earnest_private.lock_proof_for_review", "perform lock_holders(", "perform (")
    # The second reviewer waits for the attempt's row, and then goes on as if it were still active.
    remove_guard(db, "earnest.approve_proof", "v_attempt.state = 'active' and")
    remove_guard(db, "earnest.approve_proof", "v_attempt.claim_key_digest", "null")
    if not indexed:
        drop_index(db, "uq_task_completions_attempt")
        remove_guard(db, "earnest.approve_proof", "earnest.get_attempt(id)", "null")

    _, late = overlap(connect, reviews["approve"], reviews["approve"])

    assert "uq_task_completions_attempt" in late.message if indexed else late.error is None
    assert paid(db, "post") == (3 if indexed else 6)


# Limits under every kind of draw

ONE_OF_TEN_PAID = """
    select earnest.create_task('t', 'PTS', 3, budget => 30, max_completions => 10), tests.claim('bob', 't')
"""


@pytest.mark.parametrize(("amount", "budget"), [("100", "300"), ("0.01", "0.5")])
def test_claims_skip_one_another_on_a_budget_of_few_or_small_rewards(connect, db, amount, budget):
    db.execute(f"""
        select earnest.create_currency('USD', 2), earnest.create_task('few', 'USD', {amount}, budget => {budget});
        select earnest.grant_reward(name, 'USD', 1, name || '$') from unnest('{{ada, bob}}'::text[]) name;
    """)
    _, late = overlap(connect, claim("ada", "few"), claim("bob", "few"))
    assert (late.waited, late.error) == (False, None)


def test_claims_still_skip_one_another_after_a_bonus_that_no_one_shard_could_pay(connect, db):
    db.execute("""
        select earnest.create_task('big', 'PTS', 1, 'daily', budget => 1000,
            streak_bonuses => '[{"days": 1, "amount": 100}]');
        select tests.claim('ada', 'big'), tests.claim('bob', 'big'), tests.set_clock('2026-06-11T12:00Z');
    """)
    _, late = overlap(connect, claim("ada", "big"), claim("bob", "big"))
    assert (late.waited, late.error) == (False, None)


@with_and_without_guard
def test_a_claim_that_earns_a_bonus_holds_the_budget_first_so_that_two_cannot_deadlock(connect, db, guarded):
    db.execute("""
        select earnest.create_task('big', 'PTS', 1, 'daily', budget => 32,
            streak_bonuses => '[{"days": 1, "amount": 10}]')
    """)
    pause = "perform pg_sleep(0.2); perform pay_milestones("
    remove_guard(db, "earnest_private.complete_task", "perform pay_milestones(", pause)
    if not guarded:
        remove_guard(db, "earnest_private.complete_task", "perform hold_pool(p_task.budget_id)", "null")

    def impatient():
        return connect(options="-c deadlock_timeout=50ms")

    errors = Counter(outcome.error for outcome in race(impatient, [claim("ada", "big"), claim("bob", "big")]))
    assert errors == ({None: 2} if guarded else {None: 1, "DeadlockDetected": 1})


@every_isolation
@pytest.mark.parametrize("limit", ["budget => 3", "max_completions => 1"])
def test_a_limit_that_is_lowered_counts_the_claim_under_way(connect, db, isolation, limit):
    db.execute(ONE_OF_TEN_PAID)
    _, edit = overlap(connect, claim("ada", "t"), f"select earnest.update_task('t', {limit})", isolation)
    assert (edit.waited, edit.error) == (True, refusal_at(isolation, "invalid_argument"))


@every_isolation
@pytest.mark.parametrize(
    ("limit", "error"), [("budget => 3", "budget_exhausted"), ("max_completions => 1", "task_sold_out")]
)
def test_a_claim_keeps_to_a_limit_that_is_being_lowered(connect, db, isolation, limit, error):
    db.execute(ONE_OF_TEN_PAID)
    _, late = overlap(connect, f"select earnest.update_task('t', {limit})", claim("ada", "t"), isolation)
    assert (late.waited, late.error) == (True, refusal_at(isolation, error))


@every_isolation
def test_edits_bonuses_and_changing_amounts_neither_deadlock_nor_overspend(connect, db, isolation):
    db.execute("""
        select earnest.upsert_user(n::text) from generate_series(0, 47) n;
        select earnest.create_task(n::text, 'PTS', 3, 'daily', budget => 90, max_completions => 12 + 8 * n,
            streak_bonuses => '[{"days": 2, "amount": 7}]')
        from generate_series(0, 3) n;
        select tests.claim(u::text, n::text) from generate_series(0, 3) n, generate_series(0, 47, 8) u;
        select tests.set_clock('2026-06-11T12:00Z');
    """)
    draw = random.Random(2)
    calls = []
    for task in range(4):
        limits = [
            f"{draw.randint(1, 9)}, {draw.randint(70, 110)}, max_completions => {8 * task + n}" for n in range(10, 16)
        ]
        mixed = [claim(user, task, task) for user in range(48)]
        mixed += [f"select earnest.update_task('{task}', {limit})" for limit in limits]
        calls += draw.sample(mixed, len(mixed))

    def call_until_answered(conn, call):
        while (error := finish(begin(conn, isolation), call).error) == "SerializationFailure":
            pass
        return error

    errors = on_sixteen_clients(connect, call_until_answered, calls)

    assert (
        {None, "budget_exhausted"} <= errors.keys() <= {None, "budget_exhausted", "task_sold_out", "invalid_argument"}
    )
    for task, budget, left, most, completions in db.execute("""
        select task, budget, budget_left, max_completions,
            (select count(*) from earnest.task_completions c where c.task = t.task)
        from earnest.tasks t where max_completions is not null
    """).fetchall():
        assert (paid(db, task), left >= 0, completions <= most) == (budget - left, True, True)
    assert problems(db) == []


@every_isolation
def test_max_completions_pays_exactly_that_many_racing_users(connect, db, isolation):
    db.execute("select earnest.create_task('first', 'PTS', 3, budget => 100, max_completions => 5)")
    db.execute("select earnest.upsert_user(n::text) from generate_series(0, 15) n")

    outcomes = race(connect, [claim(user, "first") for user in range(16)], isolation, retry=True)

    assert Counter(outcome.error for outcome in outcomes) == {None: 5, "task_sold_out": 11}
    assert problems(db) == []


def test_the_worker_leaves_a_busy_budget_for_later(connect, db):
    db.execute("""
        select earnest.update_task('walk', budget => 20);
        select tests.report(tests.sample('bob', '2026-06-10T08:00Z', 100));
    """)
    db.execute(walk(100))
    _, worker = overlap(connect, claim("bob", "walk"), STEP)
    assert (worker.waited, paid(db, "walk")) == (False, 10)

    db.execute("select tests.set_clock('2026-06-10T12:00:01Z'), tests.drain()")
    assert paid(db, "walk") == 20
