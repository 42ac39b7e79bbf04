"""One import from start to finish: its files, its attempts and its progress bar."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, NoReturn

import click
import psycopg
from tqdm import tqdm

from earnest.database import Connection, connect
from earnest.errors import EarnestError
from earnest.failures import explain
from earnest.importer.input_file import InputFile, open_input
from earnest.importer.layouts import SAMPLES
from earnest.importer.loader import load
from earnest.importer.options import Options
from earnest.importer.problems import blaming
from earnest.importer.reader import Chunk, Reader
from earnest.importer.sorting import by_user_and_time
from earnest.importer.summary import describe
from earnest.installer import require_installed
from earnest.settings import database_url

_ATTEMPTS = 3

Source = tuple[InputFile, Options, str | None]
"""A file, how to read it, and what a fault in it calls it."""


def import_files(streams: Sequence[tuple[BinaryIO, Options]], timezone: str | None, dry_run: bool) -> str:
    """Loads them in the order given, in one transaction, and returns the summary."""
    with ExitStack() as opened:
        sources = [
            (opened.enter_context(open_input(stream, options.encoding)), options, _label(stream, options, len(streams)))
            for stream, options in streams
        ]
        conn = opened.enter_context(connect(database_url(), "import"))
        require_installed(conn)
        conn.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        try:
            summary = _import_despite_deadlocks(conn, sources, timezone, dry_run)
        except (EarnestError, psycopg.Error) as error:
            # A connection that is lost during the commit leaves its outcome unknown.
            outcome = "the import was cut off, and is safe to run again" if conn.closed else "nothing was imported"
            raise EarnestError(f"{outcome}: {explain(error) or error}") from None
    return "\n".join(["Dry run: nothing was kept."] * dry_run + summary)


def _label(stream: BinaryIO, options: Options, files: int) -> str | None:
    if options.layout is SAMPLES and files == 1:
        return None
    return f"{options.layout.name} in {click.format_filename(Path(stream.name).name)}"


def _import_despite_deadlocks(
    conn: Connection, sources: Sequence[Source], timezone: str | None, dry_run: bool
) -> list[str]:
    """Live traffic that writes the same users or samples in another order can deadlock with an import."""
    for attempt in range(_ATTEMPTS):
        if attempt:
            click.echo("Deadlocked with another writer. Starting over.", err=True)
        try:
            with conn.transaction(force_rollback=dry_run):
                return _import_all(conn, sources, timezone)
        except psycopg.errors.DeadlockDetected:
            continue
    raise EarnestError(f"deadlocked {_ATTEMPTS} times with other writers of the same users. Try again later.")


def _import_all(conn: Connection, sources: Sequence[Source], timezone: str | None) -> list[str]:
    # Every header is found first, so that a misnamed column in the last file does not wait for the others to load.
    readers, summary = [], []
    for file, options, label in sources:
        with blaming(label):
            readers.append(Reader(file, options))

    for reader, (file, options, label) in zip(readers, sources, strict=True):
        chunks = by_user_and_time(reader.chunks()) if options.layout.name == "completions" else reader.chunks()
        with (
            blaming(label),
            tqdm(desc=label, total=file.size(), unit="B", unit_scale=True, leave=False, disable=None) as bar,
        ):
            answers = load(conn, options.layout, _advancing(bar, chunks), timezone)
        summary += describe(options.layout, answers, reader.notes())
    return summary


def _advancing(bar: "tqdm[NoReturn]", chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    for chunk in chunks:
        yield chunk
        bar.update(chunk.bytes_read - bar.n)
