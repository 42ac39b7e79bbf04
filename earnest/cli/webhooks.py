"""`earnest webhooks`."""

import click

from earnest.cli.terminal import print_table, query


@click.group()
def webhooks() -> None:
    pass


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
    rows = query("""
        select webhook, url, coalesce(array_to_string(event_types, ','), 'all') as events,
            coalesce(disabled_reason, 'enabled') as state
        from earnest.webhooks order by webhook
    """)
    print_table(rows, of="webhooks")


@webhooks.command("delete")
@click.argument("name")
def delete_webhook(name: str) -> None:
    """Remove an endpoint, with what it has not received."""
    [row] = query("select * from earnest.delete_webhook(%s)", name)
    click.echo(f"Deleted {name}, and {row['discarded']} undelivered messages.", err=True)
