"""Which of a file's columns holds which field."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress

from earnest.importer.layouts import SAMPLES
from earnest.importer.options import COLUMN_OPTIONS, Options
from earnest.importer.problems import BadCell, BadLine, quote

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

    def without_blanks(self) -> "Column":
        return Column(self.name, list(filter(None, self.cells)), list(compress(self.lines, self.cells)))

    def line_of(self, cell: str) -> int:
        return self.lines[self.cells.index(cell)]

    def fault(self, cell: str, problem: str) -> BadLine:
        return BadLine(self.line_of(cell), f"{self.name} {quote(cell)} {problem}" if cell else f"{self.name} {problem}")


@dataclass(frozen=True)
class Table:
    """Some rows of the file, by field. Both formats are read into this."""

    columns: dict[str, Column]
    lines: Sequence[int]
    ignored: list[str]
    bytes_read: int
    values_left_out: int = 0


def wanted_columns(options: Options) -> dict[str, str]:
    """The name to look for, for each field that may come from the file."""
    named, fixed = options.named_columns(), options.fixed_values()
    taken = set(map(plain_name, named.values()))
    return {
        name: name
        for name, field in options.layout.fields.items()
        if name not in fixed and (field.required or plain_name(name) not in taken)
    } | named


def needed_columns(options: Options) -> dict[str, str]:
    """The wanted columns without which the file is refused."""
    asked_for = {*options.named_columns(), *(() if options.blank_value is None else ("value",))}
    fields = options.layout.fields
    return {
        field: name for field, name in wanted_columns(options).items() if fields[field].required or field in asked_for
    }


def flag_for(field: str, options: Options) -> str:
    """How to say which column holds the field."""
    if options.layout is SAMPLES:
        flag = f"--{COLUMN_OPTIONS[field].replace('_', '-')}"
    else:
        flag = f"--column {options.layout.name}.{field}=NAME"
    return f"{flag} (or --{field}, one for all rows)" if field in ("kind", "currency", "task") else flag


def plain_name(name: str) -> str:
    """The same for `occurred_at`, `Occurred At` and `occurredAt`."""
    return re.sub(r"[\s_\-\ufeff]", "", name).casefold()


def match_columns(names: Sequence[str], options: Options, line: int) -> dict[str, int]:
    """The position among `names` of each field that has one."""
    plain_names = list(map(plain_name, names))
    positions = {}
    for field, wanted in wanted_columns(options).items():
        found = [position for position, name in enumerate(plain_names) if name == plain_name(wanted)]
        if len(found) > 1:
            rivals = list_names([names[position] for position in found])
            raise BadLine(line, f"more than one column could hold the {field}: {rivals}. Rename all but one.")
        if found:
            positions[field] = found[0]
    return positions


def missing_columns(fields: Sequence[str], names: Sequence[str], options: Options, line: int) -> BadLine:
    """Names every flag that is needed, so that one more try is enough."""
    wanted = wanted_columns(options)
    flags = (flag_for(field, options) for field in fields)
    return BadLine(
        line,
        f"found no column named {list_names([wanted[field] for field in fields])} among {list_names(names)}. "
        f"Say which to use with {', '.join(flags)}.",
    )


def list_names(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(map(quote, names[:_MOST_LISTED])) + more
