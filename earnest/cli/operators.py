"""`earnest operators`."""

import click

from earnest.cli.terminal import print_table, query


@click.group()
def operators() -> None:
    pass


@operators.command()
@click.argument("name")
def create(name: str) -> None:
    """Make the first admin. It asks for a password, and for a code from an authenticator app."""
    from contextlib import closing

    import psycopg

    from earnest import operators, settings
    from earnest.errors import read_refusal
    from earnest.keyring import KeyRing
    from earnest.pool import Database

    if query("select from earnest.operators where role = 'admin' and state = 'active'"):
        raise click.ClickException('There is an admin already. Further operators come by "earnest operators invite".')
    # Refused now, before anything is typed or stored.
    KeyRing.configured()
    password = click.prompt("Password", hide_input=True, confirmation_prompt=True, value_proc=_password, err=True)
    [invited] = query("select invitation from earnest.invite_operator(%s, 'admin')", name)
    with closing(Database(settings.database_url(), "cli", 2)) as database:
        enrollment = operators.accept_invitation(database, invited["invitation"])
        click.echo("Give an authenticator app this address, or the secret in it:", err=True)
        click.echo(enrollment.totp_uri)
        while True:
            try:
                operators.enroll(database, enrollment.enrollment, password, click.prompt("Its code", err=True))
                break
            except psycopg.Error as error:
                if not (refusal := read_refusal(error)) or refusal.name != "wrong_totp_code":
                    raise
                click.echo(f"Error: {refusal.message}", err=True)
    click.echo(f"{enrollment.operator} is an admin, and can sign in with the next code.", err=True)


def _password(typed: str) -> str:
    from earnest.errors import BadInput
    from earnest.operators import check_password

    try:
        return check_password(typed)
    except BadInput as error:
        raise click.UsageError(str(error)) from None


@operators.command()
@click.argument("name")
@click.option("--role", required=True, help="viewer, reviewer or admin.")
def invite(name: str, role: str) -> None:
    """Print an invitation, which one person can use in the next 72 hours."""
    [invited] = query("select invitation from earnest.invite_operator(%s, %s)", name, role)
    click.echo(invited["invitation"])


@operators.command("list")
def list_operators() -> None:
    """Show each operator's role and state."""
    print_table(query("select operator, role, state from earnest.operators order by operator"), of="operators")


@operators.command()
@click.argument("name")
def disable(name: str) -> None:
    """End an operator's sign-ins, at once."""
    query("select from earnest.disable_operator(%s)", name)
    click.echo(f"Disabled {name}.", err=True)
