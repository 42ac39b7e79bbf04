"""The mixed load in SQL, with the steps among it, at each isolation level."""

from contextlib import ExitStack
from dataclasses import replace

import aftermath
import pytest
from machines import worker
from traffic import MIX, Outside, SqlDoor, Traffic, open_programme

from api import member_url, value
from foreground import eventually
from races import READ_COMMITTED, every_isolation

pytestmark = pytest.mark.once


@every_isolation
def test_the_mix_never_deadlocks(server, db, database_url, monkeypatch, isolation, seed, scale, report):
    # Sooner than the lock timeout of a worker's effects, which would end a deadlock without its being counted.
    db.execute(f"alter database {db.info.dbname} set deadlock_timeout = '100ms'")
    logged = server.log.stat().st_size
    with ExitStack() as stack:
        outside = Outside(stack, monkeypatch)
        open_programme(database_url, outside)
        stack.enter_context(worker(member_url(database_url, "earnest_worker")))
        doors = [SqlDoor(member_url(database_url, "earnest_admin"), isolation) for _ in range(8)]
        errands = MIX | {"erase": 25, "transfer": 40, "batch": 15, "step": 6, "message": 2}
        with Traffic(doors, seed, errands, pause=0) as traffic:
            traffic.go_on(scale(250, 5000), seconds=300)
        effects = aftermath.check(database_url, traffic, outside, skip_leases=True)

    # A backend has reported its counts by the time it is gone.
    others = "select count(*) from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()"
    eventually(lambda: value(db, others) == 0)
    deadlocks = value(db, "select deadlocks from pg_stat_database where datname = current_database()")
    log = server.log.read_bytes()[logged:].decode(errors="replace")
    assert deadlocks == 0, [entry[:1500] for entry in log.split("deadlock detected")[1:]]
    assert isolation != "read committed" or "SerializationFailure" not in traffic.failures
    report(f"{isolation}: no deadlock; {traffic}; {effects}")


@pytest.mark.full
def test_the_checks_after_a_run_notice_what_was_lost_or_doubled(database_url, monkeypatch, seed):
    with ExitStack() as stack:
        outside = Outside(stack, monkeypatch)
        open_programme(database_url, outside)
        stack.enter_context(worker(member_url(database_url, "earnest_worker")))
        with Traffic([SqlDoor(database_url, READ_COMMITTED)], seed, pause=0) as traffic:
            traffic.go_on(400)
        aftermath.check(database_url, traffic, outside, skip_leases=True)

        writes, messages, transfers = traffic.writes, outside.telegram.messages, outside.crypto_pay.transfers
        claim = next(write for write in writes if write.function == "claim_task" and write.answer)
        first_event = outside.app.ids[0]
        kept = [request for request in outside.app.requests if request.headers["webhook-id"] != first_event]
        for record, name, forged, check in (
            (traffic, "writes", [*writes, replace(claim, answer=claim.answer | {"id": "gone"})], "_check_once"),
            (traffic, "writes", [write for write in writes if write is not claim], "_check_once"),
            (outside.app, "requests", kept, "_check_webhooks"),
            (outside.telegram, "messages", messages * 2, "_check_messages"),
            (outside.telegram, "messages", [], "_check_messages"),
            (outside.crypto_pay, "transfers", transfers | {"again": next(iter(transfers.values()))}, "_check_payouts"),
        ):
            with monkeypatch.context() as patch:
                patch.setattr(record, name, forged)
                with pytest.raises(AssertionError) as failure:
                    aftermath.check(database_url, traffic, outside, skip_leases=True)
            assert failure.traceback[-1].name == check
