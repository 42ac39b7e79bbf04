"""The commands that keep running."""

import click


@click.command()
def up() -> None:
    from earnest.up import run

    run()


@click.command()
def demo() -> None:
    from earnest.demo import run

    run()


@click.command()
def api() -> None:
    from earnest import settings
    from earnest_api.server import serve

    address = settings.bind()
    address.require_free()
    serve(settings.database_url(), str(address))


@click.command()
@click.option("--once", is_flag=True, help="Do what is due and exit, as for cron.")
def worker(once: bool) -> None:
    from earnest import settings
    from earnest_worker.loop import run

    run(settings.database_url(), once=once)
