"""What the commands share."""

from collections.abc import Sequence
from typing import Any

import click


def query(statement: str, *parameters: object) -> list[dict[str, Any]]:
    from psycopg.rows import dict_row

    from earnest import database, installer, settings

    with database.connect(settings.database_url(), "cli") as conn:
        installer.require_installed(conn)
        return conn.cursor(row_factory=dict_row).execute(statement, parameters).fetchall()


def print_table(rows: Sequence[dict[str, Any]], of: str = "rows") -> None:
    from tabulate import tabulate

    if rows:
        click.echo(tabulate(rows, headers="keys", disable_numparse=True))
    else:
        click.echo(f"There are no {of}.", err=True)
