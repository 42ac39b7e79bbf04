"""EARNEST_REPLICA_URL, with a streaming replica.

To tell who answered, each server logs the API's statements.
"""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

import psycopg
import pytest
from machines import Machine, install, machine

from api import Api, member_url, refusal, serving, unique, value
from console import Tab
from earnest import installer
from earnest.keyring import new_key
from earnest_api.routes import END_USER, ROUTES
from foreground import eventually
from servers import OWNER
from staff import enrolled

pytestmark = pytest.mark.once

STATEMENT = "/v1/users/ann/statement"
_RANKED = "select from earnest.leaderboard('top')"


@dataclass
class Pair:
    db: psycopg.Connection
    primary: Machine
    server: Machine
    standby: psycopg.Connection
    api: Api

    def catch_up(self):
        """A commit first, which flushes whatever the primary has logged in passing."""
        self.db.execute("select pg_logical_emit_message(true, '', '')")
        position = value(self.db, "select pg_current_wal_flush_lsn()::text")
        eventually(lambda: value(self.standby, "select pg_last_wal_replay_lsn() >= %s::pg_lsn", position))

    @contextmanager
    def paused(self):
        self.catch_up()
        self.standby.execute("select pg_wal_replay_pause()")
        eventually(lambda: value(self.standby, "select pg_get_wal_replay_pause_state()") == "paused")
        try:
            yield
        finally:
            self.standby.execute("select pg_wal_replay_resume()")

    def calls(self, function):
        """How often the API has called the function on the replica, and how often on the primary."""
        call = re.compile(rf"LOG:  execute .* earnest\.{function}[( ]")
        return [len(call.findall(server.log.read_text())) for server in (self.server, self.primary)]

    def from_the_replica(self, function, read, *arguments, **options):
        """A few tries, since the server may log something of its own just then, and a statement asks the primary."""
        for _ in range(3):
            self.catch_up()
            before = self.calls(function)
            answer = read(*arguments, **options)
            if self.calls(function) == [before[0] + 1, before[1]]:
                return answer
        return pytest.fail(f"{function} did not come from the replica alone")

    def grant(self):
        return self.api.ok("POST", "/v1/users/ann/grants", {"currency": "PTS", "amount": "1"}, once=unique())["id"]

    def shows_a_new_grant(self):
        """Returns the seconds that the statement took."""
        granted, started = self.grant(), time.monotonic()
        assert self.api.ok("GET", STATEMENT)["items"][0]["id"] == granted
        return time.monotonic() - started


@pytest.fixture(scope="module")
def primary():
    with machine() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("EARNEST_ENCRYPTION_KEYS", new_key())
        name = install(server)
        member_url(server.url(name), "earnest_api")
        with psycopg.connect(server.url(name), autocommit=True) as db:
            db.execute("""
                alter role earnest_api_login set log_statement = 'all';
                select earnest.create_currency('PTS', 0), earnest.upsert_user('ann');
                select earnest.grant_reward('ann', 'PTS', 5, 'first');
                select earnest.create_leaderboard('top', currency => 'PTS');
            """)
            eventually(lambda: db.execute("call earnest.work()") and db.execute(_RANKED).rowcount)
            yield server, db


@contextmanager
def pairing(server, db):
    name = db.info.dbname
    with (
        machine(standby_of=server) as replica,
        closing(psycopg.connect(replica.url(name), autocommit=True)) as standby,
        serving(server.url(name), EARNEST_REPLICA_URL=replica.url(name, "earnest_api_login")) as api,
    ):
        yield Pair(db, server, replica, standby, api)


@pytest.fixture(scope="module")
def pair(primary):
    with pairing(*primary) as pair:
        yield pair


@pytest.fixture
def own_pair(primary):
    with pairing(*primary) as pair:
        pair.catch_up()
        pair.api.ok("GET", STATEMENT)
        yield pair


def test_reports_leaderboards_and_statements_come_from_the_replica(pair):
    token = pair.api.ok("POST", "/v1/users/ann/tokens")["token"]
    # A user's first visit in an hour is a write, which a statement would wait for.
    pair.api.ok("GET", "/v1/me", key=token)
    routes = [route for route in ROUTES if route.replica]
    assert {"statement", "leaderboard", "shown_ranks", "period_report"} <= {route.target for route in routes}
    for route in routes:
        path, key = route.path.format(user="ann", board="top"), token if route.scope == END_USER else None
        response = pair.from_the_replica(route.target, pair.api.call, "GET", path, key=key)
        assert response.status_code == 200, response.text


def test_the_consoles_reports_and_leaderboards_come_from_the_replica(pair):
    with closing(Tab(pair.api.base_url.port, enrolled(pair.db, "viewer", "viewer").token)) as tab:
        for page, function in ("reports", "period_report"), ("leaderboard?board=top", "leaderboard"):
            assert pair.from_the_replica(function, tab.open, f"/console/{page}").status == 200


