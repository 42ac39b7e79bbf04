"""A form's text, as the arguments of a function, and back.

A field is named for its argument. An array of objects has fields such as `prizes.0.amount`; `reviews.0` holds a whole
object, and `reviews.*.decision` goes into each.
"""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Mapping
from datetime import timedelta
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qsl

import msgspec

from earnest.catalog import Field
from earnest_api.arguments import from_text, refusing_bad_json
from earnest_api.operation import Operation
from earnest_api.problems import Problem

_SECONDS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}
_TOGETHER = (("quiet_from", "quiet_until"), ("asset", "rate", "asset_decimals"))


def read_fields(encoded: str) -> dict[str, str]:
    """Boxes ticked under one name come as lines."""
    fields: dict[str, list[str]] = defaultdict(list)
    try:
        for name, text in parse_qsl(encoded, keep_blank_values=True, errors="strict", max_num_fields=5000):
            fields[name].append(text.replace("\r\n", "\n"))
    except ValueError:
        raise Problem("malformed_request", "the form is not UTF-8, or has over 5,000 fields") from None
    return {name: "\n".join(texts) for name, texts in fields.items()}


def arguments_of(operation: Operation, fields: Mapping[str, str]) -> dict[str, Any]:
    """A form that edits has `_was`. Then only what was changed is sent, so that it undoes nobody else's edit."""
    with refusing_bad_json():
        was = msgspec.json.decode(fields["_was"], type=dict[str, str]) if "_was" in fields else None
        arguments, cleared = {}, []
        for field in operation.fields:
            given = _filled(fields, field.name)
            is_shown = any(name.partition(".")[0] == field.name for name in fields)
            changed = was is None or any(_filled(fields, name) != _filled(was, name) for name in _together(field.name))
            if field.default is not None and not (is_shown and changed):
                continue
            if value := given and _rows(given) if field.type == "jsonb" else given.get(field.name):
                arguments[field.name] = _convert(field, value)
            # No scope ticked must not come out as the default scopes.
            elif field.default is None or field.name == "scopes":
                raise Problem("missing_argument", f"{field.name} is required", "Fill it in, or tick at least one.")
            elif field.type == "text[]" and was is not None:
                arguments[field.name] = []
            elif was is not None:
                cleared.append(field.name)
    if cleared and not any(field.name == "clear" for field in operation.fields):
        raise Problem("missing_argument", f"{cleared[0]} is required", "Fill it in.")
    return arguments | ({"clear": cleared} if cleared else {})


def _together(argument: str) -> tuple[str, ...]:
    """The function wants these given as one."""
    return next((names for names in _TOGETHER if argument in names), (argument,))


def _filled(fields: Mapping[str, str], argument: str) -> dict[str, str]:
    # A name may be made of any other kind of space.
    return {name: text for name, text in fields.items() if name.partition(".")[0] == argument and text.strip(" \t\n")}


def _rows(given: Mapping[str, str]) -> str | None:
    rows: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, text in given.items():
        index, _, column = name.partition(".")[2].partition(".")
        rows[index] |= {column: text.strip()} if column else msgspec.json.decode(text, type=dict[str, Any])
    shared = rows.pop("*", {})
    return msgspec.json.encode([shared | row for row in rows.values()]).decode() if rows else None


def _convert(field: Field, text: str) -> Any:
    match field.type:
        case "text" | "jsonb":
            return text
        case "text[]":
            return [line.strip() for line in text.splitlines() if line.strip()]
        case "numeric[]":
            return [_convert(Field(field.name, "numeric"), word) for word in re.split(r",?\s+", text.strip(", \n"))]
        case "numeric" if "," in text:
            # It may part thousands, decimals or the items of a list, and a wrong guess would move money.
            hint = "Write an amount like 1234.50, and a list like 100, 50."
            raise Problem("invalid_argument", f"{field.name} {text[:50]!r} has a comma", hint)
        case "interval":
            return _duration(field.name, text)
        case "timestamp with time zone":
            # As a datetime-local input gives it. The console's times are UTC.
            return from_text(field, f"{text}:00Z")
    return from_text(field, text.strip())


def _duration(name: str, text: str) -> timedelta:
    if written := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *([a-z]+?)s?", text.strip().lower()):
        for unit, seconds in _SECONDS.items():
            if unit.startswith(written[2]) and written[2] != "m":
                return timedelta(seconds=min(float(written[1]) * seconds, 1e12))
    raise Problem("invalid_argument", f"{name} {text[:50]!r} is no duration", "Write it like 90 minutes or 7 days.")


def duration_in_words(iso: str | None) -> str:
    """Of a duration as the API writes it: in seconds."""
    if not iso:
        return ""
    total = Decimal(iso.strip("PTS"))
    unit = next((unit for unit, seconds in _SECONDS.items() if total and total % seconds == 0), "second")
    count = total / _SECONDS[unit]
    return f"{count:f} {unit}{'' if count == 1 else 's'}"


def fields_of(operation: Operation, row: Mapping[str, Any]) -> dict[str, str]:
    """What a form that edits the row starts with."""
    fields: dict[str, str] = {}
    for field in operation.fields:
        match row.get(field.name), field.type:
            case None, _:
                continue
            case rows, "jsonb":
                for index, item in enumerate(rows):
                    fields |= {f"{field.name}.{index}.{key}": str(value) for key, value in item.items() if value}
            case value, "interval":
                fields[field.name] = duration_in_words(value)
            case value, "time without time zone":
                fields[field.name] = value[:5]
            case list(values), _:
                fields[field.name] = ("\n" if field.type == "text[]" else ", ").join(values)
            case value, _:
                fields[field.name] = str(value).lower() if isinstance(value, bool) else str(value)
    return fields


@dataclasses.dataclass(frozen=True)
class Form:
    """One form of a page, for the macros."""

    id: str
    values: Mapping[str, str]
    hidden: Mapping[str, str] = dataclasses.field(default_factory=dict)
    was_sent: bool = False
    """It came back refused or as a preview, so it shows what was typed."""

    def value(self, name: str, suggested: str = "") -> str:
        """A form that edits takes no suggestion, which would be saved as a change."""
        return self.values.get(name, "" if "_was" in self.hidden else suggested)

    def is_blamed(self, name: str, problem: Problem | None) -> bool:
        """A refusal names the argument, where the page shows a label."""
        return bool(self.was_sent and problem and re.match(rf"{re.escape(name)}\b", problem.detail or ""))
