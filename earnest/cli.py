"""The `earnest` command. Each subcommand imports what it needs when it runs, which keeps `--help` quick."""

import atexit
import gc
import json
import os
import signal
import sys
from typing import Any

import click

from earnest.importer.command import import_command
from earnest.operator_commands import operators
from earnest.terminal import print_table, query


class _Earnest(click.Group):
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


@click.group("earnest", cls=_Earnest, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="earnest", prog_name="earnest")
def main() -> None:
    """A rewards ledger that lives in PostgreSQL.

    Commands use the database at EARNEST_DATABASE_URL. Without it, they use a private cluster under EARNEST_HOME.
    """
    # Collecting every module's objects on the way out would be a fifth of a short command's time.
    atexit.register(gc.freeze)
    os.environ.setdefault("PGCONNECT_TIMEOUT", "10")
    # Python's default is to die on the spot, which would leave the private cluster running.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))


main.add_command(import_command)
main.add_command(operators)


@main.command()
def up() -> None:
    """Migrate, then run the API and a worker until Ctrl-C."""
    from earnest.up import run

    run()


@main.command()
def demo() -> None:
    """Run a throw-away installation with a month of activity."""
    from earnest.demo import run

    run()


@main.command()
@click.option("--sql", is_flag=True, help="Print the SQL that would run, and change nothing.")
def migrate(sql: bool) -> None:
    """Install Earnest in the database, or upgrade it."""
    from earnest import installer, settings

    url = settings.database_url(install=False)
    click.echo(installer.install_script(url) if sql else "\n".join(installer.install(url)))


@main.command()
def api() -> None:
    """Serve the HTTP API at EARNEST_BIND."""
    from earnest import settings
    from earnest_api.server import serve

    address = settings.bind()
    address.require_free()
    serve(settings.database_url(), str(address))


@main.command()
@click.option("--once", is_flag=True, help="Do what is due and exit, as for cron.")
def worker(once: bool) -> None:
    """Run steps and jobs, the bot, webhooks and payouts."""
    from earnest import settings
    from earnest_worker.loop import run

    run(settings.database_url(), once=once)