def test_a_statement_shows_ones_own_last_write(pair, scale):
    token = pair.api.ok("POST", "/v1/users/ann/tokens")["token"]
    before = pair.calls("statement")[0]
    for _ in range(scale(30, 500)):
        pair.shows_a_new_grant()
    assert pair.calls("statement")[0] > before
    with pair.paused():
        assert pair.shows_a_new_grant() < 1
        granted = pair.grant()
        assert pair.api.ok("GET", "/v1/me/statement", key=token)["items"][0]["id"] == granted


def test_a_revoked_key_stops_before_the_replica_has_heard(pair):
    key = value(pair.db, "select earnest.create_api_key('brief', '{read}')")
    with pair.paused():
        pair.api.ok("GET", "/v1/leaderboards/top", key=key)
        pair.db.execute("select earnest.revoke_api_key('brief')")
        for path in (STATEMENT, "/v1/leaderboards/top", "/v1/reports/money.csv"):
            assert refusal(pair.api.call("GET", path, key=key)) == (401, "unauthorized")


def test_what_the_replica_has_yet_to_hear_of_is_not_refused(pair):
    with pair.paused():
        pair.db.execute("select earnest.upsert_user('new')")
        pair.api.ok("GET", "/v1/users/new/leaderboards/top")
        assert refusal(pair.api.call("GET", "/v1/users/nobody/leaderboards/top")) == (404, "unknown_user")


@pytest.mark.full
def test_a_replica_that_lags_serves_a_leaderboard_for_five_seconds_more(pair):
    def leader():
        return pair.api.ok("GET", "/v1/leaderboards/top")["items"][0]["user_ref"]

    with pair.paused():
        started = time.monotonic()
        pair.db.execute("select earnest.upsert_user('zoe'); select earnest.grant_reward('zoe', 'PTS', 1e6, 'zoe')")
        refreshing = "select earnest.refresh_leaderboard('top')"
        eventually(lambda: pair.db.execute(refreshing).execute("call earnest.work()").execute(_RANKED).rowcount == 2)
        assert leader() == "ann"
        eventually(lambda: leader() == "zoe")
        assert time.monotonic() - started < 6


@pytest.mark.parametrize(
    "fault", ["hangs", *(pytest.param(fault, marks=pytest.mark.full) for fault in ("dies", "is promoted"))]
)
def test_the_primary_answers_soon_when_the_replica(own_pair, fault, report):
    pair = own_pair
    with ExitStack() as stack, ThreadPoolExecutor(4) as threads:
        if fault == "hangs":
            stack.enter_context(pair.server.frozen())
        elif fault == "dies":
            pair.server.kill()
        else:
            pair.standby.execute("select pg_promote()")
            pair.standby.execute("select earnest.grant_reward('ann', 'PTS', 1, 'on a fork')")
        first = max(threads.map(lambda _: pair.api.call("GET", STATEMENT).raise_for_status().elapsed, range(4)))
        assert first.total_seconds() < 3
        assert pair.shows_a_new_grant() < 0.9
    report(f"A replica that {fault} delays the first reads by {first.total_seconds():.1f} s")


@pytest.mark.full
def test_a_long_read_stays_on_the_replica_until_that_hangs_and_returns_to_it_afterwards(own_pair):
    pair = own_pair
    [(definition,)] = pair.db.execute("select pg_get_functiondef('earnest.statement'::regproc)")
    slow = definition.replace("\nbegin\n", "\nbegin perform pg_sleep(4) where pg_is_in_recovery();\n", 1)
    sleeping = "select from pg_stat_activity where wait_event = 'PgSleep'"
    with ExitStack() as stack, ThreadPoolExecutor(1) as thread:
        pair.db.execute(slow)
        stack.callback(pair.db.execute, definition)
        response = pair.from_the_replica("statement", pair.api.call, "GET", STATEMENT)
        assert response.raise_for_status().elapsed.total_seconds() > 4

        reading = thread.submit(pair.api.ok, "GET", STATEMENT)
        eventually(lambda: pair.standby.execute(sleeping).rowcount)
        with pair.server.frozen():
            reading.result(timeout=4)
    before = pair.calls("statement")[0]
    eventually(lambda: pair.api.ok("GET", STATEMENT) and pair.calls("statement")[0] > before, 15)


@pytest.mark.full
def test_a_replica_of_another_cluster_is_never_read(primary):
    server, db = primary
    with machine() as other:
        other.execute(f"create database {db.info.dbname} owner {OWNER}")
        installer.install(other.url(db.info.dbname, OWNER))
        member_url(other.url(), "earnest_api")
        other.execute("select earnest.create_currency('PTS', 0), earnest.upsert_user('ann')", db.info.dbname)
        other.execute("select earnest.create_leaderboard('top', currency => 'PTS')", db.info.dbname)
        with machine(standby_of=other) as stranger:
            replica = stranger.url(db.info.dbname, "earnest_api_login")
            with serving(server.url(db.info.dbname), EARNEST_REPLICA_URL=replica) as api:
                other.execute("select pg_logical_emit_message(true, '', '')")
                time.sleep(0.2)
                assert api.ok("GET", "/v1/leaderboards/top")["items"]
                assert "is not a standby of this database" in api.process.log
