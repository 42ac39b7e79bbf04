"""The `earnest` command.

Its help loads none of the modules beside this one, and each command in those imports its libraries as it runs.
"""

import atexit
import gc
import os
import sys
from collections import UserDict
from functools import cache
from importlib import import_module
from inspect import cleandoc
from typing import Any

import click

_COMMANDS = {
    "api": ("services.api", "Serve the HTTP API at EARNEST_BIND."),
    "demo": ("services.demo", "Run a throw-away installation with a month of activity."),
    "encryption": ("encryption.encryption", "Manage the keys that encrypt stored secrets."),
    "import": ("importing.import_command", "Load samples, or move in a programme, from CSV or JSON Lines."),
    "keys": ("keys.keys", "Create, list and revoke API keys."),
    "migrate": ("database.migrate", "Install Earnest in the database, or upgrade it."),
    "operators": ("operators.operators", "Create, invite, list and disable the programme's operators."),
    "payouts": ("payouts.payouts", "Export manual payouts, and check Crypto Pay's."),
    "psql": ("database.psql", "Run psql on the database, passing it the arguments."),
    "reconcile": ("database.reconcile", "Check the ledger, and exit with 1 if anything is wrong."),
    "status": ("database.status", "Show versions, edited functions, queues and jobs."),
    "telegram": ("telegram.telegram", "Choose how the bot gets its updates."),
    "up": ("services.up", "Migrate, then run the API and a worker until Ctrl-C."),
    "webhooks": ("webhooks.webhooks", "Create, list and delete webhook endpoints."),
    "worker": ("services.worker", "Run steps and jobs, the bot, webhooks and payouts."),
}
"""Where each command is, and the first line of its help."""


@cache
def _load(place: str, summary: str) -> click.Command:
    module, _, name = place.partition(".")
    command: click.Command = getattr(import_module(f"{__name__}.{module}"), name)
    command.help = f"{summary}\n\n{cleandoc(command.help or '')}".strip()
    return command


class _LoadedOnUse(UserDict[str, Any]):
    def __getitem__(self, name: str) -> click.Command:
        return _load(*self.data[name])


class _Earnest(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        # Collecting every module's objects on the way out would be a fifth of a short command's time.
        atexit.register(gc.freeze)
        return super().main(*arguments, **options)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except Exception as error:
            from earnest.failures import explain

            if message := explain(error):
                raise click.ClickException(message) from None
            raise


@click.group(
    "earnest", cls=_Earnest, commands=_LoadedOnUse(_COMMANDS), context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="earnest", prog_name="earnest")
@click.pass_context
def main(ctx: click.Context) -> None:
    """A rewards ledger that lives in PostgreSQL.

    Commands use the database at EARNEST_DATABASE_URL. Without it, they use a private cluster under EARNEST_HOME.
    """
    import signal

    # These end before their garbage could matter, and looking for it as the driver loads is a tenth of their time.
    if ctx.invoked_subcommand in ("keys", "migrate", "psql", "reconcile", "status"):
        gc.disable()
    os.environ.setdefault("PGCONNECT_TIMEOUT", "10")
    # Python's default is to die on the spot, which would leave the private cluster running.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
