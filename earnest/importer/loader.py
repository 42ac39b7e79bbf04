"""Sends a file's samples to the database, all or nothing."""

import logging
import select
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
import psycopg
from psycopg.rows import dict_row
from psycopg.types.json import Jsonb

from earnest.database import Connection
from earnest.errors import read_refusal
from earnest.failures import explain
from earnest.importer.problems import BadLine
from earnest.importer.reader import Chunk

_RECORD = """
    select stored, revised, duplicate, historical, future, queued, users_created
    from earnest.record_arrivals(samples => %s::jsonb, timezone => %s)
"""

# psycopg logs a warning when it leaves a pipeline whose connection is lost. The error that follows says the same.
logging.getLogger("psycopg").setLevel(logging.ERROR)


def load(conn: Connection, chunks: Iterator[Chunk], timezone: str | None, dry_run: bool) -> Counter[str]:
    """Reads each chunk while the database records the one before."""
    counts: Counter[str] = Counter()
    with conn.transaction(force_rollback=dry_run):
        chunk = next(chunks, None)
        while chunk:
            with _refusals_by_line(chunk), _recording(conn, chunk, timezone, counts):
                chunk = next(chunks, None)
    return counts


@contextmanager
def _recording(conn: Connection, chunk: Chunk, timezone: str | None, counts: Counter[str]) -> Iterator[None]:
    """Sends the chunk on the way in, and waits for its counts on the way out."""
    with conn.pipeline(), conn.cursor(row_factory=dict_row) as cursor:
        cursor.execute(_RECORD, [Jsonb(chunk.samples, dumps=msgspec.json.encode), timezone])
        # A pipeline sends only what the socket takes at once, and the server cannot start on part of a chunk.
        while conn.pgconn.flush():
            select.select([], [conn], [])
        try:
            yield
        finally:
            counts.update(cursor.fetchone())


@contextmanager
def _refusals_by_line(chunk: Chunk) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        refusal = read_refusal(error)
        if refusal and refusal.position:
            raise BadLine(chunk.lines[refusal.position - 1], explain(error) or refusal.message) from None
        raise
