"""`earnest keys`."""

import click

from earnest.cli.terminal import print_table, query


@click.group()
def keys() -> None:
    pass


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
    print_table(rows, of="keys")


@keys.command("revoke")
@click.argument("name")
def revoke_key(name: str) -> None:
    """Stop a key from working, at once."""
    query("select earnest.revoke_api_key(%s)", name)
    click.echo(f"Revoked {name}.", err=True)
