"""Turns a file into chunks of samples, in the form that `earnest.record_arrivals` takes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, repeat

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
_CHUNK_SAMPLES = 10_000
_CHUNK_BYTES = 4_000_000
"""Of the file. A chunk of wide rows is sent before it is full."""


class Sample(msgspec.Struct, omit_defaults=True, gc=False):
    user: str
    kind: str
    occurred_at: str
    value: str | None = None
    ref: str | None = None
    source: str | None = None


@dataclass(frozen=True)
class Chunk:
    samples: list[Sample]
    lines: Sequence[int]
    bytes_read: int


class Reader:
    """One reading of a file, and what was learned about it on the way."""

    def __init__(self, file: InputFile, options: Options) -> None:
        self._options = options
        self._format = _open_format(file, options)
        self._times = Times(options.day_first, partial(self._look_ahead, "occurred_at"))
        self._values = Values(options, self._format.point_is_decimal, partial(self._look_ahead, "value"))
        self._names = Names()
        self._current: list[Table] = []
        self._ignored: list[str] = []
        self._valueless = 0

    def chunks(self) -> Iterator[Chunk]:
        samples: list[Sample] = []
        lines: list[int] = []
        bytes_sent = 0
        for table in self._format.tables():
            samples += self._read_table(table)
            lines += table.columns["user"].lines
            while len(samples) >= _CHUNK_SAMPLES or table.bytes_read - bytes_sent > _CHUNK_BYTES:
                bytes_sent = table.bytes_read
                yield Chunk(samples[:_CHUNK_SAMPLES], lines[:_CHUNK_SAMPLES], bytes_sent)
                del samples[:_CHUNK_SAMPLES], lines[:_CHUNK_SAMPLES]
        if samples:
            yield Chunk(samples, lines, table.bytes_read)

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

    def _read_table(self, table: Table) -> Iterator[Sample]:
        self._current = [table]
        self._valueless += table.values_left_out if "value" in table.columns else len(table.columns["user"].lines)
        self._ignored = list(islice(dict.fromkeys(self._ignored + table.ignored), _MOST_IGNORED_COLUMNS))
        return map(Sample, *(self._read_field(field, table.columns.get(field)) for field in Sample.__struct_fields__))

    def _read_field(self, field: str, column: Column | None) -> Iterable[str | None]:
        if column is None:
            return repeat({"kind": self._options.kind, "source": self._options.source}.get(field))
        if field == "occurred_at":
            return self._times.read(column)
        if field == "value":
            return self._values.read(column)
        return self._names.read(field, column)

    def _look_ahead(self, field: str) -> Iterator[Column]:
        """The rows at hand come first: when they decide, the file is not read again."""
        return (table.columns[field] for table in chain(self._current, self._format.tables()) if field in table.columns)


def _open_format(file: InputFile, options: Options) -> CsvFile | JsonLinesFile:
    head = file.head()
    start = "".join(head).lstrip()
    if options.format != "csv" and re.match(r"\[\s*[{\]]", start):
        raise EarnestError("the file is one JSON array, not JSON Lines. Convert it with: jq -c '.[]'")
    if options.format == "jsonl" or (options.format is None and re.search(r'^\s*\{\s*"', start, re.MULTILINE)):
        return JsonLinesFile(file, options)
    return CsvFile(file, head, options)
