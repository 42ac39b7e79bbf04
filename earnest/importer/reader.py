"""Turns a file into chunks of items, in the form that the database's batch functions take."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, repeat
from typing import Any

import msgspec

from earnest.errors import EarnestError
from earnest.importer.columns import Column, Table, list_names
from earnest.importer.csv_file import CsvFile
from earnest.importer.input_file import InputFile
from earnest.importer.json_lines import JsonLinesFile
from earnest.importer.names import Names
from earnest.importer.options import Options
from earnest.importer.times import Times
from earnest.importer.values import Values

_MOST_IGNORED_COLUMNS = 1_000
CHUNK_ITEMS = 10_000
_CHUNK_BYTES = 4_000_000
"""Of the file. A chunk of wide rows is sent before it is full."""


@dataclass(frozen=True)
class Chunk:
    items: list[Any]
    """Each has its layout's fields as attributes."""
    lines: Sequence[int]
    bytes_read: int


class Reader:
    """One reading of a file, and what was learned about it on the way."""

    def __init__(self, file: InputFile, options: Options) -> None:
        self._fields = options.layout.fields
        self._fixed = options.fixed_values()
        self._format = _open_format(file, options)
        self._item = msgspec.defstruct(
            "Item", [(name, str | None, None) for name in self._fields], omit_defaults=True, gc=False
        )
        self._times = Times(options.day_first, partial(self._look_ahead, "time"))
        self._values = Values(options, self._format.point_is_decimal, partial(self._look_ahead, "number"))
        self._names = Names()
        self._current: list[Table] = []
        self._ignored: list[str] = []
        self._valueless = 0

    def chunks(self) -> Iterator[Chunk]:
        items: list[Any] = []
        lines: list[int] = []
        bytes_sent = 0
        for table in self._format.tables():
            items += self._read_table(table)
            lines += table.lines
            while len(items) >= CHUNK_ITEMS or table.bytes_read - bytes_sent > _CHUNK_BYTES:
                bytes_sent = table.bytes_read
                yield Chunk(items[:CHUNK_ITEMS], lines[:CHUNK_ITEMS], bytes_sent)
                del items[:CHUNK_ITEMS], lines[:CHUNK_ITEMS]
        if items:
            yield Chunk(items, lines, table.bytes_read)

    def notes(self) -> Iterator[str]:
        """Whatever was decided, assumed or passed over, so that a misreading shows."""
        if lines := self._format.title_lines:
            yield f"Skipped what stands above the header on line {lines + 1}."
        for what, convention in (("dates as", self._times.order), ("values with a", self._values.mark)):
            if convention.decided_by:
                yield f"Read {what} {convention.chosen}, because of {convention.decided_by}."
        if self._valueless:
            yield f"Found no value for {self._valueless:,} of the samples: each counts as 1. See --value-column."
        if self._ignored:
            yield f"Ignored columns: {list_names(self._ignored)}."
        if line := self._names.first_decomposed_line:
            yield f"Kept names whose accents are separate characters (not NFC) as they are, first on line {line}."

    def _read_table(self, table: Table) -> Iterator[Any]:
        self._current = [table]
        if "value" in self._fields:
            self._valueless += table.values_left_out if "value" in table.columns else len(table.lines)
        self._ignored = list(islice(dict.fromkeys(self._ignored + table.ignored), _MOST_IGNORED_COLUMNS))
        return map(self._item, *(self._read_field(name, table) for name in self._fields))

    def _read_field(self, name: str, table: Table) -> Iterable[str | None]:
        field, column = self._fields[name], table.columns.get(name)
        if column is None:
            return repeat(self._fixed.get(name), len(table.lines))
        if field.form not in ("time", "number"):
            return self._names.read(field, column)
        read = self._times.read if field.form == "time" else self._values.read
        if field.filled or all(column.cells):
            return read(column)
        meanings = iter(read(column.without_blanks()) if any(column.cells) else ())
        return [next(meanings) if cell else None for cell in column.cells]

    def _look_ahead(self, form: str) -> Iterator[Column]:
        """The rows at hand come first: when they decide, the file is not read again."""
        for table in chain(self._current, self._format.tables()):
            yield from (column for name, column in table.columns.items() if self._fields[name].form == form)


def _open_format(file: InputFile, options: Options) -> CsvFile | JsonLinesFile:
    head = file.head()
    start = "".join(head).lstrip()
    if options.format != "csv" and re.match(r"\[\s*[{\]]", start):
        raise EarnestError("the file is one JSON array, not JSON Lines. Convert it with: jq -c '.[]'")
    if options.format == "jsonl" or (options.format is None and re.search(r'^\s*\{\s*"', start, re.MULTILINE)):
        return JsonLinesFile(file, options)
    return CsvFile(file, head, options)
