"""Checks ids and other names for damage. An id is never respelled: the same bytes over HTTP must match."""

import re
import unicodedata
from collections.abc import Sequence

from earnest.importer.columns import Column
from earnest.importer.layouts import Field
from earnest.importer.problems import EMPTY, quote

_ROUNDED = r"\d(?:[.,]\d+)?[Ee]\+\d+"
_MANGLED = {"id": re.compile(rf"{_ROUNDED}|\d+[.,]0+"), "ref": re.compile(_ROUNDED)}
_MOST_KINDS_COMPARED = 10_000


class Names:
    def __init__(self) -> None:
        self.first_decomposed_line: int | None = None
        self._kinds: dict[str, tuple[str, int]] = {}

    def read(self, field: Field, column: Column) -> Sequence[str | None]:
        cells = column.cells
        joined = "\n".join(cells)
        if field.filled and not all(cells):
            raise column.fault("", EMPTY)
        # PostgreSQL cannot receive this one character, so it could not name the item that has it.
        if "\0" in joined:
            raise column.fault(next(cell for cell in cells if "\0" in cell), "contains a NUL character.")
        if field.form in _MANGLED and any(mark in joined for mark in "+.,"):
            for cell in filter(_MANGLED[field.form].fullmatch, cells):
                raise column.fault(cell, "is an id that was turned into a number. Export that column as text.")
        if field.form == "kind":
            cells = cells if _is_composed(joined) else [unicodedata.normalize("NFC", cell) for cell in cells]
            self._require_one_spelling(Column(column.name, cells, column.lines))
        elif self.first_decomposed_line is None and not _is_composed(joined):
            self.first_decomposed_line = column.line_of(next(cell for cell in cells if not _is_composed(cell)))
        return cells if all(cells) else [cell or None for cell in cells]

    def _require_one_spelling(self, column: Column) -> None:
        """`Steps` beside `steps` would be a second kind, which no task counts."""
        for kind in dict.fromkeys(column.cells):
            likeness = unicodedata.normalize("NFKC", kind).casefold().strip(" .")
            if likeness in self._kinds:
                first, line = self._kinds[likeness]
                if kind != first:
                    problem = f"and {quote(first)} on line {line} would be two kinds. Spell them alike."
                    raise column.fault(kind, problem)
            elif len(self._kinds) < _MOST_KINDS_COMPARED:
                self._kinds[likeness] = kind, column.line_of(kind)


def _is_composed(text: str) -> bool:
    return unicodedata.is_normalized("NFC", text)
