"""Too much, and too slowly: the API and the importer refuse it in bounded time and memory, and go on serving."""

import http.client
import resource
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest

from api import refusal, serving, value
from earnest_api.server import THREADS
from earnest_api.slow_clients import CONNECTIONS, SECONDS_FOR_HEADERS
from foreground import EARNEST, eventually

pytestmark = [pytest.mark.once, pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")]

MIB = 1 << 20
API_MEMORY, IMPORTER_MEMORY = 400 * MIB, 200 * MIB
QUICKLY = 5
GRANTS = "/v1/users/ann/grants"


@pytest.fixture(scope="module")
def database_url(server, template):
    with server.temporary_database(template) as name:
        server.execute("select earnest.create_currency('PTS', 0), earnest.upsert_user('ann')", name)
        yield server.url(name)


@pytest.fixture(scope="module")
def api(database_url):
    with serving(database_url) as api:
        yield api


def head(api, line, **headers):
    headers = {"Host": "x", "Authorization": f"Bearer {api.key}"} | headers
    return f"{line} HTTP/1.1\r\n{''.join(f'{k}: {v}{chr(13)}{chr(10)}' for k, v in headers.items())}\r\n".encode()


def answer_on(client):
    answer = http.client.HTTPResponse(client)
    answer.begin()
    return httpx.Response(answer.status, headers=answer.getheaders(), content=answer.read())


def grant(**members):
    members = {"currency": '"PTS"', "amount": "1"} | members
    return "{" + ",".join(f'"{name}":{text}' for name, text in members.items()) + "}"


def text(length):
    return f'"{"x" * length}"'


def array(item, count):
    return f"[{','.join([item] * count)}]"


SAMPLE = '{"user":"ann","kind":"k","occurred_at":"2026-01-01","value":%s}'
FAR_OVER = {
    "a batch": ("/v1/arrivals", lambda: array(SAMPLE % 1, 100_000), "10,000"),
    "a batch of nothings": ("/v1/grants", lambda: array("0", 4_000_000), "10,000"),
    "a batch's depth": ("/v1/arrivals", lambda: "[" * 4_000_000 + "]" * 4_000_000, "nested"),
    "a batch's numbers": ("/v1/arrivals", lambda: array(SAMPLE % "1e130000", 10_000), "8 MiB"),
    "numbers for a name": ("/v1/arrivals", lambda: f'[{{"user":{array("9e131071", 9000)}}}]', "8 MiB"),
    "a name": (GRANTS, lambda: grant(reason=text(8_000_000)), "255"),
    "a memo": (GRANTS, lambda: grant(memo=text(8_000_000)), "1,000"),
    "an amount's digits": (GRANTS, lambda: grant(amount="9" * 100_000), "38"),
    "an amount's exponent": (GRANTS, lambda: grant(amount="1e130000"), "38"),
    "metadata": (GRANTS, lambda: grant(metadata=f'{{"a":{array("{}", 2_500_000)}}}'), "8 KiB"),
    "metadata's numbers": (GRANTS, lambda: grant(metadata=f'{{"a":{array("0e-16000", 900_000)}}}'), "8 MiB"),
    "metadata's depth": (GRANTS, lambda: grant(metadata='{"a":' * 500 + "1" + "}" * 500), "16"),
    "a message": ("/v1/users/ann/messages", lambda: f'{{"html":true,"body":"{"<b>" * 2_000_000}"}}', "4,096"),
}


def test_input_far_past_each_limit_is_refused_quickly_under_a_memory_cap(database_url, scale, report):
    with serving(database_url) as api:
        [serving_process] = Path(f"/proc/{api.process.pid}/task/{api.process.pid}/children").read_text().split()
        resource.prlimit(int(serving_process), resource.RLIMIT_DATA, (API_MEMORY, API_MEMORY))
        seconds, wrong = {}, {}
        for case, (path, make, limit) in list(FAR_OVER.items())[:: scale(4, 1)]:
            response = api.post(path, content=make(), headers={"Idempotency-Key": case})
            seconds[case] = response.elapsed.total_seconds()
            if refusal(response)[0] != 422 or limit not in response.json()["detail"] or seconds[case] > QUICKLY:
                wrong[case] = seconds[case], response.text[:300]
        assert wrong == {}

        endless = {
            "body": (head(api, "POST /v1/arrivals", **{"Transfer-Encoding": "chunked"}) + b"ffffffff\r\n", b" ", 413),
            "URL": (b"GET /", b"x", 422),
            "header": (b"GET / HTTP/1.1\r\nHost: ", b"x", 422),
            "headers": (b"GET / HTTP/1.1\r\n", b"a: b\r\n", 422),
            "chunk's size": (head(api, "POST /v1/arrivals", **{"Transfer-Encoding": "chunked"}), b"0", 400),
        }
        for case, (start, more, status) in endless.items():
            began = time.monotonic()
            with api.connect() as client:
                with pytest.raises(ConnectionError):  # noqa: PT012
                    client.sendall(start)
                    while time.monotonic() < began + QUICKLY:
                        client.sendall(more * 65_536)
                assert refusal(answer_on(client))[0] == status, case
            seconds[f"an endless {case}"] = time.monotonic() - began

        assert refusal(api.get("/v1/users?page_size=2000000000")) == (422, "limit_exceeded")
        assert api.process.log == ""
    slowest = max(seconds, key=seconds.get)
    report(f"Limits: {len(seconds)} refusals within 400 MiB, the slowest ({slowest}) in {seconds[slowest]:.1f} s")


@pytest.mark.parametrize(
    ("start", "more"),
    [
        pytest.param(b"user,kind,occurred_at\nann,steps,", b"x", id="a row"),
        pytest.param(b"", b"a,", id="a header", marks=pytest.mark.full),
        pytest.param(b'user,kind,occurred_at\nann,steps,"', b"x\n", id="a quote", marks=pytest.mark.full),
        pytest.param(b'{"user": ', b"[", id="a line of JSON", marks=pytest.mark.full),
    ],
)
def test_the_importer_refuses_what_never_ends_under_a_memory_cap(database_url, monkeypatch, start, more):
    monkeypatch.setenv("EARNEST_DATABASE_URL", database_url)
    with subprocess.Popen([*EARNEST, "import", "-"], stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as run:
        resource.prlimit(run.pid, resource.RLIMIT_DATA, (IMPORTER_MEMORY, IMPORTER_MEMORY))
        with pytest.raises(BrokenPipeError):  # noqa: PT012
            run.stdin.write(start)
            for _ in range(8):
                run.stdin.write(more * MIB)
        assert "1,000,000 characters" in run.stderr.read().decode()
    assert run.returncode == 1


def slow_starts(api):
    post = head(api, "PUT /v1/users/cut-short", **{"Content-Length": 100})
    return {
        "idle": b"",
        "slow headers": b"GET /healthz HTTP/1.1\r\nHo",
        "slow body": post + b"{",
        "slow chunks": head(api, "POST /v1/arrivals", **{"Transfer-Encoding": "chunked"}) + b"5\r\n[",
        "slow body without a key": post.replace(b"Bearer", b"Nobody"),
        "slow second request": head(api, "GET /healthz") + b"GET /hea",
        "never closes": head(api, "GET /healthz", Connection="close"),
        "reads nothing": head(api, "GET /openapi.json") * 2,
    }


def crowd(clients, api, start, count):
    for _ in range(count):
        client = clients.enter_context(socket.socket())
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
        client.settimeout(10)
        client.connect(("127.0.0.1", api.base_url.port))
        client.sendall(start)
    return client


def seconds_to_be_served(api):
    began = time.monotonic()
    with api.connect() as client:
        client.sendall(head(api, "GET /v1/users/ann/balances"))
        assert answer_on(client).status_code == 200
    return time.monotonic() - began


def test_slow_clients_of_every_kind_at_once_delay_nobody_else(api, scale, report):
    with ExitStack() as clients:
        for start in slow_starts(api).values():
            crowd(clients, api, start, scale(2, 6) * THREADS)
        slowest = max(seconds_to_be_served(api) for _ in range(20))
    assert slowest < 3
    report(f"Slow clients: beside {6 * THREADS * len(slow_starts(api))}, the slowest request took {slowest:.2f} s")


def test_readers_that_stall_on_a_csv_delay_nobody_else_and_still_get_all_of_it(api, db):
    # More than the kernel's buffers take, so that the API has to wait for the reader.
    db.execute("""
        select tests.pay_out_by('manual', 'CASH');
        select tests.cash_out(lpad(n::text, 240, U&'\\+01F600'), 101, 'CASH') from generate_series(1, 200) n;
        select earnest.create_payout_batch('CASH', 200);
    """)
    path = "/v1/payout-batches/1/lines.csv"
    with ExitStack() as clients:
        stalled = [crowd(clients, api, head(api, f"GET {path}"), 1) for _ in range(THREADS + 1)]
        assert all(client.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 200" for client in stalled)
        assert seconds_to_be_served(api) < 3
        assert len(answer_on(stalled[0]).text.splitlines()) == 201


def test_a_body_that_breaks_off_is_not_taken_for_the_whole(api, db):
    with api.connect() as client:
        client.sendall(slow_starts(api)["slow body"] + b"}")
        client.shutdown(socket.SHUT_WR)
        assert refusal(answer_on(client)) == (400, "malformed_request")
    assert value(db, "select count(*) from earnest.users where user_ref = 'cut-short'") == 0


@pytest.mark.full
@pytest.mark.parametrize("kind", ["idle", "slow headers", "slow body"])
def test_slow_clients_that_take_every_connection_make_way(api, kind):
    with ExitStack() as clients:
        crowd(clients, api, slow_starts(api)[kind], CONNECTIONS + 100)
        assert seconds_to_be_served(api) < 6


@pytest.mark.full
def test_headers_that_trickle_are_cut_off_on_time(api):
    def is_cut():
        with suppress(ConnectionError):
            client.sendall(b"x")
            return False
        return True

    with api.connect() as client:
        began = time.monotonic()
        client.sendall(slow_starts(api)["slow headers"])
        eventually(is_cut, SECONDS_FOR_HEADERS + 5)
    assert time.monotonic() - began > SECONDS_FOR_HEADERS
