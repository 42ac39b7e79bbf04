"""`./run bench`."""

import os
import sys

import click
from tabulate import tabulate

from bench import earning, effects, leaderboards, ledger, outbox, withdrawals
from bench.console import console
from bench.importing import importing
from bench.mixed import mixed
from bench.over_http import http
from bench.rewarding import rewards
from bench.stage import Result, Stage, execute
from bench.start import start
from bench.survey.rounds import survey
from earnest import settings
from earnest.errors import EarnestError

_AGAINST_PGLEDGER = {
    "grants": ledger.grants,
    "transfers": ledger.transfers,
    "batches": ledger.batches,
    "claims": earning.claims,
    "http": http,
    "boxes": earning.boxes,
    "activations": earning.activations,
    "withdrawals": withdrawals.withdrawals,
}
_COMPARISONS = _AGAINST_PGLEDGER | {
    "commissions": earning.commissions,
    "task-lists": earning.task_lists,
    "review-queue": withdrawals.review_queue,
    "leaderboards": leaderboards.leaderboards,
    "console": console,
    "import": importing,
    "start": start,
    "outbox": outbox.against_pgqueuer,
    "backlog": outbox.backlog,
    "worker": rewards,
    "mixed": mixed,
    "webhooks": effects.webhooks,
    "broadcast": effects.broadcast,
    "survey": survey,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(_COMPARISONS)))
@click.option("--peer", metavar="URL", help="A database with pgledger loaded. The benchmark runs on its server.")
@click.option("--pgqueuer", metavar="PYTHON", help="A Python in which pgqueuer, asyncpg and uvloop are installed.")
@click.option("--seconds", default=6, show_default=True, help="The length of each run.")
@click.option("--rounds", default=5, show_default=True, help="Runs of each side; the median counts.")
@click.option("--rows", default=5_000_000, show_default=True, help="The size of the imported file.")
@click.option("--requests", default=1_000_000, show_default=True, help="The length of the long review queue.")
@click.option("--entries", default=10_000_000, show_default=True, help="The length of the long ledger.")
@click.option("--players", default=1_000_000, show_default=True, help="The users on the leaderboard.")
@click.option("--minutes", default=20, type=click.IntRange(3), show_default=True, help="The length of the mixed load.")
def main(
    names: tuple[str, ...],
    peer: str | None,
    pgqueuer: str | None,
    seconds: int,
    rounds: int,
    rows: int,
    requests: int,
    entries: int,
    players: int,
    minutes: int,
) -> None:
    """Measure Earnest beside its peers, in databases that it makes and drops. Exits with 1 if a target is missed."""
    lacking = [*([] if peer else _AGAINST_PGLEDGER), *([] if pgqueuer else ["outbox"])]
    if lacking and not names:
        click.echo(f"Left out for want of --peer or --pgqueuer: {', '.join(lacking)}", err=True)
    results: list[Result] = []
    try:
        url = peer or settings.database_url(install=False)
        stage = Stage(
            url,
            str(execute(peer, "select current_database()")) if peer else None,
            seconds,
            rounds,
            rows,
            requests,
            entries,
            players,
            minutes,
            pgqueuer,
        )
        if not execute(
            url, "select current_setting('fsync') = 'on' and current_setting('synchronous_commit') <> 'off'"
        ):
            raise EarnestError("Commits on this server are not durable: turn on fsync and synchronous_commit.")
        for name in names or [name for name in _COMPARISONS if name not in lacking]:
            click.echo(name, err=True)
            results += _COMPARISONS[name](stage)
    except EarnestError as error:
        raise click.ClickException(str(error)) from None

    server = execute(
        url, "select current_setting('server_version') || ', shared_buffers ' || current_setting('shared_buffers')"
    )
    click.echo(f"PostgreSQL {server}, {os.cpu_count()} cores\n")
    click.echo(tabulate(map(_row, results), ["Work", "Earnest", "Against", "Theirs", "Ratio", "Target"], "github"))
    sys.exit(0 if all(result.met for result in results) else 1)


def _row(r: Result) -> list[str]:
    target = f"{'at most' if r.lower_is_better else 'at least'} {r.target:g}x" if r.target else "none"
    ours, theirs = (f"{value:,.{0 if value >= 100 else 1}f}{r.unit}" for value in (r.ours, r.theirs))
    return [r.work, ours, r.against, theirs, f"{r.ours / r.theirs:.2f}x", target + ("" if r.met else ", missed")]


main()