@main.command(add_help_option=False, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def psql(arguments: tuple[str, ...]) -> None:
    """Run psql on the database, passing it the arguments."""
    from earnest.psql import run

    sys.exit(run(arguments))


@main.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array instead of a table.")
def status(as_json: bool) -> None:
    """Show versions, edited functions, queues and jobs."""
    rows = query("select section, item, ok, detail from earnest.status")
    if as_json:
        click.echo(json.dumps(rows, indent=2))
    else:
        print_table([row | {"ok": {True: "yes", False: "NO"}.get(row["ok"])} for row in rows])


@main.command()
def reconcile() -> None:
    """Check the ledger, and exit with 1 if anything is wrong."""
    if problems := query("select problem, subject, detail from earnest.reconcile()"):
        print_table(problems)
        sys.exit(1)
    click.echo("The ledger is consistent.", err=True)


@main.group()
def keys() -> None:
    """Create, list and revoke API keys."""


@keys.command("create")
@click.argument("name")
@click.option(
    "--scope",
    "scopes",
    multiple=True,
    metavar="SCOPE",
    help="Repeat it, or separate with commas. admin allows everything.  [default: read,users,arrivals,postings,claims]",
)
def create_key(name: str, scopes: tuple[str, ...]) -> None:
    """Print a new key. It cannot be shown again."""
    if scopes:
        listed = [scope.strip() for scope in ",".join(scopes).split(",")]
        [row] = query("select earnest.create_api_key(%s, %s::text[]) as key", name, listed)
    else:
        [row] = query("select earnest.create_api_key(%s) as key", name)
    click.echo(row["key"])


@keys.command("list")
def list_keys() -> None:
    """Show each key's name, scopes and dates."""
    rows = query("""
        select name, array_to_string(scopes, ',') as scopes,
            to_char(created_at at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"') as created,
            to_char(revoked_at at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"') as revoked
        from earnest.api_keys order by created_at, name
    """)
    if rows:
        print_table(rows)
    else:
        click.echo("There are no keys.", err=True)


@keys.command("revoke")
@click.argument("name")
def revoke_key(name: str) -> None:
    """Stop a key from working, at once."""
    query("select earnest.revoke_api_key(%s)", name)
    click.echo(f"Revoked {name}.", err=True)


@main.group()
def webhooks() -> None:
    """Create, list and delete webhook endpoints."""


@webhooks.command("create")
@click.argument("name")
@click.argument("url")
@click.option("--event", "types", multiple=True, metavar="TYPE", help="Repeat it for each type.  [default: all]")
def create_webhook(name: str, url: str, types: tuple[str, ...]) -> None:
    """Subscribe a URL to events, and print its signing secret."""
    from earnest.keyring import KeyRing

    secret, encrypted = KeyRing.configured().new_webhook_secret(name)
    query("select from earnest.create_webhook(%s, %s, %s, %s::text[])", name, url, encrypted, list(types))
    click.echo(secret)


@webhooks.command("rotate")
@click.argument("name")
@click.option("--overlap-hours", default=24, show_default=True, help="How long the old secret still signs as well.")
def rotate_webhook_secret(name: str, overlap_hours: int) -> None:
    """Print a new signing secret for an endpoint."""
    from earnest.keyring import KeyRing

    secret, encrypted = KeyRing.configured().new_webhook_secret(name)
    query("select from earnest.rotate_webhook_secret(%s, %s, %s::integer)", name, encrypted, overlap_hours)
    click.echo(secret)


@webhooks.command("list")
def list_webhooks() -> None:
    """Show each endpoint's URL, events and state."""
    print_table(
        query("""
            select webhook, url, coalesce(array_to_string(event_types, ','), 'all') as events,
                coalesce(disabled_reason, 'enabled') as state
            from earnest.webhooks order by webhook
        """)
    )


@webhooks.command("delete")
@click.argument("name")
def delete_webhook(name: str) -> None:
    """Remove an endpoint, with what it has not received."""
    [row] = query("select * from earnest.delete_webhook(%s)", name)
    click.echo(f"Deleted {name}, and {row['discarded']} undelivered messages.", err=True)


@main.group()
def telegram() -> None:
    """Choose how the bot gets its updates."""


@telegram.command("set-webhook")
@click.argument("address")
def set_telegram_webhook(address: str) -> None:
    """Have Telegram deliver to the API, whose public https ADDRESS this is."""
    from earnest.bot import Bot, required
    from earnest_api.routes import TELEGRAM_WEBHOOK
    from earnest_worker.telegram_in import set_webhook

    required(Bot.configured())
    if query("select 1 as held from earnest.get_settings() where hold_effects"):
        raise click.ClickException("Effects are held, and a webhook would take the bot's updates. Lift hold_effects.")
    url = address.rstrip("/").removesuffix(TELEGRAM_WEBHOOK) + TELEGRAM_WEBHOOK
    set_webhook(url)
    click.echo(f"Telegram now delivers updates to {url}.", err=True)


@telegram.command("delete-webhook")
def delete_telegram_webhook() -> None:
    """Go back to polling by the worker."""
    from earnest_worker.telegram_in import set_webhook

    set_webhook(None)
    click.echo("The bot has no webhook. A worker will poll within a minute.", err=True)


@main.group()
def payouts() -> None:
    """Export manual payouts, and check Crypto Pay's."""


@payouts.command("export")
@click.argument("batch", type=click.IntRange(1, 2**31 - 1))
def export_payouts(batch: int) -> None:
    """Print a batch as CSV, with its destinations in full."""
    from earnest.csv_export import as_csv
    from earnest.keyring import KeyRing

    rows = [
        {
            name.removeprefix("sealed_"): KeyRing.configured().open(value)
            if name.startswith("sealed_") and value
            else value
            for name, value in row.items()
        }
        for row in query("select * from earnest.payout_batch_lines(%s::integer)", batch)
    ]
    click.echo(as_csv(list(rows[0]), rows, numbers=()).encode(), nl=False)


@payouts.command("check")
def check_payouts() -> None:
    """List what Crypto Pay has paid and the database did not know. Exits with 1 if any needs a review."""
    from earnest_worker.crypto_pay import CryptoPay

    if not (provider := CryptoPay.configured()):
        raise click.ClickException("EARNEST_CRYPTO_PAY_TOKEN is not set.")
    checked, findings = 0, []
    try:
        for page in provider.paid():
            checked += len(page)
            findings += query("select * from earnest.check_payouts(%s::jsonb, 'crypto_pay')", json.dumps(page))
    finally:
        # What an earlier page has settled, no later check would list.
        if findings:
            print_table(findings)
    click.echo(f"Transfers checked: {checked:,}. Not known here: {len(findings):,}.", err=True)
    sys.exit(any(finding["needs_review"] for finding in findings))


@main.group()
def encryption() -> None:
    """Manage the keys that encrypt stored secrets."""


@encryption.command("new-key")
def new_encryption_key() -> None:
    """Print a key for EARNEST_ENCRYPTION_KEYS."""
    from earnest.keyring import new_key

    click.echo(new_key())


@encryption.command("rotate")
def rotate_encryption() -> None:
    """Encrypt everything again under the first key. The private cluster gets a new one."""
    from earnest import settings
    from earnest.rotation import rotate

    click.echo(f"Values encrypted again: {rotate(settings.database_url()):,}")
