"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal

# Where a spreadsheet may see a cell begin: at the start, and after the separator of another locale.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@＝＋－＠])""")  # noqa: RUF001


def as_csv(
    columns: Sequence[str], rows: Iterable[Mapping[str, object]], numbers: Collection[str], *, header: bool = True
) -> str:
    """Outside the columns of numbers, an apostrophe goes before whatever would be read as a formula."""
    output = io.StringIO()
    writer = csv.writer(output)
    if header:
        writer.writerow(columns)
    for row in rows:
        writer.writerow(row[name] if name in numbers else _as_text(row[name]) for name in columns)
    return output.getvalue()


def _as_text(value: object) -> object:
    if isinstance(value, Decimal):
        return f"{value:f}"
    return _FORMULA.sub("'", value) if isinstance(value, str) else value
