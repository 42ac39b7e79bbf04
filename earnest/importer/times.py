"""Respells dates and times in ISO 8601. A time with no offset is left without one."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from functools import cache

from earnest.importer.columns import Column
from earnest.importer.convention import Convention, Readings
from earnest.importer.problems import EMPTY, BadCell

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"

# What the database takes as it stands.
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?( ?(Z|[+-]\d\d(:?\d\d)?))?)?", re.ASCII)
_BEFORE_CLOCK = re.compile(r"[\sTt](?=\d\d?(?::|\s?[AaPp]\.?[Mm]))")
_CLOCK = re.compile(
    r"(?P<hour>\d\d?)(?::(?P<minute>[0-5]\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?)?"
    r" ?(?:(?P<half>[ap])\.? ?m\.?)?"
    r" ?(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<offset_hours>\d\d?)(?::?(?P<offset_minutes>\d\d))?)?",
    re.ASCII,
)
_EITHER_FIRST = re.compile(r"(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)\.?", re.ASCII)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* )?"
_DAY, _MONTH_NAME = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[a-z]{3,9})"
_UNMISTAKABLE = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"(?P<year>\d{4})[/.-] ?(?P<month>\d\d?|[a-z]{3,9})[/.-] ?(?P<day>\d\d?)\.?",
        rf"{_WEEKDAY}{_DAY}[ ./-]+{_MONTH_NAME}[ .,/-]+(?P<year>\d{{4}}|\d\d)",
        rf"{_WEEKDAY}{_MONTH_NAME}[ ./-]+{_DAY}[ ,/-]+(?P<year>\d{{4}}|\d\d)",
    )
]
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, 9)}

_MOST_REMEMBERED = 100_000
"""Room for every second of a day."""


class Times:
    def __init__(self, day_first: bool | None, look_ahead: Callable[[], Iterable[Column]]) -> None:
        chosen = None if day_first is None else DAY_FIRST if day_first else MONTH_FIRST
        self.order = Convention(_date_readings, lambda: _dates(look_ahead()), chosen)
        # Whole times may never repeat, but their dates and their clocks do.
        self._date = cache(self._read_date)
        self._clock = cache(_read_clock)

    def read(self, column: Column) -> Sequence[str]:
        shapes = column.shapes()
        if all(map(_ISO.fullmatch, set(shapes))):
            return column.cells
        read_date, read_clock = self._date, self._clock
        for remembered in (read_date, read_clock):
            if remembered.cache_info().currsize > _MOST_REMEMBERED:
                remembered.cache_clear()
        cuts = zip(column.cells, _date_lengths(shapes), strict=True)
        return column.collect(read_date(cell[:cut]) + read_clock(cell[cut + 1 :]) for cell, cut in cuts)

    def _read_date(self, text: str) -> str:
        readings = _date_readings(text)
        if not readings:
            raise BadCell(_why_not_a_date(text))
        meaning = self.order.choose(readings)
        numbers = _EITHER_FIRST.fullmatch(_tidy(text))
        if numbers and len(numbers[4]) == 2 and self.order.decided_by and self.order.chosen == DAY_FIRST:
            raise BadCell("could start with its day or with its year. Pass --day-first, or write the years in full.")
        return meaning


def starts_with_date(text: str) -> bool:
    return bool(_date_readings(text[: _date_length(text)]))


def _date_length(text: str) -> int:
    match = _BEFORE_CLOCK.search(text)
    return match.start() if match else len(text)


def _date_lengths(shapes: list[str]) -> Iterator[int]:
    lengths = {shape: _date_length(shape) for shape in set(shapes)}
    return map(lengths.__getitem__, shapes)


def _dates(columns: Iterable[Column]) -> Iterator[tuple[int, str]]:
    for column in columns:
        first_lines: dict[str, int] = {}
        for line, cell, cut in zip(column.lines, column.cells, _date_lengths(column.shapes()), strict=True):
            first_lines.setdefault(cell[:cut], line)
        yield from ((line, text) for text, line in first_lines.items())


def _date_readings(text: str) -> Readings:
    text = _tidy(text)
    orders = {}
    if match := _EITHER_FIRST.fullmatch(text):
        first, _, second, year = match.groups()
        orders = {DAY_FIRST: (year, second, first), MONTH_FIRST: (year, first, second)}
    elif match := next(filter(None, (pattern.fullmatch(text) for pattern in _UNMISTAKABLE)), None):
        orders = dict.fromkeys((DAY_FIRST, MONTH_FIRST), (match["year"], match["month"], match["day"]))

    readings = {}
    for order, (year, month, day) in orders.items():
        century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
        with suppress(ValueError):
            readings[order] = date(century + int(year), _MONTHS.get(month) or int(month), int(day)).isoformat()
    return readings


def _why_not_a_date(text: str) -> str:
    if not text.strip():
        return EMPTY
    if re.fullmatch(r"\d+(?:[.,]\d+)?", text):
        return "is a bare number, such as a spreadsheet's serial or a Unix time. Write it as 2024-01-31 18:30."
    return "is not a date and time that exists, in a known spelling such as 2024-01-31 18:30."


def _read_clock(text: str) -> str:
    if not text:
        return ""
    clock = _CLOCK.fullmatch(_tidy(text))
    if not clock or int(clock["hour"]) > (12 if clock["half"] else 23):
        raise BadCell("has no time of day like 18:30, 6:30:15 PM or 18:30+01:00. A zone must be an offset, or UTC.")
    hour, minute, second, fraction, half, utc, sign, offset_hours, offset_minutes = clock.groups()
    if half:
        hour = str(int(hour) % 12 + (12 if half == "p" else 0))
    zone = f"{sign}{offset_hours:0>2}:{offset_minutes or '00'}" if sign else "Z" if utc else ""
    return f"T{hour:0>2}:{minute or '00'}:{second or '00'}{f'.{fraction}' if fraction else ''}{zone}"


def _tidy(text: str) -> str:
    return " ".join(text.lower().split()).removesuffix(" at").removesuffix(",")
