"""Reads one JSON object to a line."""

from collections.abc import Iterator
from itertools import chain, compress
from typing import Any

import msgspec

from earnest.importer.columns import REQUIRED, Column, Table, match_columns, missing_columns, wanted_columns
from earnest.importer.input_file import Batch, InputFile
from earnest.importer.options import Options
from earnest.importer.problems import BadLine

Record = dict[str, Any]


class JsonLinesFile:
    point_is_decimal = True
    title_lines = 0

    def __init__(self, file: InputFile, options: Options) -> None:
        self._file = file
        self._options = options
        # A number with a fraction stays text, and so exact. It takes the decimal mark that the file's strings have.
        mark = "," if options.decimal_comma else "."
        self._decoder = msgspec.json.Decoder(Record, float_hook=lambda number: number.replace(".", mark))

    def tables(self) -> Iterator[Table]:
        for batch in self._file.batches(self._parse):
            filled = [record is not None for record in batch.rows]
            if any(filled):
                records: list[Any] = list(compress(batch.rows, filled))
                yield self._table(Batch(records, list(compress(batch.lines, filled)), batch.bytes_read))

    def _parse(self, lines: Iterator[str]) -> Iterator[Record | None]:
        return (None if line.isspace() else self._decoder.decode(line) for line in lines)

    def _table(self, batch: Batch[Record]) -> Table:
        options = self._options
        keys = list(dict.fromkeys(chain.from_iterable(batch.rows)))
        found = {field: keys[position] for field, position in match_columns(keys, options, batch.lines[0]).items()}
        needed = (*REQUIRED, "value") if options.value_column else REQUIRED
        if missing := [field for field in wanted_columns(options) if field in needed and field not in found]:
            raise missing_columns(missing, keys, options, batch.lines[0])

        cells = {field: [record.get(key) for record in batch.rows] for field, key in found.items()}
        left_out = 0
        # As over HTTP, a sample may leave its value out. A key that the user named is expected on every line.
        if "value" in cells and options.value_column is None and options.blank_value is None:
            left_out = cells["value"].count(None)
            cells["value"] = [1 if cell is None else cell for cell in cells["value"]]
        columns = {field: _as_text(key, cells[field], batch.lines) for field, key in found.items()}
        return Table(columns, [key for key in keys if key not in found.values()], batch.bytes_read, left_out)


def _as_text(key: str, cells: list[Any], lines: list[int]) -> Column:
    types = set(map(type, cells))
    if types & {bool, list, dict}:
        line = next(line for cell, line in zip(cells, lines, strict=True) if isinstance(cell, bool | list | dict))
        raise BadLine(line, f"{key} must be a string or a number.")
    return Column(key, cells if types == {str} else ["" if cell is None else str(cell) for cell in cells], lines)
