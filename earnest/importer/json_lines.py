"""Reads one JSON object to a line."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import msgspec

from earnest.errors import EarnestError
from earnest.importer.columns import Column, Table, flag_for, match_columns, missing_columns, needed_columns
from earnest.importer.input_file import Block, InputFile
from earnest.importer.layouts import Field
from earnest.importer.options import Options
from earnest.importer.problems import BadLine, quote

Record = dict[str, Any]


class JsonLinesFile:
    point_is_decimal = True
    title_lines = 0

    def __init__(self, file: InputFile, options: Options) -> None:
        self._file = file
        self._options = options
        # A number with a fraction stays text, and so exact. It takes the decimal mark that the file's strings have.
        as_text = (lambda number: number.replace(".", ",")) if options.decimal_comma else str
        self._decoder = msgspec.json.Decoder(Record, float_hook=as_text)

    def tables(self) -> Iterator[Table]:
        unseen = needed_columns(self._options)
        keys: list[str] = []
        for block in self._file.blocks():
            records, lines = self._parse(block)
            if not records:
                continue
            keys = list(dict.fromkeys(chain.from_iterable(records)))
            found = self._match_keys(keys, lines[0])
            unseen = {field: key for field, key in unseen.items() if field not in found}
            yield self._table(records, lines, keys, found, block.bytes_read)
        if keys and unseen:
            field, key = unseen.popitem()
            raise EarnestError(
                f"no line has the key {quote(key)}. Say which to use with {flag_for(field, self._options)}."
            )

    def _parse(self, block: Block) -> tuple[list[Record], list[int]]:
        records, lines = [], []
        decode = self._decoder.decode
        for line, text in enumerate(block.lines, block.first_line):
            try:
                records.append(decode(text))
                lines.append(line)
            except (msgspec.DecodeError, RecursionError) as error:
                if not text.isspace():
                    problem = f"{quote(text.strip())} is not one whole JSON object ({error})."
                    raise BadLine(line, problem) from None
        return records, lines

    def _match_keys(self, keys: list[str], line: int) -> dict[str, str]:
        """The key of each field, among those of one block. A field that may be left out can turn up in a later one."""
        found = {field: keys[position] for field, position in match_columns(keys, self._options, line).items()}
        optional = [name for name, field in self._options.layout.fields.items() if self._may_be_blank(field)]
        if missing := [field for field in needed_columns(self._options) if field not in (*found, *optional)]:
            raise missing_columns(missing, keys, self._options, line)
        return found

    def _may_be_blank(self, field: Field) -> bool:
        return not field.filled or (field.form == "number" and self._options.blank_value is not None)

    def _table(
        self, records: list[Record], lines: list[int], keys: list[str], found: dict[str, str], bytes_read: int
    ) -> Table:
        cells = {field: [record.get(key) for record in records] for field, key in found.items()}
        for name, field in self._options.layout.fields.items():
            if field.form == "number":
                cells.setdefault(name, [None] * len(records))
        values = cells.get("value", [])
        # As over HTTP, a sample may leave its value out. A key that the user named is expected on every line.
        left_out = 0 if "value" in needed_columns(self._options) else values.count(None)
        if left_out:
            cells["value"] = [1 if value is None else value for value in values]
        columns = {field: _as_text(found.get(field, field), cells[field], lines) for field in cells}
        return Table(columns, lines, [key for key in keys if key not in found.values()], bytes_read, left_out)


def _as_text(key: str, cells: list[Any], lines: list[int]) -> Column:
    types = set(map(type, cells))
    if types & {bool, list, dict}:
        line = next(line for cell, line in zip(cells, lines, strict=True) if isinstance(cell, bool | list | dict))
        raise BadLine(line, f"{key} must be a string or a number.")
    return Column(key, cells if types == {str} else ["" if cell is None else str(cell) for cell in cells], lines)
