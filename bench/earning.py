"""Claims, boxes and referrals in SQL, against pgledger's bare transfer."""

import itertools
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from threading import Event

from bench import floors
from bench.ledger import DRAW, PEER, beside_floor, peer_transfer, pgledger
from bench.stage import CLIENTS, USERS, Result, Run, Stage, execute, pgbench
from earnest.database import connect

_TURN = f"""{DRAW}\\set n :n + 1
\\set turn :n * {CLIENTS} + :client_id
"""
_serial = itertools.count()


def _claims(stage: Stage, url: str, budget: str = "null") -> tuple[str, Run]:
    """Every run gets new tasks. The clients go through all users with one task, then through the next."""

    def script() -> str:
        prefix = f"task-{next(_serial)}-"
        execute(
            url,
            f"""select earnest.create_task('{prefix}' || n, 'PTS', 1.25, 'daily', budget => {budget})
            from generate_series(0, {round(stage.seconds * 10) + 20}) n""",
        )
        return f"""{_TURN}\\set user 1 + :turn * 7919 % {USERS}
            \\set task :turn / {USERS}
            select * from earnest.claim_task('user-' || :user, '{prefix}' || :task, :key)"""

    return pgbench(url, script)


def claims(stage: Stage) -> Iterator[Result]:
    with stage.earnest() as ours, stage.earnest() as bare, pgledger(stage) as theirs:
        execute(bare, "select earnest.create_task('task', 'PTS', 1.25, 'daily')")
        rates = stage.race(
            {
                "claim": _claims(stage, ours),
                "claim with a budget": _claims(stage, ours, "1e6"),
                "floor": pgbench(bare, DRAW + floors.CLAIM),
                "pgledger": pgbench(theirs, peer_transfer("0")),
            }
        )
    yield from beside_floor("a whole task claim", rates, "claim", PEER, 4)
    yield Result("a claim with a budget", rates["claim with a budget"], "one without", rates["claim"], "/s", 0.7)


def boxes(stage: Stage) -> Iterator[Result]:
    with stage.earnest() as ours, pgledger(stage) as theirs:
        execute(
            ours,
            """select earnest.create_box('box', 'PTS', jsonb_agg(jsonb_build_object('amount', n, 'weight', 6 - n)), '0')
            from generate_series(1, 5) n""",
        )
        opening = f"{DRAW}select * from earnest.open_box('user-' || :b, 'box', :key)"
        rates = stage.race({"box": pgbench(ours, opening), "pgledger": pgbench(theirs, peer_transfer("0"))})
    yield Result("a box with five prizes", rates["box"], PEER, rates["pgledger"], "/s", 3)


def _in_batches(url: str, statement: str, count: int) -> None:
    """Runs it for each n from 0 to below the count, a thousand to a transaction."""
    with connect(url, "bench") as conn:
        for start in range(0, count, 1000):
            conn.execute(f"{statement} from generate_series({start}, {min(start + 1000, count) - 1}) n".encode())


def _drain_referrals(url: str, until: Event | None = None) -> int:
    """What a worker does, until it is told to stop or else until the queue is empty. Returns the rows handled."""
    handled = 0
    with connect(url, "bench") as conn:
        while not (until and until.is_set()):
            [(rows,)] = conn.execute("select earnest.run_step('referrals')")
            handled += rows
            if not rows and (not until or until.wait(0.05)):
                break
    return handled


def _refer_newcomers(url: str, count: int) -> str:
    """Each has an account, as every user of the other comparisons has. Returns how their names begin."""
    prefix = f"newcomer-{next(_serial)}-"
    _in_batches(url, f"select earnest.upsert_user('{prefix}' || n)", count)
    _in_batches(url, f"select earnest.grant_reward('{prefix}' || n, 'PTS', 1, '{prefix}' || n)", count)
    _in_batches(
        url,
        f"""select earnest.attach_referral(
            '{prefix}' || n, earnest.referral_code('user-' || 1 + mod(n * 7919, {USERS})))""",
        count,
    )
    return prefix


