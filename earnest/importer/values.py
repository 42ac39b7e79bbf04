"""Respells numbers as plain decimals, digit for digit."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal

from earnest.importer.columns import Column
from earnest.importer.convention import Convention, Readings
from earnest.importer.options import Options
from earnest.importer.problems import BadCell

POINT, COMMA = "decimal-point", "decimal-comma"

_SPACERS = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}'\N{RIGHT SINGLE QUOTATION MARK}"


def _number(mark: str, grouping: str) -> re.Pattern[str]:
    """Groups are of three digits, or of two before the last, as in India."""
    grouped = rf"[1-9]\d{{0,2}}(?P<group>[{grouping}{_SPACERS}])(?:(?:\d{{3}}(?P=group))*|(?:\d\d(?P=group))+)\d{{3}}"
    return re.compile(
        rf"(?P<sign>[+-]?)(?=[{mark}]?\d)(?P<whole>\d*|{grouped})(?:[{mark}](?P<fraction>\d*))?"
        r"(?P<exponent>[eE][+-]?\d{1,3})?",
        re.ASCII,
    )


_NUMBERS = {POINT: _number(".", grouping=","), COMMA: _number(",", grouping=".")}
_PLAIN = {
    None: re.compile(r"[0-9]+"),
    POINT: re.compile(r"[0-9]+(?:\.[0-9]+)?"),
    COMMA: re.compile(r"[0-9]+(?:,[0-9]+)?"),
}


class Values:
    def __init__(self, options: Options, point_is_decimal: bool, look_ahead: Callable[[], Iterable[Column]]) -> None:
        chosen = None if options.decimal_comma is None else COMMA if options.decimal_comma else POINT
        self.mark = Convention(self._readings, lambda: _marked(look_ahead()), chosen)
        self._point_is_decimal = point_is_decimal and chosen is None
        self._blank_value = options.blank_value

    def read(self, column: Column) -> Sequence[str]:
        if not all(map(_PLAIN[self.mark.chosen].fullmatch, set(column.shapes()))):
            return column.collect(map(self._read_value, column.cells))
        return [cell.replace(",", ".") for cell in column.cells] if self.mark.chosen == COMMA else column.cells

    def _read_value(self, text: str) -> str:
        if _PLAIN[self.mark.chosen].fullmatch(text):
            return text.replace(",", ".")
        if not text.strip():
            if self._blank_value is None:
                raise BadCell("is empty. Fill it in, delete the row, or say what it means with --blank-value.")
            return str(self._blank_value)
        if readings := self._readings(text):
            return self.mark.choose(readings)
        raise BadCell("is not a number.")

    def _readings(self, text: str) -> Readings:
        matches = ((mark, pattern.fullmatch(text.strip())) for mark, pattern in _NUMBERS.items())
        readings = {mark: _plain_decimal(match) for mark, match in matches if match}
        if self._point_is_decimal and "." in text and POINT in readings:
            readings.pop(COMMA, None)
        return readings


def _marked(columns: Iterable[Column]) -> Iterator[tuple[int, str]]:
    for column in columns:
        yield from ((line, cell) for line, cell in zip(column.lines, column.cells, strict=True) if not cell.isdigit())


def _plain_decimal(number: re.Match[str]) -> str:
    sign, whole, group, fraction, exponent = number.groups("")
    return format(Decimal(f"{sign}{whole.replace(group, '')}.{fraction}{exponent}"), "f")
