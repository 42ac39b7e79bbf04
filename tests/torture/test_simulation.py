"""The database and an independent model agree on every call of long random runs. See simulation/."""

import inspect
import multiprocessing
import re
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest
from simulation import bystanders, moves
from simulation.ledger import REWARDS
from simulation.run import PUBLIC_WRITES, REPEATABLE_SECRETS, Run

from races import remove_guard
from servers import running_server

pytestmark = pytest.mark.once

RUN_LENGTH = 5000
NOT_DRIVEN = {name for names in bystanders.NOT_DRIVEN.values() for name in names.split()}


def simulate(server, template, seed, length, fault=None):
    with server.temporary_database(template) as name, psycopg.connect(server.url(name), autocommit=True) as conn:
        if fault:
            remove_guard(conn, *fault)
        return moves.simulate(conn, seed, length)


def prepare(server, install):
    """Any open transaction on the server delays a leaderboard's prizes, so nothing else may run there."""
    server.execute("alter system set autovacuum = off")
    server.execute("select pg_reload_conf()")
    template = install(server)
    server.execute(REPEATABLE_SECRETS, template)
    return template


def simulate_each(server, template, seeds):
    return [simulate(server, template, seed, RUN_LENGTH) for seed in seeds]


def public_writes(db):
    return {name for name, *_ in db.execute(PUBLIC_WRITES)}


def test_each_public_write_is_driven_or_has_a_reason_not_to_be(db):
    source = "".join(map(inspect.getsource, (moves.Moves, bystanders.Bystanders, Run)))
    assert public_writes(db) - set(re.findall(r'"(\w+)"(?!:)', source)) == NOT_DRIVEN


def test_the_database_agrees_with_the_model(db, install, seed, scale, report, tmp_path_factory):
    seeds, cores = [f"{seed}/{n}" for n in range(scale(2, 200))], scale(1, 2)
    began = time.monotonic()
    with ExitStack() as stack:
        servers = [stack.enter_context(running_server(tmp_path_factory.mktemp("pg"))) for _ in range(cores)]
        # Before the fork, or a child would give a database the number of its template.
        templates = [prepare(server, install) for server in servers]
        processes = stack.enter_context(ProcessPoolExecutor(cores, multiprocessing.get_context("fork")))
        shares = [
            processes.submit(simulate_each, server, templates[n], seeds[n::cores]) for n, server in enumerate(servers)
        ]
        runs = [run for share in shares for run in share.result()]
    outcomes, kinds = (sum(counters, Counter()) for counters in zip(*runs, strict=True))
    refusals = {refusal for _, refusal in outcomes if refusal}
    report(
        f"simulation: {outcomes.total():,} calls of {len({name for name, _ in outcomes})} functions in {len(runs)} runs"
        f" and {time.monotonic() - began:.0f} s, with {len(refusals)} kinds of refusal"
    )
    assert set(kinds) >= REWARDS | {"withdrawal_payout", "withdrawal_refund", "correction", "opening_balance"}
    if scale(False, True):
        assert {name for name, refusal in outcomes if not refusal} == public_writes(db) - NOT_DRIVEN


def test_a_fault_that_reconcile_cannot_see_is_found_and_its_seed_repeats_it(own_server, install):
    template = prepare(own_server, install)
    fault = "earnest_private.pay_commissions", "* 0.01", "* 0.02"
    failures = []
    for _ in range(2):
        with pytest.raises(AssertionError, match="model") as failure:
            simulate(own_server, template, "a seed", RUN_LENGTH, fault)
        failures.append(failure.value.__notes__[0].splitlines()[0])
    assert failures[0] == failures[1]
    assert failures[0].startswith("Run 'a seed', operation ")
