"""Finds a CSV file's header and separator, below whatever title it has."""

import csv
import re
from dataclasses import dataclass

from earnest.importer.columns import REQUIRED, match_columns, missing_columns, needed_columns, plain_name
from earnest.importer.options import Options
from earnest.importer.problems import BadLine
from earnest.importer.times import starts_with_date

_SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\n ])"?\s*', re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    cells: list[str]
    separator: str
    first_line: int
    last_line: int


def find_header(head: list[str], options: Options) -> tuple[Row, dict[str, int]]:
    """The first row that has the needed names, and the position in it of each field."""
    needed = needed_columns(options)
    names = set(map(plain_name, needed.values()))

    def likelihood(row: Row) -> tuple[int, int]:
        # Where no row has the names, the refusal lists those of the widest.
        found = len(names.intersection(map(plain_name, row.cells)))
        return (found, 0) if found > 1 else (0, len(row.cells))

    declared = _SEPARATOR_LINE.fullmatch(head[0])
    separators = declared[1] if declared else _SEPARATORS
    header = max((_read_row(head, start, each) for start in range(len(head)) for each in separators), key=likelihood)
    positions = match_columns(header.cells, options, header.first_line)
    if missing := [field for field in needed if field not in positions]:
        raise missing_columns(missing, header.cells, options, header.first_line)
    _require_no_sample_above(header, positions, head)
    return header, positions


def _read_row(head: list[str], start: int, separator: str) -> Row:
    reader = csv.reader(head[start:], delimiter=separator, skipinitialspace=True)
    cells = [cell.strip() for cell in next(reader)]
    while cells and not cells[-1]:
        cells.pop()
    return Row(cells, separator, start + 1, start + reader.line_num)


def _require_no_sample_above(header: Row, positions: dict[str, int], head: list[str]) -> None:
    """Sorting a file moves its header down, and the rows above it would pass for a title."""
    last_required = max(positions[field] for field in (*REQUIRED, "value") if field in positions)
    for start in range(header.first_line - 1):
        cells = _read_row(head, start, header.separator).cells
        if len(cells) > last_required and starts_with_date(cells[positions["occurred_at"]]):
            raise BadLine(
                start + 1,
                f"this looks like a sample, but the header is below it, on line {header.first_line}. "
                "Move the header to the top.",
            )
