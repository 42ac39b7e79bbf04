"""What the user said about the file."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from earnest.importer.layouts import SAMPLES, Layout

COLUMN_OPTIONS = {
    "user": "user_column",
    "occurred_at": "time_column",
    "value": "value_column",
    "kind": "kind_column",
    "ref": "ref_column",
    "source": "source_column",
}
"""The fields whose column has a flag of its own."""
FIXED_FIELDS = ("kind", "source", "currency", "task")
"""Those that a flag can give for all rows."""


@dataclass(frozen=True)
class Options:
    layout: Layout = SAMPLES
    columns: Mapping[str, str] = field(default_factory=dict)
    """From --column, by `field` or by `layout.field`."""
    user_column: str | None = None
    time_column: str | None = None
    value_column: str | None = None
    kind_column: str | None = None
    ref_column: str | None = None
    source_column: str | None = None
    kind: str | None = None
    source: str | None = None
    currency: str | None = None
    task: str | None = None
    blank_value: int | None = None
    day_first: bool | None = None
    decimal_comma: bool | None = None
    encoding: str = "utf-8-sig"
    format: str | None = None

    def named_columns(self) -> dict[str, str]:
        """The layout's fields for which the user named a column."""
        flagged = {name: getattr(self, option) for name, option in COLUMN_OPTIONS.items()}
        names = {
            name: self.columns.get(f"{self.layout.name}.{name}", self.columns.get(name, flagged.get(name)))
            for name in self.layout.fields
        }
        return {name: column for name, column in names.items() if column is not None}

    def fixed_values(self) -> dict[str, str]:
        """The layout's fields for which the user gave one value for all rows."""
        values = {name: getattr(self, name) for name in FIXED_FIELDS}
        return {name: value for name, value in values.items() if value is not None and name in self.layout.fields}
