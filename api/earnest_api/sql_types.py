"""How each SQL type travels as JSON."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any
from uuid import UUID

import msgspec


@dataclass(frozen=True)
class SqlType:
    python: Any
    """What msgspec reads an argument as."""
    schema: dict[str, Any]
    to_json: str = "{}"
    """The SQL that makes a column ready for to_json()."""
    argument_schema: dict[str, Any] | None = None


def _integer(bits: int) -> SqlType:
    limit = 2 ** (bits - 1) - 1
    return SqlType(
        Annotated[int, msgspec.Meta(ge=-limit, le=limit)], {"type": "integer", "format": f"int{max(bits, 32)}"}
    )


_TIME_OF_DAY = r"^([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9])?$"

SQL_TYPES = {
    "text": SqlType(str, {"type": "string"}),
    "boolean": SqlType(bool, {"type": "boolean"}),
    "smallint": _integer(16),
    "integer": _integer(32),
    "bigint": _integer(64),
    "uuid": SqlType(UUID, {"type": "string", "format": "uuid"}),
    "date": SqlType(date, {"type": "string", "format": "date"}),
    "time without time zone": SqlType(
        Annotated[str, msgspec.Meta(pattern=_TIME_OF_DAY)], {"type": "string", "pattern": _TIME_OF_DAY}
    ),
    "text[]": SqlType(list[str], {"type": "array", "items": {"type": "string"}}),
    "jsonb": SqlType(msgspec.Raw, {"description": "A JSON object or array."}),
    "interval": SqlType(
        timedelta, {"type": "string", "format": "duration"}, "'PT' || trim_scale(extract(epoch from {})) || 'S'"
    ),
    # A string, because many JSON readers round a number to 53 bits.
    "numeric": SqlType(
        Decimal,
        {"type": "string", "format": "decimal"},
        "{}::text",
        argument_schema={"type": ["string", "number"], "format": "decimal"},
    ),
    "numeric[]": SqlType(
        list[Decimal],
        {"type": "array", "items": {"type": "string", "format": "decimal"}},
        "{}::text[]",
        argument_schema={"type": "array", "items": {"type": ["string", "number"], "format": "decimal"}},
    ),
    "timestamp with time zone": SqlType(
        Annotated[datetime, msgspec.Meta(tz=True)],
        {"type": "string", "format": "date-time"},
        "(to_json({} at time zone 'UTC') #>> '{{}}') || 'Z'",
    ),
}
