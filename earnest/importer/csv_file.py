"""Reads delimited text, as spreadsheets and people save it."""

import csv
import sys
from collections.abc import Iterator, Sequence
from itertools import chain, compress
from operator import itemgetter

from earnest.importer.columns import Column, Table
from earnest.importer.csv_header import find_header
from earnest.importer.input_file import InputFile, require_short_row
from earnest.importer.options import Options
from earnest.importer.problems import BadLine

Rows = list[list[str]]

# The limit is on whole rows, and is checked here.
csv.field_size_limit(sys.maxsize)


class CsvFile:
    def __init__(self, file: InputFile, head: list[str], options: Options) -> None:
        self._file = file
        self._header, self._positions = find_header(head, options)
        self.point_is_decimal = self._header.separator == ","
        self.title_lines = self._header.first_line - 1

    def tables(self) -> Iterator[Table]:
        names = self._header.cells
        ignored = [name for position, name in enumerate(names) if position not in self._positions.values()]
        width = 0
        for rows, lines, bytes_read in self._filled_rows():
            # Some programs end every row with a separator, and the header with none.
            width = width or max(len(names), len(rows[0]))
            _require_even_rows(rows, lines, width, named=len(names))
            columns = {
                field: Column(names[position], list(map(str.strip, map(itemgetter(position), rows))), lines)
                for field, position in self._positions.items()
            }
            yield Table(columns, lines, ignored, bytes_read)

    def _filled_rows(self) -> Iterator[tuple[Rows, list[int], int]]:
        """For each block, its rows that are not empty, the lines they start on, and how far the file is read."""
        unfinished: list[str] = []
        next_line = self._header.last_line + 1
        for block in self._file.blocks():
            text = unfinished + block.lines[max(0, next_line - block.first_line) :]
            rows, starts = _parse(text, next_line, self._header.separator)
            first_row = text[: starts[1] - next_line] if rows else text
            require_short_row(first_row, next_line, "Is a quote on this line not closed?")
            unfinished, next_line = text[starts[-1] - next_line :], starts[-1]
            filled = list(map(str.strip, map("".join, rows)))
            if any(filled):
                yield list(compress(rows, filled)), list(compress(starts, filled)), block.bytes_read
        if unfinished:
            raise BadLine(next_line, "a quote is opened and never closed.")


def _parse(text: list[str], first_line: int, separator: str) -> tuple[Rows, list[int]]:
    """The whole rows in `text`, and the line on which each starts, followed by the line after the last."""
    # Strict, or a stray quote could swallow the rows after it into one cell.
    reader = csv.reader(chain(text, [""]), delimiter=separator, skipinitialspace=True, strict=True)
    rows, starts = [], [first_line]
    try:
        for row in reader:
            rows.append(row)
            starts.append(first_line + reader.line_num)
    except csv.Error:
        # Only a cell that goes on in the next block makes the reader fail on the extra, empty line.
        if reader.line_num > len(text):
            return rows, starts
        advice = 'Inside quotes, write a quote as "".'
        raise BadLine(starts[-1], f"a quote is not closed, or text follows a closing quote. {advice}") from None
    return rows[:-1], starts[:-1]


def _require_even_rows(rows: Rows, lines: Sequence[int], width: int, named: int) -> None:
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
