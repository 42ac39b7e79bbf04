"""Two APIs and three workers, with PgBouncer in transaction mode, and a standby that takes over."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import aftermath
import psycopg
import pytest
from machines import Api, PgBouncer, install, machine, worker
from psycopg.conninfo import make_conninfo
from traffic import HttpDoor, Outside, Traffic, open_programme

from api import serving, value
from earnest.database import connect
from foreground import eventually

pytestmark = pytest.mark.once

_UNSENT = "select pg_current_wal_flush_lsn() > sent_lsn from pg_stat_get_wal_senders()"


@pytest.mark.parametrize("pooled", [True, pytest.param(False, marks=pytest.mark.full)], ids=["pgbouncer", "two hosts"])
def test_nothing_acknowledged_is_lost_when_a_standby_takes_over(monkeypatch, pooled, seed, scale, report):
    findings = fail_over(monkeypatch, seed, scale(120, 1000), pooled=pooled, synchronous=True)
    report(f"Failover {'behind PgBouncer' if pooled else 'with two hosts in the URL'}: {findings}")


@pytest.mark.full
def test_a_standby_that_is_not_synchronous_loses_acknowledged_writes(monkeypatch, seed):
    # A lost box opening shows as the second, since the next opening gets its id.
    with pytest.raises(AssertionError, match=r"acknowledged and lost|two writes were given one answer"):
        fail_over(monkeypatch, seed, 150, pooled=False, synchronous=False)


def fail_over(monkeypatch, seed, writes, pooled, synchronous):
    with ExitStack() as stack:
        outside = Outside(stack, monkeypatch)
        primary = stack.enter_context(machine())
        pooler = pooled and stack.enter_context(PgBouncer(primary))
        name = install(primary)
        key = open_programme(primary.url(name), outside)
        standby = stack.enter_context(machine(standby_of=primary))
        names, state = ("*", "sync") if synchronous else ("", "async")
        primary.execute(f"alter system set synchronous_standby_names = '{names}'")
        with psycopg.connect(primary.url(), autocommit=True) as conn:
            conn.execute("select pg_reload_conf()")
            eventually(lambda: conn.execute("select from pg_stat_replication where sync_state = %s", [state]).rowcount)

        def url(login):
            both = {"host": "127.0.0.1,127.0.0.1", "port": f"{primary.port},{standby.port}"}
            either = make_conninfo(primary.url(name, login), target_session_attrs="read-write", **both)
            return pooler.url(name, login) if pooler else either

        replica = standby.url(name, "earnest_api_login")
        apis = [stack.enter_context(Api(url("earnest_api_login"), EARNEST_REPLICA_URL=replica)) for _ in range(2)]
        workers = [stack.enter_context(worker(url("earnest_worker_login"))) for _ in range(3)]
        doors = [HttpDoor([api.port for api in apis], key, first=number) for number in range(8)]
        with Traffic(doors, seed) as traffic:
            traffic.go_on(writes)
            # The worst moment: Crypto Pay has made a payout that no database has heard of.
            outside.crypto_pay.answering.clear()
            asked = len(outside.crypto_pay.requests)
            eventually(lambda: "transfer" in outside.crypto_pay.methods[asked:])
            # What the primary commits from now on may never reach the standby, and so must not be acknowledged.
            with psycopg.connect(primary.url(), autocommit=True) as conn:
                os.kill(value(conn, "select pid from pg_stat_replication"), signal.SIGSTOP)
                eventually(lambda: value(conn, _UNSENT))
            time.sleep(0.5)
            primary.kill()
            outside.crypto_pay.answering.set()

            standby.execute("select pg_promote()")
            promoted = time.monotonic()
            if pooler:
                pooler.point_at(standby)
            traffic.go_on(20)
            outage = time.monotonic() - promoted
            traffic.go_on(writes)
        effects = aftermath.check(standby.url(name), traffic, outside, skip_leases=True)
        assert [service.log for service in apis + workers if "Traceback" in service.log] == []
    assert traffic.failures
    return f"writing again {outage:.1f} s after the promotion; {traffic}; {effects}"


@pytest.mark.full
def test_a_host_that_hangs_is_passed_over_for_the_next():
    with machine() as first, machine() as second, first.frozen():
        both = make_conninfo(first.url(), host="127.0.0.1,127.0.0.1", port=f"{first.port},{second.port}")
        started = time.monotonic()
        with connect(both, "test") as conn:
            assert conn.info.port == second.port
        assert time.monotonic() - started < 15


@pytest.fixture(scope="module")
def pooled():
    """An API behind PgBouncer, and the URL of its database, whose transactions are serializable by default."""
    with machine() as server, PgBouncer(server) as pooler:
        name = install(server)
        server.execute(f"alter database {name} set default_transaction_isolation = serializable")
        server.execute("select earnest.create_currency('PTS', 0), earnest.upsert_user('ann')", name)
        server.execute("select earnest.upsert_user('bob')", name)
        with serving(server.url(name), EARNEST_DATABASE_URL=pooler.url(name, "earnest_api_login")) as api:
            yield api, server.url(name), pooler.url(name, "earnest_api_login")


def grant(api, user, key):
    return api.call("POST", f"/v1/users/{user}/grants", {"currency": "PTS", "amount": "1"}, once=key).status_code


def test_behind_a_pooler_requests_for_a_locked_user_leave_threads_for_the_others(pooled):
    api, url, _ = pooled
    with ThreadPoolExecutor(10) as threads, psycopg.connect(url) as app, psycopg.connect(url, autocommit=True) as db:
        app.execute("select earnest.grant_reward('ann', 'PTS', 1, 'open')")
        waiting = [threads.submit(grant, api, "ann", f"waits {number}") for number in range(8)]
        eventually(lambda: value(db, "select count(*) from pg_stat_activity where wait_event_type = 'Lock'") >= 4)
        eventually(lambda: sum(request.done() for request in waiting) == 4, seconds=5)
        assert threads.submit(grant, api, "bob", "passes").result(timeout=5) == 200
        app.rollback()
        assert sorted(request.result() for request in waiting) == [200] * 4 + [503] * 4


def test_behind_a_pooler_calls_are_read_committed_and_leave_nothing_on_the_connection(pooled):
    api, _, pooled_url = pooled
    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(lambda number: grant(api, "ann", f"races {number}"), range(80))) == {200}
    left = """select current_setting('lock_timeout'), current_setting('transaction_isolation'),
        coalesce(current_setting('earnest.api_key', true), ''), (select count(*) from pg_prepared_statements)"""
    with psycopg.connect(pooled_url, autocommit=True, prepare_threshold=None) as conn:
        assert {conn.execute(left).fetchone() for _ in range(20)} == {("0", "serializable", "", 0)}
