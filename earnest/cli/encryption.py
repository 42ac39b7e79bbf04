"""`earnest encryption`."""

import click


@click.group()
def encryption() -> None:
    pass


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
