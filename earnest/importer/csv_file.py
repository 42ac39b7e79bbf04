"""Reads delimited text, as spreadsheets and people save it."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import compress
from operator import itemgetter

from earnest.importer.columns import (
    REQUIRED,
    Column,
    Table,
    match_columns,
    missing_columns,
    named_columns,
    plain_name,
    wanted_columns,
)
from earnest.importer.input_file import MAX_ROW_CHARACTERS, InputFile
from earnest.importer.options import Options
from earnest.importer.problems import BadLine

_SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\n])"?\s*', re.IGNORECASE)
_HEADER_WITHIN_LINES = 100

csv.field_size_limit(MAX_ROW_CHARACTERS)


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    first_line: int
    last_line: int


class CsvFile:
    def __init__(self, file: InputFile, head: list[str], options: Options) -> None:
        self._file = file
        self._header = header = _find_header(head[:_HEADER_WITHIN_LINES], options)
        self._positions = match_columns(header.names, options, header.first_line)
        needed = (field for field in wanted_columns(options) if field in REQUIRED or field in named_columns(options))
        if missing := [field for field in needed if field not in self._positions]:
            raise missing_columns(missing, header.names, options, header.first_line)
        self.point_is_decimal = header.separator == ","
        self.title_lines = header.first_line - 1

    def tables(self) -> Iterator[Table]:
        names = self._header.names
        ignored = [name for position, name in enumerate(names) if position not in self._positions.values()]
        # Strict, or a stray quote could swallow the rows after it into one cell.
        parse = partial(csv.reader, delimiter=self._header.separator, skipinitialspace=True, strict=True)
        width = 0
        for batch in self._file.batches(parse, skip=self._header.last_line):
            filled = list(map(str.strip, map("".join, batch.rows)))
            rows, lines = list(compress(batch.rows, filled)), list(compress(batch.lines, filled))
            if not rows:
                continue
            # Some programs end every row with a separator, and the header with none.
            width = width or max(len(names), len(rows[0]))
            _require_even_rows(rows, lines, width, named=len(names))
            columns = {
                field: Column(names[position], list(map(str.strip, map(itemgetter(position), rows))), lines)
                for field, position in self._positions.items()
            }
            yield Table(columns, ignored, batch.bytes_read)


def _find_header(head: list[str], options: Options) -> Header:
    """The first row that has most of the wanted names. With none, the widest, so the refusal can list its names."""
    wanted = set(map(plain_name, wanted_columns(options).values()))

    def likelihood(header: Header) -> tuple[int, int]:
        found = len(wanted.intersection(map(plain_name, header.names)))
        return (found, 0) if found > 1 else (0, len(header.names))

    declared = _SEPARATOR_LINE.fullmatch(head[0])
    separators = declared[1] if declared else _SEPARATORS
    return max((_read_header(head, start, each) for start in range(len(head)) for each in separators), key=likelihood)


def _read_header(head: list[str], start: int, separator: str) -> Header:
    reader = csv.reader(head[start:], delimiter=separator, skipinitialspace=True)
    try:
        names = [name.strip() for name in next(reader)]
    except csv.Error:
        names = []
    while names and not names[-1]:
        names.pop()
    return Header(names, separator, start + 1, start + reader.line_num)


def _require_even_rows(rows: list[list[str]], lines: list[int], width: int, named: int) -> None:
    """A cell too many or too few moves the others into the wrong columns."""
    if width == named and set(map(len, rows)) == {width}:
        return
    for row, line in zip(rows, lines, strict=True):
        if len(row) < named or "".join(row[named:]).strip():
            expected = f"the header has {named}"
        elif len(row) != width:
            expected = f"the rows above have {width}"
        else:
            continue
        advice = "Quote any cell that holds the separator." if len(row) > named else "Complete the row, or delete it."
        raise BadLine(line, f"the row has {len(row)} {'cell' if len(row) == 1 else 'cells'}, but {expected}. {advice}")
