"""Which of a file's columns holds which field of a sample."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from earnest.importer.options import Options
from earnest.importer.problems import BadCell, BadLine, quote

FLAGS = {
    "user": "--user-column",
    "occurred_at": "--time-column",
    "kind": "--kind-column",
    "value": "--value-column",
    "ref": "--ref-column",
    "source": "--source-column",
}
REQUIRED = ("user", "occurred_at", "kind")
_MOST_LISTED = 30
_DIGITS_TO_ZERO = str.maketrans("123456789", "0" * 9)


@dataclass(frozen=True)
class Column:
    name: str
    cells: Sequence[str]
    lines: Sequence[int]

    def shapes(self) -> list[str]:
        """Each cell with 0 for every digit. A column has few shapes, and matching those is what makes reading fast."""
        shapes = "\n".join(self.cells).translate(_DIGITS_TO_ZERO).split("\n")
        if len(shapes) > len(self.cells):
            raise self.fault(next(cell for cell in self.cells if "\n" in cell), "contains a line break.")
        return shapes

    def collect(self, results: Iterable[str]) -> list[str]:
        """Gathers a lazy result for each cell, and blames a BadCell on the cell whose turn it was."""
        converted: list[str] = []
        try:
            converted.extend(results)
        except BadCell as problem:
            raise self.fault(self.cells[len(converted)], str(problem)) from None
        return converted

    def line_of(self, cell: str) -> int:
        return self.lines[self.cells.index(cell)]

    def fault(self, cell: str, problem: str) -> BadLine:
        return BadLine(self.line_of(cell), f"{self.name} {quote(cell)} {problem}" if cell else f"{self.name} {problem}")


@dataclass(frozen=True)
class Table:
    """Some rows of the file, by field. Both formats are read into this."""

    columns: dict[str, Column]
    ignored: list[str]
    bytes_read: int
    values_left_out: int = 0


def _named_columns(options: Options) -> dict[str, str]:
    """The fields for which the user named a column."""
    names = {
        "user": options.user_column,
        "occurred_at": options.time_column,
        "kind": options.kind_column,
        "value": options.value_column,
        "ref": options.ref_column,
        "source": options.source_column,
    }
    return {field: name for field, name in names.items() if name is not None}


def _wanted_columns(options: Options) -> dict[str, str]:
    """The name to look for, for each field that may come from the file."""
    named = _named_columns(options)
    fixed = {"kind": options.kind, "source": options.source}
    taken = set(map(plain_name, named.values()))
    defaults = (field for field in FLAGS if fixed.get(field) is None)
    return {field: field for field in defaults if field in REQUIRED or plain_name(field) not in taken} | named


def needed_columns(options: Options) -> dict[str, str]:
    """The wanted columns without which the file is refused."""
    needed = {*REQUIRED, *_named_columns(options), *(() if options.blank_value is None else ("value",))}
    return {field: name for field, name in _wanted_columns(options).items() if field in needed}


def plain_name(name: str) -> str:
    """The same for `occurred_at`, `Occurred At` and `occurredAt`."""
    return re.sub(r"[\s_\-\ufeff]", "", name).casefold()


def match_columns(names: Sequence[str], options: Options, line: int) -> dict[str, int]:
    """The position among `names` of each field that has one."""
    plain_names = list(map(plain_name, names))
    positions = {}
    for field, wanted in _wanted_columns(options).items():
        found = [position for position, name in enumerate(plain_names) if name == plain_name(wanted)]
        if len(found) > 1:
            rivals = list_names([names[position] for position in found])
            raise BadLine(line, f"more than one column could hold the {field}: {rivals}. Rename all but one.")
        if found:
            positions[field] = found[0]
    return positions


def missing_columns(fields: Sequence[str], names: Sequence[str], options: Options, line: int) -> BadLine:
    """Names every flag that is needed, so that one more try is enough."""
    wanted = _wanted_columns(options)
    flags = ("--kind-column (or --kind, one for all rows)" if field == "kind" else FLAGS[field] for field in fields)
    return BadLine(
        line,
        f"found no column named {list_names([wanted[field] for field in fields])} among {list_names(names)}. "
        f"Say which to use with {', '.join(flags)}.",
    )


def list_names(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(map(quote, names[:_MOST_LISTED])) + more
