"""`earnest demo`: a throw-away installation with a month of activity, and an admin who can sign in to it."""

import atexit
import os
import secrets
import shutil
import signal
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import NoReturn

import click

from earnest import installer, operators, settings, up
from earnest.address import Address
from earnest.database import connect
from earnest.pool import Database
from earnest.sources import Sources


def run() -> NoReturn:
    # No setting may lead it to a real database, bot or provider.
    for name in [name for name in os.environ if name.startswith("EARNEST_") and name != "EARNEST_BIND"]:
        del os.environ[name]
    address = settings.bind()
    address.require_free()
    # A signal that is not handled would skip the cleaning up. SIGHUP is a terminal that is closed.
    up.exit_on(signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    os.environ["EARNEST_HOME"] = home = tempfile.mkdtemp(prefix="earnest-demo-")
    # Before the cluster registers its own stop, and so run after it.
    atexit.register(shutil.rmtree, home, ignore_errors=True)

    url = settings.database_url()
    click.echo("Living through a month of activity", err=True)
    with connect(url, "demo") as conn:
        conn.execute("set synchronous_commit = off")
        for script in ("clock", "month"):
            conn.execute(Sources().read(f"demo/{script}.sql").text.encode())
    installer.install(url)
    up.serve(address, _Greeter(url, address.from_this_machine()))


class _Greeter:
    """Stands in for an authenticator app, by printing each code as it comes."""

    def __init__(self, url: str, address: Address) -> None:
        self._address, self._password, self._code = address, secrets.token_urlsafe(12), ""
        with closing(Database(url, "demo", 2)) as database:
            invitation = database.answer(b"select invitation from earnest.invite_operator('demo', 'admin')")
            enrollment = operators.accept_invitation(database, invitation)
            self._secret = enrollment.totp_secret
            operators.enroll(database, enrollment.enrollment, self._password, self._code_in(seconds=0))
            self._key = database.answer(b"select earnest.create_api_key('demo', '{admin}')")
        self._used = self._code_in(seconds=0)

    def _code_in(self, seconds: int) -> str:
        return operators.code_at(self._secret, datetime.now(UTC) + timedelta(seconds=seconds))

    def __call__(self) -> None:
        if not self._code:
            click.echo(
                f"\nThe demo is running. Ctrl-C stops it, and deletes it.\n\n  API key   {self._key}\n\n"
                f"  Console   http://{self._address}/console\n  Name      demo\n  Password  {self._password}"
            )
        # Enrolling used up a code. The next is already accepted.
        code = self._code_in(seconds=30 if self._code_in(seconds=0) == self._used else 0)
        if code != self._code:
            self._code = code
            click.echo(f"\r  Code      {code} " if sys.stdout.isatty() else f"  Code      {code}\n", nl=False)
