"""`earnest telegram`."""

import click

from earnest.cli.terminal import query


@click.group()
def telegram() -> None:
    pass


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
