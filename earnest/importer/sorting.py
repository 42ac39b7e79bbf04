"""Puts completions in order, on disk. Any order gives the same result, but each batch that reaches back into a user's
history makes the database renumber the rest of it, and a file with the newest rows first would take quadratic time."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing

import msgspec

from earnest.errors import EarnestError
from earnest.importer.reader import CHUNK_ITEMS, Chunk


def by_user_and_time(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    try:
        # A database with no name is a temporary file.
        with closing(sqlite3.connect("")) as spool:
            spool.execute("create table rows (user, task, time, line, item)")
            size = count = sent = 0
            for chunk in chunks:
                spool.executemany("insert into rows values (?, ?, ?, ?, ?)", _rows(chunk))
                size, count = chunk.bytes_read, count + len(chunk.items)
            ordered = spool.execute("select line, item from rows order by user, task, time, line")
            while rows := ordered.fetchmany(CHUNK_ITEMS):
                sent += len(rows)
                yield Chunk([msgspec.Raw(item) for _, item in rows], [line for line, _ in rows], size * sent // count)
    except sqlite3.OperationalError as error:
        raise EarnestError(f"could not sort the rows in TMPDIR: {error}.") from None


def _rows(chunk: Chunk) -> Iterator[tuple[str, str, str | None, int, bytes]]:
    for item, line in zip(chunk.items, chunk.lines, strict=True):
        yield item.user, item.task, item.completed_at, line, msgspec.json.encode(item)
