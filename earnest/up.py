"""`earnest up`: migrates, then runs `earnest api` and `earnest worker` until it is told to stop."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from http.client import HTTPConnection, HTTPException
from typing import NoReturn

import click

from earnest import installer, settings
from earnest.address import Address
from earnest.database import connect
from earnest.errors import EarnestError
from earnest.welcome import welcome

_Services = dict[str, subprocess.Popen[bytes]]

_SECONDS_TO_START = 60
_SECONDS_TO_STOP = 40


def run() -> NoReturn:
    address = settings.bind()
    address.require_free()
    url = settings.database_url(install=False)
    for line in installer.install(url):
        click.echo(line, err=True)
    # A key is shown once, so it is made only when nothing can stop it from being shown.
    serve(address, cache(lambda: click.echo(welcome(address.from_this_machine(), _first_key(url)))))


def serve(address: Address, greet: Callable[[], None]) -> NoReturn:
    """`greet` is called once the API answers, and then every second."""
    # SIGINT is named too, because a shell starts a background command with it ignored.
    exit_on(signal.SIGINT, signal.SIGTERM)
    with _services("api", "worker") as services:
        _wait_until_healthy(address.from_this_machine(), services)
        while True:
            greet()
            time.sleep(1)
            _require_running(services)
            if cluster := settings.private_cluster():
                cluster.start()


def exit_on(*numbers: signal.Signals) -> None:
    for number in numbers:
        signal.signal(number, lambda *_: sys.exit(0))


@contextmanager
def _services(*commands: str) -> Iterator[_Services]:
    # The services have a process group of their own, so Ctrl-C reaches each once, through us. Its leader ends the
    # group when its input closes, which the kernel sees to even after `kill -9`.
    with subprocess.Popen(["/bin/sh", "-c", "read _; kill -TERM 0"], stdin=subprocess.PIPE, process_group=0) as leader:
        services: _Services = {}
        try:
            for command in commands:
                services[command] = subprocess.Popen(
                    # -P: a directory named earnest in the working directory must not be taken for the package.
                    [sys.executable, "-P", "-m", "earnest", command],
                    stdin=subprocess.DEVNULL,
                    stdout=sys.stderr,
                    process_group=leader.pid,
                )
            yield services
        finally:
            _stop(services, leader.pid)


def _stop(services: _Services, group: int) -> None:
    """Lets the services finish their work. A second signal, or the deadline, ends them where they stand."""
    try:
        for service in services.values():
            service.terminate()
        # The terminal may be gone.
        with suppress(OSError):
            click.echo("Stopping", err=True)
        deadline = time.monotonic() + _SECONDS_TO_STOP
        with suppress(subprocess.TimeoutExpired):
            for service in services.values():
                service.wait(deadline - time.monotonic())
    finally:
        os.killpg(group, signal.SIGKILL)
        for service in services.values():
            service.wait()


def _require_running(services: _Services) -> None:
    for command, service in services.items():
        if (status := service.poll()) is not None:
            how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            raise EarnestError(f"`earnest {command}` {how}, so Earnest has stopped.")


def _wait_until_healthy(address: Address, services: _Services) -> None:
    deadline = time.monotonic() + _SECONDS_TO_START
    while not _is_healthy(address):
        _require_running(services)
        if time.monotonic() > deadline:
            raise EarnestError(f"The API did not answer at http://{address}/healthz in {_SECONDS_TO_START} seconds.")
        time.sleep(0.05)


def _is_healthy(address: Address) -> bool:
    with suppress(OSError, HTTPException), closing(HTTPConnection(address.host, address.port, timeout=5)) as http:
        http.request("GET", "/healthz")
        return http.getresponse().status == 200
    return False


def _first_key(url: str) -> str | None:
    """None if there has ever been a key: revoking the last one must not hand out a new admin key."""
    with connect(url, "up") as conn:
        row = conn.execute(
            "select earnest.create_api_key('first', '{admin}') where not exists (select from earnest.api_keys)"
        ).fetchone()
    return row[0] if row else None
