"""Postings in SQL, against pgledger."""

from collections.abc import Iterator
from contextlib import contextmanager

from bench import floors
from bench.stage import USERS, Result, Stage, execute, pgbench
from earnest.errors import EarnestError

DRAW = f"""\\set a random(1, {USERS})
\\set b 1 + (:a + random(0, {USERS - 2})) % {USERS}
\\set key random(1, 4000000000000000000)
"""
PEER = "pgledger's transfer from one account"
GRANT = f"{DRAW}select * from earnest.grant_reward('user-' || :b, 'PTS', 1.25, :key)"
_BATCH_SIZES = (10, 20, 50)
# The users of a batch are spread evenly from a random start, and so are distinct.
_IN_BATCH = f"1 + (:a::integer + i * 197) % {USERS}"


def _account(number: str) -> str:
    return f"'pgla_' || lpad(({number})::text, 26, '0')"


@contextmanager
def pgledger(stage: Stage) -> Iterator[str]:
    """A copy of the peer's database. Its accounts get ids that pgbench can compute, as long as its own."""
    if not stage.peer_database:
        raise EarnestError("This comparison needs pgledger. Load it into a database, and pass that as --peer URL.")
    with stage.database(stage.peer_database) as url:
        execute(url, f"select pgledger_create_account(n::text, 'PTS') from generate_series(0, {USERS}) n")
        execute(url, f"update pgledger_accounts set id = {_account('name')}")
        execute(url, "vacuum full pgledger_accounts")
        yield url


def peer_transfer(source: str) -> str:
    return f"{DRAW}select * from pgledger_create_transfer({_account(source)}, {_account(':b::integer')}, 1.25)"


def grants(stage: Stage) -> Iterator[Result]:
    with stage.earnest() as ours, stage.earnest() as bare, pgledger(stage) as theirs:
        rates = stage.race(
            {
                "grant": pgbench(ours, GRANT),
                "floor": pgbench(bare, DRAW + floors.GRANT),
                "pgledger": pgbench(theirs, peer_transfer("0")),
            }
        )
    yield from beside_floor("grant, from one funding account", rates, "grant", "pgledger, the same", 8)


def beside_floor(work: str, rates: dict[str, float], ours: str, against: str, target: float) -> Iterator[Result]:
    yield Result(work, rates[ours], against, rates["pgledger"], "/s", target)
    yield Result("its floor", rates["floor"], against, rates["pgledger"], "/s", None)


def _bytes_and_rows(url: str, table: str) -> tuple[float, float]:
    execute(url, "vacuum")
    size = "select sum(pg_total_relation_size(relid)) from pg_stat_user_tables"
    return float(str(execute(url, size))), float(str(execute(url, f"select count(*) from {table}")))


def transfers(stage: Stage) -> Iterator[Result]:
    with stage.earnest() as ours, stage.earnest() as bare, pgledger(stage) as theirs:
        sides = ((ours, "earnest.transactions"), (theirs, "pgledger_transfers"))
        before = [_bytes_and_rows(*side) for side in sides]
        transfer = f"{DRAW}select * from earnest.transfer('user-' || :a, 'user-' || :b, 'PTS', 1.25, :key)"
        rates = stage.race(
            {
                "transfer": pgbench(ours, transfer),
                "floor": pgbench(bare, DRAW + floors.TRANSFER),
                "pgledger": pgbench(theirs, peer_transfer(":a::integer")),
            }
        )
        after = [_bytes_and_rows(*side) for side in sides]
    our_size, their_size = ((end[0] - start[0]) / (end[1] - start[1]) for start, end in zip(before, after, strict=True))
    yield from beside_floor("transfer between random users", rates, "transfer", "pgledger, the same", 3)
    yield Result("bytes per transfer, with indexes", our_size, "pgledger", their_size, " B", 0.75, lower_is_better=True)


def batches(stage: Stage) -> Iterator[Result]:
    def our_batch(size: int) -> str:
        return f"""{DRAW}select * from earnest.grant_rewards((
            select jsonb_agg(jsonb_build_object(
                'user', 'user-' || {_IN_BATCH}, 'currency', 'PTS', 'amount', 1.25, 'idempotency_key', :key || '-' || i
            )) from generate_series(1, {size}) i))"""

    def their_batch(size: int) -> str:
        return f"""{DRAW}select * from pgledger_create_transfers(array(
            select ({_account("0")}, {_account(_IN_BATCH)}, 1.25)::transfer_request
            from generate_series(1, {size}) i))"""

    with stage.earnest() as ours, pgledger(stage) as theirs:
        our_runs = {f"grants in batches of {size}": pgbench(ours, our_batch(size), size) for size in _BATCH_SIZES[1:]}
        their_runs = {f"pgledger, {size} a call": pgbench(theirs, their_batch(size), size) for size in _BATCH_SIZES}
        rates = stage.race(our_runs | their_runs)
    best = max(their_runs, key=rates.__getitem__)
    for work in our_runs:
        yield Result(work, rates[work], f"{best}, its best", rates[best], "/s", 8)