def activations(stage: Stage) -> Iterator[Result]:
    def by_calls() -> str:
        """A run that used up its newcomers would fail, and not count repeats."""
        prefix = _refer_newcomers(called, round(stage.seconds * 6000))
        _drain_referrals(called)
        return f"{_TURN}select * from earnest.activate_referral('{prefix}' || :turn - {CLIENTS})"

    def by_workers(seconds: float) -> float:
        active = "select count(*) from earnest.referrals where status = 'active'"
        before = int(str(execute(queued, active)))
        _refer_newcomers(queued, round(seconds * 4000))
        start = time.perf_counter()
        with ThreadPoolExecutor(2) as threads:
            list(threads.map(_drain_referrals, [queued, queued]))
        took = time.perf_counter() - start
        return (int(str(execute(queued, active))) - before) / took

    with stage.earnest() as called, stage.earnest() as queued, pgledger(stage) as theirs:
        for url, condition in ((called, "back_end"), (queued, "joining")):
            execute(url, f"select earnest.set_referral_policy('PTS', 5, 2.5, '{condition}', max_per_hour => 100)")
        rates = stage.race(
            {
                "by a call": pgbench(called, by_calls),
                "by two workers": (queued, by_workers),
                "pgledger": pgbench(theirs, peer_transfer("0")),
            }
        )
    for way in ("by a call", "by two workers"):
        yield Result(f"a referral activation, {way}", rates[way], PEER, rates["pgledger"], "/s", 3)


def commissions(stage: Stage) -> Iterator[Result]:
    catching_up: list[float] = []

    def then_catch_up(url: str, claim: Run, *, worker_meanwhile: bool) -> tuple[str, Run]:
        def run(seconds: float) -> float:
            ended = Event()
            if not worker_meanwhile:
                ended.set()
            with ThreadPoolExecutor(1) as thread:
                worker = thread.submit(_drain_referrals, url, ended)
                try:
                    rate = claim(seconds)
                finally:
                    ended.set()
                worker.result()
            start = time.perf_counter()
            catching_up.append(_drain_referrals(url) / (time.perf_counter() - start))
            return rate

        return url, run

    with stage.earnest() as plain, stage.earnest() as referred:
        execute(
            referred,
            """select earnest.upsert_user('referrer'), earnest.set_referral_policy(
                'PTS', activates_on => 'joining', commission_percents => '{10}',
                clear => '{max_per_hour, max_per_day}')""",
        )
        _in_batches(
            referred, "select earnest.attach_referral('user-' || n + 1, earnest.referral_code('referrer'))", USERS
        )
        _drain_referrals(referred)
        shared = {"a claim, all under one referrer": False, "the same, while a worker pays them": True}
        rates = stage.race(
            {"claim": _claims(stage, plain)}
            | {work: then_catch_up(*_claims(stage, referred), worker_meanwhile=busy) for work, busy in shared.items()}
        )
    for work in shared:
        yield Result(work, rates[work], "a claim with no referrer", rates["claim"], "/s", 0.8)
    yield Result("commissions, by one worker alone", median(catching_up), "such claims", rates["claim"], "/s", None)


def task_lists(stage: Stage) -> Iterator[Result]:
    with stage.earnest() as url:
        execute(
            url,
            """select earnest.create_task('task-' || n, 'PTS', 1, 'daily', max_per_window => 5000, max_per_user => 9000)
            from generate_series(0, 49) n""",
        )
        for user, count in (("user-1", 10), ("user-2", 100_000)):
            _in_batches(url, f"select earnest.claim_task('{user}', 'task-' || mod(n, 50), n::text)", count)
        rates = stage.race(
            {user: pgbench(url, f"select * from earnest.user_tasks('{user}')") for user in ("user-1", "user-2")}
        )
    few, many = (1e6 / rate for rate in rates.values())
    yield Result("50 tasks listed, after 100,000 claims", many, "after 10", few, " µs", 1.5, lower_is_better=True)
