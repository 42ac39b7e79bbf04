"""Installs that race, are killed, and run under load, from an earlier release's own code to today's."""

import random
import re
import shutil
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from threading import Event

import aged
import psycopg
import pytest

from api import Process, member_url, serving, unique, value
from carriers import subscribe
from earnest.installer import install
from earnest.keyring import new_key
from earnest.sources import DIRECTORY, Sources
from fake_receiver import Receiver
from foreground import eventually
from installation import problems, stop_clock
from releases import LATEST, OLDEST, RELEASES, Release
from servers import OWNER

pytestmark = pytest.mark.once

STALL = """
    create sequence public.statements;
    grant all on public.statements to public;
    create function public.stall() returns event_trigger language plpgsql as $$
    begin
        perform pg_sleep(120) where nextval('public.statements') = current_setting('stall.at', true)::bigint;
    end;
    $$;
    create event trigger stall on ddl_command_end execute function public.stall();
"""
SESSIONS = "select count(*) from pg_stat_activity where datname = current_database() and application_name = %s"


@pytest.fixture(scope="module", params=RELEASES)
def old(request, tmp_path_factory):
    return Release.unpacked(request.param, tmp_path_factory.mktemp("old"))


@pytest.fixture(scope="module")
def old_installation(server, old):
    with server.temporary_database() as name:
        with Process(server.url(name, OWNER), "migrate", **old.env) as process:
            assert process.wait() == 0
            assert re.findall(r"migration (\d+)", process.log)[-1] == {OLDEST: "0009", LATEST: "0013"}[old.commit]
        yield name


@pytest.fixture
def database_url(server, old_installation):
    with server.temporary_database(old_installation) as name:
        yield server.url(name)


def as_owner(db):
    return psycopg.conninfo.make_conninfo(db.info.dsn, user=OWNER)


def kill_an_installer(db, at):
    """With `kill -9`, after so many of its statements that define something."""
    db.execute("alter sequence public.statements restart")
    stalled = f"{SESSIONS} and wait_event = 'PgSleep' and query !~ 'advisory'"
    with Process(as_owner(db), "migrate", PGOPTIONS=f"-c stall.at={at}") as process:
        eventually(lambda: value(db, stalled, "earnest migrate") or process.poll() is not None)
        assert process.poll() is None
        process.kill()
    eventually(lambda: not value(db, SESSIONS, "earnest migrate"), 10)


def race_two_installers(db):
    with ThreadPoolExecutor() as threads:
        reports = [threads.submit(install, as_owner(db)) for _ in range(2)]
    assert sorted(report.result()[-1].split(" is ")[1] for report in reports) == ["installed", "up to date"]


