"""What the user said about the file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    user_column: str | None = None
    time_column: str | None = None
    value_column: str | None = None
    kind_column: str | None = None
    ref_column: str | None = None
    source_column: str | None = None
    kind: str | None = None
    source: str | None = None
    blank_value: int | None = None
    day_first: bool | None = None
    decimal_comma: bool | None = None
    encoding: str = "utf-8-sig"
    format: str | None = None
