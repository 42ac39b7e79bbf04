"""Sends a file's rows to the database, within the caller's transaction."""

import logging
import select
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
import psycopg
from psycopg.rows import dict_row
from psycopg.types.json import Jsonb

from earnest.database import Connection
from earnest.errors import read_refusal
from earnest.failures import explain
from earnest.importer.layouts import Layout
from earnest.importer.problems import BadLine
from earnest.importer.reader import Chunk

Answer = dict[str, Any]
"""A row that the database returned for a chunk."""

# psycopg logs a warning when it leaves a pipeline whose connection is lost. The error that follows says the same.
logging.getLogger("psycopg").setLevel(logging.ERROR)


def load(conn: Connection, layout: Layout, chunks: Iterator[Chunk], timezone: str | None) -> list[Answer]:
    """Reads each chunk while the database records the one before."""
    answers: list[Answer] = []
    chunk = next(chunks, None)
    while chunk:
        with _refusals_by_line(chunk), _recording(conn, layout, chunk, timezone, answers):
            chunk = next(chunks, None)
    return answers


@contextmanager
def _recording(
    conn: Connection, layout: Layout, chunk: Chunk, timezone: str | None, answers: list[Answer]
) -> Iterator[None]:
    """Sends the chunk on the way in, and waits for its answer on the way out."""
    with conn.pipeline(), conn.cursor(row_factory=dict_row) as cursor:
        items = Jsonb(chunk.items, dumps=msgspec.json.encode)
        cursor.execute(f"select * from earnest.{layout.call}", {"items": items, "timezone": timezone})
        # A pipeline sends only what the socket takes at once, and the server cannot start on part of a chunk.
        while conn.pgconn.flush():
            select.select([], [conn], [])
        try:
            yield
        finally:
            answers += cursor.fetchall()


@contextmanager
def _refusals_by_line(chunk: Chunk) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        refusal = read_refusal(error)
        if refusal and refusal.position:
            cause = explain(error) or refusal.message
            if refusal.name.startswith("unknown_") and not unicodedata.is_normalized("NFC", refusal.message):
                cause += " This name's accents are separate characters (not NFC), which makes it another name."
            raise BadLine(chunk.lines[refusal.position - 1], cause) from None
        raise
