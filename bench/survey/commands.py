"""Every command, as a process of its own."""

import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import partial
from http.client import HTTPConnection, HTTPException
from typing import IO

import click

from bench.over_http import free_port
from bench.survey import outside
from bench.survey.case import Case
from bench.survey.installation import Installation, Values
from bench.survey.routes import PASSWORD
from bench.survey.work import Timing, Work, timed
from earnest import operators
from earnest.errors import EarnestError
from earnest.keyring import new_key


def listed(group: click.Group) -> Iterator[str]:
    for name, command in group.commands.items():
        yield from (f"{name} {below}" for below in listed(command)) if isinstance(command, click.Group) else [name]


def runs(name: str) -> Iterator[Work]:
    if name in _CASES:
        arguments, case, run = _CASES[name]
        yield Work("command", name, case, partial(run, f"{name} {arguments}"), writes=True)


def _start(
    line: str, site: Installation, values: Values, settings: dict[str, str], output: IO[str] | int = subprocess.PIPE
) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-m", "earnest", *shlex.split(line.format_map(values))],
        env=os.environ | {"EARNEST_DATABASE_URL": site.url} | settings,
        text=True,
        # With no terminal, a password is read from standard input.
        start_new_session=True,
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
    )


def _finish(process: subprocess.Popen[str], typed: str = "") -> None:
    output = process.communicate(typed)
    if process.returncode:
        raise EarnestError(f"it exited with {process.returncode}: {''.join(output)}")


def _to_its_end(line: str, site: Installation, values: Values, **settings: str) -> Timing:
    return Timing(timed(lambda: _finish(_start(line, site, values, settings), values.get("input", "")))[0])


def _until_ready(line: str, site: Installation, values: Values) -> Timing:
    port, began = free_port(), time.perf_counter()
    with (
        tempfile.TemporaryFile("w+") as log,
        _start(line, site, values, {"EARNEST_BIND": f"127.0.0.1:{port}"}, log) as process,
    ):
        try:
            while process.poll() is None:
                with suppress(OSError, HTTPException), closing(HTTPConnection("127.0.0.1", port)) as http:
                    http.request("GET", "/healthz")
                    if http.getresponse().status == 200:
                        return Timing(time.perf_counter() - began)
                time.sleep(0.01)
        finally:
            process.send_signal(signal.SIGTERM)
        log.seek(0)
        raise EarnestError(f"it exited with {process.returncode}: {log.read()}")


def _with_a_code(line: str, site: Installation, values: Values) -> Timing:
    began = time.perf_counter()
    process = _start(line, site, values, {})
    assert process.stdin
    assert process.stdout
    print(PASSWORD, PASSWORD, sep="\n", file=process.stdin, flush=True)
    secret = re.search(r"secret=(\w+)", process.stdout.readline())
    _finish(process, operators.code_at(secret[1], datetime.now(UTC)) + "\n" if secret else "")
    return Timing(time.perf_counter() - began)


def _to_a_new_key(line: str, site: Installation, values: Values) -> Timing:
    """And back, untimed, since the API has only the old one."""
    old, new = os.environ["EARNEST_ENCRYPTION_KEYS"], new_key()
    timing = _to_its_end(line, site, values, EARNEST_ENCRYPTION_KEYS=f"{new},{old}")
    _to_its_end(line, site, values, EARNEST_ENCRYPTION_KEYS=f"{old},{new}")
    return timing


def _case(
    arguments: str = "", arrange: str = "", tidy: str = "", reads: str = "", run: Callable[..., Timing] = _to_its_end
) -> tuple[str, Case, Callable[..., Timing]]:
    """The arguments may name the case's columns, and a column `input` is standard input."""
    return arguments, Case(arrange, tidy, reads), run


_KEY = "select :key as key, :fake as fake"
_WITH_BOT = partial(_to_its_end, EARNEST_TELEGRAM_TOKEN=outside.BOT_TOKEN)
_CASES = {
    **dict.fromkeys(("up", "api", "demo"), _case(run=_until_ready)),
    **dict.fromkeys(
        ("migrate", "status", "keys list", "webhooks list", "operators list", "encryption new-key"), _case()
    ),
    "worker": _case("--once", "select clear_outbox(); call work(); select"),
    "psql": _case("-X -c 'select 1'"),
    "reconcile": _case(reads="ledger_entries"),
    "import": _case(
        "- --format jsonl",
        "select string_agg(sample(drawn_user(:turn + i), :key || '-' || i)::text, chr(10)) as input"
        " from generate_series(1, 100) i",
    ),
    "keys create": _case("{key}", _KEY),
    "keys revoke": _case("{key}", f"{_KEY} from create_api_key(:key)"),
    "operators create": _case("{key}", f"update operators set role = 'viewer'; {_KEY}", run=_with_a_code),
    "operators invite": _case("{key} --role viewer", _KEY),
    "operators disable": _case("{key}", f"{_KEY} from invite_operator(:key, 'viewer')"),
    "webhooks create": _case("{key} {fake}", _KEY, "select delete_webhook(:key)"),
    "webhooks rotate": _case("shop"),
    "webhooks delete": _case("{key}", f"{_KEY} from create_webhook(:key, :fake, '\\x00')"),
    "telegram set-webhook": _case("https://127.0.0.1", run=_WITH_BOT),
    "telegram delete-webhook": _case(run=_WITH_BOT),
    "payouts export": _case("{batch}", "select batched(:user, :key) as batch", "select pay_by_hand()"),
    "payouts check": _case(run=partial(_to_its_end, EARNEST_CRYPTO_PAY_TOKEN="1:survey")),
    "encryption rotate": _case(
        arrange="update operators set totp_encrypted = null where totp_encrypted = '\\x00'; select",
        reads="arrival_reactions",
        run=_to_a_new_key,
    ),
}