def test_every_figure_of_an_old_database_survives_killed_and_racing_installers(db, old, seed, scale, report):
    later = old.commit != OLDEST
    now = aged.live(db, seed, days=scale(3, 30), users=scale(6, 150), actions=scale(60, 450), later_domains=later)
    queries = aged.readings(db, later_domains=later)
    before = aged.figures(db, queries)
    filled = ["statement", "streaks", "earnest.referral_rewards", "earnest.box_openings"]
    if later:
        filled += ["user_withdrawals", "earnest.operators", "earnest.corrections", "ranks", "report"]
        filled += ["earnest.daily_money", "earnest.daily_users", "earnest_private.leaderboard_prizes"]
    assert [name for name in filled if not before[name]] == []
    objects = "select array(select oid::text || xmin from pg_proc union select oid::text from pg_class order by 1)"
    db.execute(STALL)
    old_objects = value(db, objects)

    # From the oldest release, the migrations are the first 130 or so, and the functions the next 1,000.
    chance = random.Random(seed)
    for last in scale([130], [130, 1000] * 3):
        kill_an_installer(db, chance.randint(last // 5, last))
        assert value(db, objects) == old_objects
    db.execute("drop event trigger stall")
    race_two_installers(db)

    stop_clock(db, now)
    after = aged.figures(db, queries)
    assert {name: rows for name, rows in after.items() if rows != before[name]} == {}
    db.execute("call earnest.work()")
    assert problems(db) == []
    report(f"upgrade from {old.commit}: {sum(map(len, before.values())):,} rows of {len(before)} readings are equal")


class Load:
    """Clients that send a request again only if it is answered 503. Any other failure fails the trial."""

    def __init__(self, db, seed):
        self.db, self.chance = db, random.Random(seed)
        self.answers, self.statuses, self.longest = [], Counter(), 0
        self.owed = Counter(dict.fromkeys([f"client-{n}" for n in range(6)], 10**6))
        db.execute(aged.SET_UP)
        for user, amount in self.owed.items():
            db.execute("select earnest.upsert_user(%s)", [user])
            db.execute("select earnest.grant_reward(%s, 'PTS', %s, %s)", [user, amount, user])

    def _requests(self, chance):
        """The path, the body, and what it does to balances."""
        (user, other), walker = chance.sample(sorted(self.owed), 2), unique()
        money = {"currency": "PTS", "amount": str(amount := chance.randint(1, 9))}
        sample = {"user": walker, "kind": "steps", "occurred_at": datetime.now(UTC).isoformat()}
        return [
            (f"users/{user}/grants", money, {user: amount}),
            (f"users/{user}/spends", money, {user: -amount}),
            (f"users/{user}/transfers", money | {"to_user": other}, {user: -amount, other: amount}),
            (f"users/{user}/tasks/visit/claims", {}, {user: 2}),
            ("arrivals", [sample], {walker: 10}),
            (f"users/{user}/{chance.choice(['balances', 'statement', 'tasks'])}", None, {}),
        ]

    def _client(self, api, chance, done):
        while not done.wait(0.02):
            (path, body, change), key, started = chance.choice(self._requests(chance)), unique(), time.monotonic()
            while True:
                response = api.call("GET" if body is None else "POST", f"/v1/{path}", body, once=key)
                self.statuses[response.status_code] += 1
                if response.status_code != 503 or time.monotonic() > started + 60:
                    break
                time.sleep(0.1)
            assert response.status_code == 200, (path, response.text)
            self.longest = max(self.longest, time.monotonic() - started)
            self.answers.append((path, body, key, change, response.json()))

    @contextmanager
    def on(self, api):
        done = Event()
        with ThreadPoolExecutor(6) as threads:
            self.clients = [
                threads.submit(self._client, api, random.Random(self.chance.random()), done) for _ in range(6)
            ]
            try:
                self.go_on()
                yield
                self.go_on()
            finally:
                done.set()
        for client in self.clients:
            client.result()

    def go_on(self, requests=30):
        enough = len(self.answers) + requests
        eventually(lambda: [client.result() for client in self.clients if client.done()] or len(self.answers) > enough)

    def check(self, api, receiver):
        owed = self.owed.copy()
        for *_, change, _ in self.answers:
            owed.update(change)
        eventually(lambda: not value(self.db, "select due from earnest.queues where queue = 'arrivals'"))
        held = "select u.user_ref, earnest.balance(u.user_ref, 'PTS') from earnest.users u"
        assert dict(self.db.execute(held)) == owed
        assert problems(self.db) == []

        for path, body, key, _, answer in self.answers[:30]:
            if path.endswith(("grants", "spends", "transfers")):
                assert api.ok("POST", f"/v1/{path}", body, once=key) == answer | {"replayed": True}

        posted = {str(id) for (id,) in self.db.execute("select id from earnest.transactions where amount < 1000")}
        eventually(lambda: {body["data"]["id"] for body in receiver.bodies} == posted)

    def __str__(self):
        return f"{len(self.answers):,} requests, {self.statuses[503]} answers of 503, longest {self.longest:.1f} s"


@pytest.fixture
def load(db, seed):
    return Load(db, seed)


@pytest.fixture
def receiver(db, load, monkeypatch):
    monkeypatch.setenv("EARNEST_ENCRYPTION_KEYS", new_key())
    monkeypatch.setenv("EARNEST_ALLOW_PRIVATE_WEBHOOKS", "true")
    with Receiver() as receiver:
        subscribe(db, "shop", receiver.url)
        db.execute("select earnest.update_webhook('shop', event_types => '{transaction.posted}')")
        yield receiver


@contextmanager
def running(url, **env):
    with Process(member_url(url, "earnest_worker"), "worker", **env) as worker, serving(url, **env) as api:
        with psycopg.connect(url, autocommit=True) as conn:
            eventually(lambda: value(conn, f"{SESSIONS} and query ~ 'run_step'", "earnest worker"))
        yield api
        assert worker.poll() is None


@pytest.mark.parametrize("old", [pytest.param(OLDEST, marks=pytest.mark.full), LATEST], indirect=True)
def test_an_upgrade_under_the_old_api_and_worker_loses_no_request(
    db, database_url, old, load, receiver, seed, scale, report
):
    with running(database_url, **old.env) as api, load.on(api):
        db.execute(STALL)
        for at in random.Random(seed).sample(range(20, 1000), scale(0, 3)):
            kill_an_installer(db, at)
            load.go_on()
        db.execute("drop event trigger stall")
        race_two_installers(db)
        load.go_on(scale(30, 500))
    with running(database_url) as api:
        with load.on(api):
            pass
        load.check(api, receiver)
    report(f"upgrade from {old.commit} under load: {load}")


def changed(directory, chance):
    """Today's SQL with every file changed, and a fifth of the functions under a signature that takes a drop."""
    shutil.copytree(DIRECTORY, directory)
    for file in sorted((directory / "functions").rglob("*.sql")):
        text = re.sub(r"(?m)^returns ", lambda _: chance.choice(["returns "] * 4 + ["RETURNS "]), file.read_text())
        file.write_text(f"{text}-- {directory.name}\n")
    return Sources(directory)


@pytest.mark.full
@pytest.mark.parametrize("old", [LATEST], indirect=True)
def test_replacing_and_dropping_functions_under_load_loses_no_request(
    db, database_url, load, receiver, seed, tmp_path, report
):
    install(as_owner(db))
    chance = random.Random(seed)
    with running(database_url) as api:
        with load.on(api):
            for turn in range(4):
                done = install(as_owner(db), changed(tmp_path / str(turn), chance))
                assert any(line.startswith("Dropped the old routine") for line in done)
                load.go_on()
        load.check(api, receiver)
    report(f"4 reinstalls under load: {load}")
