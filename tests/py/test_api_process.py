"""How the API starts, stops, and outlives its database."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from api import Process, member_url, refusal, serving, value
from foreground import eventually, free_port

pytestmark = pytest.mark.waits

GRANT = {"currency": "PTS", "amount": "10"}


@pytest.fixture(scope="module", autouse=True)
def with_a_silent_client(server, template):
    """gunicorn sets such a connection aside after five seconds, which pass while the other tests run."""
    with server.temporary_database(template) as name, serving(server.url(name)) as api, api.connect():
        yield api, server.url(name), time.monotonic() + 5.2


def test_the_api_answers_503_while_the_database_is_away_and_recovers(own_server, own_database_url):
    with serving(own_database_url) as api:
        api.ok("POST", "/v1/currencies", {"code": "PTS", "decimals": 0})
        api.ok("PUT", "/v1/users/ann")
        own_server.kill()
        with ThreadPoolExecutor() as threads:
            health = threads.submit(api.get, "/healthz")
            away = [api.call("POST", "/v1/users/ann/grants", GRANT, once="first"), health.result()]
        for response in away:
            assert (refusal(response), response.headers["Retry-After"]) == ((503, "database_unavailable"), "1")

        own_server.start()
        eventually(lambda: api.get("/healthz").is_success, 10)
        assert api.ok("POST", "/v1/users/ann/grants", GRANT, once="first")["balance"] == "10"

        own_server.stop()
        own_server.start()
        assert api.ok("POST", "/v1/users/ann/grants", GRANT, once="first")["replayed"]
        assert api.key not in api.process.log


def test_a_write_gets_503_from_a_server_that_is_read_only_until_it_is_not(database_url, db):
    member_url(database_url, "earnest_api")
    for_the_api = f"alter role earnest_api_login in database {db.info.dbname}"
    db.execute(f"{for_the_api} set default_transaction_read_only = on")
    with serving(database_url) as api:
        assert refusal(api.put("/v1/users/ann")) == (503, "database_unavailable")
        db.execute(f"{for_the_api} reset default_transaction_read_only")
        assert eventually(lambda: api.put("/v1/users/ann").is_success, 5)


def test_a_request_is_one_statement_and_leaves_no_key_in_any_log(server, database_url, db):
    db.execute(f"select earnest.create_currency('PTS', 0); alter database {db.info.dbname} set log_statement = 'all'")
    with serving(database_url) as api:
        start = server.log.stat().st_size
        api.ok("PUT", "/v1/users/ann", once="first")
        api.ok("POST", "/v1/users/ann/grants", GRANT, once="second")
        api.ok("GET", "/v1/users/ann/statement")
        statements = re.findall(r"LOG:  (?:statement|execute \S+): (.*)", server.log.read_bytes()[start:].decode())
        # The pool may open another connection meanwhile, whose first statement starts on a new line.
        assert ["authorize" in statement for statement in statements if statement] == [True] * 3

        api.call("POST", "/v1/users/ann/grants", content="{", once="third")
        api.call("GET", "/v1/users", key=f"{api.key}0")
        with api.connect() as client:
            client.sendall(f"GET /v1/users HTTP/1.1\r\nHost: x\r\nAuthorization Bearer {api.key}\r\n\r\n".encode())
            assert b"400 Bad Request" in client.recv(1000)
        assert api.key not in api.process.log + server.log.read_text(errors="replace")


def test_what_needs_a_bot_or_an_encryption_key_is_refused_by_name_without_one(with_a_silent_client):
    api, _, _ = with_a_silent_client
    for setting, response in (
        ("TELEGRAM_TOKEN", api.get("/v1/me", headers={"Authorization": "tma hash=0"})),
        ("TELEGRAM_TOKEN", api.post("/v1/telegram/webhook", json={"update_id": 1})),
        ("TELEGRAM_TOKEN", api.post("/v1/telegram/updates", json={"update_id": 1})),
        ("ENCRYPTION_KEYS", api.post("/v1/webhooks", json={"webhook": "shop", "url": str(api.base_url)})),
    ):
        assert (refusal(response), setting in response.json()["detail"]) == ((409, "not_configured"), True)


def test_a_bug_is_a_500_that_tells_only_the_log_its_cause(database_url, db):
    with serving(database_url) as api:
        db.execute("alter table earnest_private.users rename to gone")
        response = api.put("/v1/users/ann")
        assert refusal(response) == (500, "internal_error")
        assert ("does not exist" in response.text, "does not exist" in api.process.log) == (False, True)
        assert api.key not in api.process.log


@pytest.mark.parametrize(
    ("command", "change", "advice"),
    [
        ("api", "update earnest_private.installation set version = '99.0.0rc1'", "Upgrade Earnest"),
        ("api", "drop schema earnest, earnest_private cascade", "not installed"),
        ("worker", "update earnest_private.installation set checksum = 'other'", "earnest migrate"),
    ],
    ids=["newer", "none", "other functions"],
)
def test_neither_service_starts_on_a_version_that_does_not_fit(database_url, db, command, change, advice):
    db.execute(change)
    url = member_url(database_url, f"earnest_{command}")
    with Process(url, command, EARNEST_BIND=f"127.0.0.1:{free_port()}") as process:
        assert process.wait(20) == 1
        assert advice in process.log
        assert "Traceback" not in process.log


def test_sigterm_finishes_the_request_at_hand_and_waits_for_no_idle_connection(with_a_silent_client):
    api, url, set_aside_at = with_a_silent_client
    time.sleep(max(0, set_aside_at - time.monotonic()))
    with api.connect() as kept_alive, ThreadPoolExecutor() as threads:
        kept_alive.sendall(b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")
        assert b"keep-alive" in kept_alive.recv(1000)
        with psycopg.connect(url) as holder:
            holder.execute("lock table earnest_private.users")
            request = threads.submit(api.ok, "PUT", "/v1/users/ann")
            eventually(lambda: value(holder, "select count(*) from pg_locks where not granted"))
            api.process.terminate()
            time.sleep(0.3)
        assert request.result()["user_ref"] == "ann"
        assert api.process.wait(8) == 0


def test_requests_that_wait_for_an_import_leave_threads_for_everyone_else(database_url, db, connect):
    db.execute(
        "select earnest.create_currency('PTS', 0), earnest.create_task('hi', 'PTS', 1), earnest.upsert_user('old')"
    )
    sample = [{"user": "new", "kind": "steps", "occurred_at": "2026-01-01"}]
    with serving(database_url) as api, connect(autocommit=False) as importing, ThreadPoolExecutor(12) as threads:
        importing.execute("select earnest.upsert_user('new')")
        arrivals = [threads.submit(api.call, "POST", "/v1/arrivals", sample) for _ in range(12)]
        eventually(lambda: sum(arrival.done() for arrival in arrivals) >= 8, 7)
        assert api.ok("POST", "/v1/users/old/tasks/hi/claims", once="k")["amount"] == "1"
        importing.commit()
        assert sorted(arrival.result().status_code for arrival in arrivals) == [200] * 4 + [503] * 8
