"""The mixed load in SQL, with the steps among it, at each isolation level."""

from contextlib import ExitStack

import aftermath
import pytest
from machines import worker
from traffic import MIX, Outside, SqlDoor, Traffic, open_programme

from api import member_url, value
from foreground import eventually
from races import ISOLATION_LEVELS

pytestmark = pytest.mark.once


@pytest.mark.parametrize("isolation", ISOLATION_LEVELS)
def test_the_mix_never_deadlocks(server, db, database_url, monkeypatch, isolation, seed, scale, report):
    # Sooner than the lock timeout of a worker's effects, which would end a deadlock without its being counted.
    db.execute(f"alter database {db.info.dbname} set deadlock_timeout = '100ms'")
    logged = server.log.stat().st_size
    with ExitStack() as stack:
        outside = Outside(stack, monkeypatch)
        open_programme(database_url, outside)
        stack.enter_context(worker(member_url(database_url, "earnest_worker")))
        doors = [SqlDoor(member_url(database_url, "earnest_admin"), isolation) for _ in range(8)]
        errands = MIX | {"erase": 6, "step": 6, "message": 1, "withdraw": 2}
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
