"""The commands that look after the installation."""

import json
import sys

import click

from earnest.cli.terminal import print_table, query


@click.command()
@click.option("--sql", is_flag=True, help="Print the SQL that would run, and change nothing.")
def migrate(sql: bool) -> None:
    from earnest import installer, settings

    url = settings.database_url(install=False)
    click.echo(installer.install_script(url) if sql else "\n".join(installer.install(url)))


@click.command(add_help_option=False, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def psql(arguments: tuple[str, ...]) -> None:
    from earnest.psql import run

    sys.exit(run(arguments))


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array instead of a table.")
@click.option("--check", is_flag=True, help="Print only the alarms, and exit with 1 if there is any.")
def status(as_json: bool, check: bool) -> None:
    rows = query("select section, item, ok, detail from earnest.status where not %s or not ok", check)
    if as_json:
        click.echo(json.dumps(rows, indent=2))
    elif rows:
        print_table([row | {"ok": {True: "yes", False: "NO"}.get(row["ok"])} for row in rows])
    if check and rows:
        sys.exit(1)


@click.command()
def reconcile() -> None:
    if problems := query("select problem, subject, detail from earnest.reconcile()"):
        print_table(problems)
        sys.exit(1)
    click.echo("The ledger is consistent.", err=True)
