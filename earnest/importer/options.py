"""What the user said about the file."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from earnest.importer.layouts import SAMPLES, Layout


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
        flagged = {
            "user": self.user_column,
            "occurred_at": self.time_column,
            "kind": self.kind_column,
            "value": self.value_column,
            "ref": self.ref_column,
            "source": self.source_column,
        }
        names = {
            name: self.columns.get(f"{self.layout.name}.{name}", self.columns.get(name, flagged.get(name)))
            for name in self.layout.fields
        }
        return {name: column for name, column in names.items() if column is not None}

    def fixed_values(self) -> dict[str, str]:
        """The layout's fields for which the user gave one value for all rows."""
        values = {"kind": self.kind, "source": self.source, "currency": self.currency, "task": self.task}
        return {name: value for name, value in values.items() if value is not None and name in self.layout.fields}
