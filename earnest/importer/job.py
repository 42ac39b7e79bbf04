"""One import from start to finish: its attempts, its progress bar and its summary."""

from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO, NoReturn

import click
import psycopg
from tqdm import tqdm

from earnest.database import Connection, connect
from earnest.errors import EarnestError
from earnest.failures import explain
from earnest.importer.input_file import InputFile, open_input
from earnest.importer.loader import load
from earnest.importer.options import Options
from earnest.importer.reader import Chunk, Reader
from earnest.installer import require_installed
from earnest.settings import database_url

_ATTEMPTS = 3


def import_file(stream: BinaryIO, options: Options, timezone: str | None, dry_run: bool) -> str:
    """Returns the summary."""
    with open_input(stream, options.encoding) as file, connect(database_url(), "import") as conn:
        require_installed(conn)
        conn.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        try:
            return _import_despite_deadlocks(conn, file, options, timezone, dry_run)
        except (EarnestError, psycopg.Error) as error:
            # A connection that is lost during the commit leaves its outcome unknown.
            outcome = "the import was cut off, and is safe to run again" if conn.closed else "nothing was imported"
            raise EarnestError(f"{outcome}: {explain(error) or error}") from None


def _import_despite_deadlocks(
    conn: Connection, file: InputFile, options: Options, timezone: str | None, dry_run: bool
) -> str:
    """Live traffic that writes the same users or samples in another order can deadlock with an import."""
    for attempt in range(_ATTEMPTS):
        if attempt:
            click.echo("Deadlocked with another writer. Starting over.", err=True)
        reader = Reader(file, options)
        with tqdm(total=file.size(), unit="B", unit_scale=True, leave=False, disable=None) as bar:
            try:
                counts = load(conn, _advancing(bar, reader.chunks()), timezone, dry_run)
            except psycopg.errors.DeadlockDetected:
                continue
        return "\n".join([*_describe(counts, dry_run), *reader.notes()])
    raise EarnestError(f"deadlocked {_ATTEMPTS} times with other writers of the same users. Try again later.")


def _advancing(bar: "tqdm[NoReturn]", chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    for chunk in chunks:
        yield chunk
        bar.update(chunk.bytes_read - bar.n)


def _describe(counts: Counter[str], dry_run: bool) -> Iterator[str]:
    def listed(*names: str) -> str:
        return ", ".join(f"{counts[name]:,} {name}" for name in names)

    total = counts["stored"] + counts["revised"] + counts["duplicate"]
    if dry_run:
        yield "Dry run: nothing was kept."
    yield f"Read {total:,} {'sample' if total == 1 else 'samples'}: {listed('stored', 'revised', 'duplicate')}."
    yield f"Of those stored or revised: {listed('historical', 'future', 'queued')} for the worker."
    yield f"New users: {counts['users_created']:,}."
