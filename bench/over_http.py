"""A grant over HTTP, against pgledger with no HTTP. Its floor is a bare handler that calls the same function."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bench.ledger import PEER, beside_floor, peer_transfer, pgledger
from bench.stage import CLIENTS, USERS, Result, Run, Stage, execute, pgbench
from earnest.errors import EarnestError

_WRK_SCRIPT = """
local count = 0
request = function()
    count = count + 1
    local headers = {{
        ["Authorization"] = "Bearer {key}", ["Content-Type"] = "application/json",
        ["Idempotency-Key"] = "{run}-" .. count
    }}
    return wrk.format("POST", "/v1/users/user-" .. math.random({users}) .. "/grants", headers,
        '{{"currency": "PTS", "amount": "1.25"}}')
end
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def serving(url: str, bare: bool, **more: str) -> Iterator[int]:
    port = free_port()
    bind = f"127.0.0.1:{port}"
    command = ["bench.bare_api", url, bind] if bare else ["earnest", "api"]
    settings = os.environ | {"EARNEST_DATABASE_URL": url, "EARNEST_BIND": bind} | more
    with listening(command, port, settings):
        yield port


@contextmanager
def listening(command: list[str], port: int, settings: dict[str, str]) -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-m", *command], env=settings) as server:
        try:
            while server.poll() is None:
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield
        finally:
            server.terminate()


def _wrk(port: int, key: object) -> Run:
    def run(seconds: float) -> float:
        with tempfile.NamedTemporaryFile("w") as script:
            script.write(_WRK_SCRIPT.format(key=key, run=uuid.uuid4().hex, users=USERS))
            script.flush()
            command = [
                "wrk",
                "-t1",
                f"-c{CLIENTS}",
                f"-d{round(seconds)}",
                "-s",
                script.name,
                f"http://127.0.0.1:{port}",
            ]
            output = subprocess.run(command, capture_output=True, text=True).stdout
        rate = re.search(r"Requests/sec: +([\d.]+)", output)
        if not rate or "Non-2xx" in output or "Socket errors" in output:
            raise EarnestError(f"Not every request succeeded:\n{output}")
        return float(rate[1])

    return run


def http(stage: Stage) -> Iterator[Result]:
    if not shutil.which("wrk"):
        raise EarnestError("This comparison needs the load generator wrk on PATH.")
    with (
        stage.earnest() as url,
        serving(url, bare=False) as ours,
        serving(url, bare=True) as bare,
        pgledger(stage) as theirs,
    ):
        key = execute(url, "select earnest.create_api_key('bench')")
        rates = stage.race(
            {
                "API": (url, _wrk(ours, key)),
                "floor": (url, _wrk(bare, key)),
                "pgledger": pgbench(theirs, peer_transfer("0")),
            }
        )
    yield from beside_floor("a grant over HTTP, key checked", rates, "API", PEER, 2.5)
