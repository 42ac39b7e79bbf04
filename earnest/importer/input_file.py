"""Reads a file or a pipe as batches of numbered rows, in bounded memory, as often as needed."""

import csv
import io
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, BinaryIO, Generic, TypeVar

import msgspec

from earnest.errors import EarnestError
from earnest.importer.problems import BadLine

MAX_ROW_CHARACTERS = 1_000_000
MAX_BATCH_ROWS = 10_000
_MAX_BATCH_CHARACTERS = 2_000_000
_READ_BYTES = 64 * 1024

Row = TypeVar("Row")


@dataclass(frozen=True)
class Batch(Generic[Row]):
    rows: list[Row]
    lines: list[int]
    """The line on which each row starts."""
    bytes_read: int


@dataclass
class InputFile:
    encoding: str
    stored: BinaryIO
    pipe: BinaryIO | None = None
    """Where the bytes come from that are not stored yet."""

    def size(self) -> int | None:
        return None if self.pipe else self.stored.seek(0, io.SEEK_END)

    def read_at(self, offset: int, size: int) -> bytes:
        self.stored.seek(offset)
        data = self.stored.read(size)
        if not data and self.pipe:
            data = self.pipe.read(size)
            self.stored.write(data)
            if len(data) < size:
                self.pipe = None
        return data

    def head(self) -> list[str]:
        """The first lines, for telling the format and finding the header."""
        first = next(self.batches(iter), None)
        if not first or not any(map(str.strip, first.rows)):
            raise EarnestError("the file is empty")
        return first.rows

    def batches(self, parse: Callable[[Iterator[str]], Iterator[Row]], skip: int = 0) -> Iterator[Batch[Row]]:
        """One pass from the top. `parse` makes rows of the lines after the first `skip`, and must not read ahead."""
        position = _Position(self)
        text = io.TextIOWrapper(io.BufferedReader(position, _READ_BYTES), self.encoding)
        lines_read = row_size = batch_size = 0
        row_line = skip + 1

        def bounded_lines() -> Iterator[str]:
            nonlocal lines_read, row_size
            while line := text.readline(MAX_ROW_CHARACTERS + 1):
                lines_read += 1
                row_size += len(line)
                if row_size > MAX_ROW_CHARACTERS:
                    raise _too_long(row_line, spans_lines=lines_read > row_line)
                yield line

        rows: list[Row] = []
        lines: list[int] = []
        try:
            for row in parse(islice(bounded_lines(), skip, None)):
                rows.append(row)
                lines.append(row_line)
                batch_size += row_size
                row_line, row_size = lines_read + 1, 0
                if len(rows) == MAX_BATCH_ROWS or batch_size > _MAX_BATCH_CHARACTERS:
                    yield Batch(rows, lines, position.offset)
                    rows, lines, batch_size = [], [], 0
        except UnicodeError as error:
            raise _undecodable(error, lines_read, self.encoding) from None
        except csv.Error as error:
            raise BadLine(row_line, f"a quote is not closed, or text follows a closing quote ({error})") from None
        except (msgspec.DecodeError, RecursionError) as error:
            raise BadLine(row_line, f"JSON Lines has one whole object on each line ({error})") from None
        if rows:
            yield Batch(rows, lines, position.offset)


@contextmanager
def open_input(stream: BinaryIO, encoding: str) -> Iterator[InputFile]:
    """A pipe is copied to disk as it is read, because looking ahead and starting over both read it again."""
    if stream.seekable() and stream.tell() == 0:
        yield InputFile(encoding, stream)
    else:
        with tempfile.TemporaryFile() as copy:
            yield InputFile(encoding, copy, stream)


class _Position(io.RawIOBase):
    """One pass's own place in the file, so that another pass can look ahead meanwhile."""

    def __init__(self, file: InputFile) -> None:
        self._file = file
        self.offset = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read_at(self.offset, len(buffer))
        buffer[: len(data)] = data
        self.offset += len(data)
        return len(data)


def _too_long(line: int, spans_lines: bool) -> BadLine:
    likely_cause = "Is a quote on this line not closed?" if spans_lines else "Each sample needs a line of its own."
    return BadLine(line, f"the row is longer than the limit of {MAX_ROW_CHARACTERS:,} characters. {likely_cause}")


def _undecodable(error: UnicodeError, lines_read: int, encoding: str) -> BadLine:
    # Bytes are decoded in blocks, so the fault may lie some lines past the last one that was read.
    before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
    return BadLine(
        lines_read + len((before + b".").splitlines()),
        f"this is not {encoding.removesuffix('-sig')} text. Name the file's encoding with --encoding, "
        "such as cp1252 or utf-16. A workbook must be saved as CSV first, and an archive unpacked.",
    )
