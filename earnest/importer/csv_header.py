"""Finds a CSV file's header and separator, below whatever title it has."""

import csv
import re
from dataclasses import dataclass

from earnest.importer.columns import match_columns, missing_columns, needed_columns, plain_name, wanted_columns
from earnest.importer.layouts import Layout
from earnest.importer.options import Options
from earnest.importer.problems import BadLine
from earnest.importer.times import starts_with_date

_DIGIT = re.compile(r"[-+]?\d")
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
    wanted = set(map(plain_name, wanted_columns(options).values()))

    def likelihood(row: Row) -> tuple[int, int]:
        # Where no row has the names, the refusal lists those of the widest.
        cells = set(map(plain_name, row.cells))
        found = len(names & cells)
        if found == len(names) == 1:
            # Where one name is enough, a title may be just that word.
            return found, len(wanted & cells)
        return (found, 0) if found > 1 else (0, len(row.cells))

    declared = _SEPARATOR_LINE.fullmatch(head[0])
    separators = declared[1] if declared else _SEPARATORS
    header = max((_read_row(head, start, each) for start in range(len(head)) for each in separators), key=likelihood)
    positions = match_columns(header.cells, options, header.first_line)
    if missing := [field for field in needed if field not in positions]:
        raise missing_columns(missing, header.cells, options, header.first_line)
    _require_no_row_above(header, positions, head, options.layout)
    return header, positions


def _read_row(head: list[str], start: int, separator: str) -> Row:
    reader = csv.reader(head[start:], delimiter=separator, skipinitialspace=True)
    cells = [cell.strip() for cell in next(reader)]
    while cells and not cells[-1]:
        cells.pop()
    return Row(cells, separator, start + 1, start + reader.line_num)


def _require_no_row_above(header: Row, positions: dict[str, int], head: list[str], layout: Layout) -> None:
    """Sorting a file moves its header down, and the rows above it would pass for a title."""
    for start in range(header.first_line - 1):
        if not _SEPARATOR_LINE.fullmatch(head[start]) and _fits(
            _read_row(head, start, header.separator), positions, layout
        ):
            raise BadLine(
                start + 1,
                f"this looks like a {layout.noun}, but the header is below it, on line {header.first_line}. "
                "Move the header to the top, or delete this line if it is a title.",
            )


def _fits(row: Row, positions: dict[str, int], layout: Layout) -> bool:
    """Goes by the row's time or else by its number. With neither, by its having more cells than a title."""
    fields = [(layout.fields[name], row.cells[at] if at < len(row.cells) else "") for name, at in positions.items()]
    if not all(cell for field, cell in fields if field.filled):
        return False
    for form, fits in (("time", starts_with_date), ("number", _DIGIT.match)):
        if cells := [cell for field, cell in fields if field.form == form and cell]:
            return any(map(fits, cells))
    return sum(bool(cell) for _, cell in fields) >= min(2, len(fields))
