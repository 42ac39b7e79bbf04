"""Reads a file or a pipe as blocks of whole lines, in bounded memory, as often as needed."""

import codecs
import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

from earnest.errors import EarnestError
from earnest.importer.problems import BadLine

MAX_ROW_CHARACTERS = 1_000_000
BLOCK_BYTES = 64 * 1024
"""Less than a row may have, so only a row that began in an earlier block can be too long."""

_HEAD_LINES = 100


@dataclass(frozen=True)
class Block:
    lines: list[str]
    """Each ends in a line feed, whatever the file has."""
    first_line: int
    bytes_read: int


@dataclass
class InputFile:
    encoding: str
    stored: BinaryIO
    pipe: BinaryIO | None = None
    """Where the bytes come from that are not stored yet."""

    def size(self) -> int | None:
        return None if self.pipe else self.stored.seek(0, io.SEEK_END)

    def head(self) -> list[str]:
        """The first lines, for telling the format and finding the header."""
        lines: list[str] = []
        for block in self.blocks():
            lines += block.lines
            if block.bytes_read > MAX_ROW_CHARACTERS or len(lines) >= _HEAD_LINES:
                return lines[:_HEAD_LINES]
        if not any(map(str.strip, lines)):
            raise EarnestError("the file is empty.")
        return lines

    def blocks(self) -> Iterator[Block]:
        """One pass from the top. It keeps its own place, so that another pass can look ahead meanwhile."""
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(self.encoding)(), translate=True)
        offset, line, unfinished, ended = 0, 1, "", False
        while not ended:
            data = self._read_at(offset)
            offset, ended = offset + len(data), not data
            try:
                text = unfinished + decoder.decode(data, final=ended)
            except UnicodeError as error:
                raise _undecodable(error, line, self.encoding) from None
            lines = io.StringIO(text + "\n" if ended and text and text[-1] != "\n" else text).readlines()
            require_short_row(lines[:1], line, "Each row needs a line of its own.")
            unfinished = lines.pop() if lines and lines[-1][-1] != "\n" else ""
            if lines:
                yield Block(lines, line, offset)
                line += len(lines)

    def _read_at(self, offset: int) -> bytes:
        self.stored.seek(offset)
        data = self.stored.read(BLOCK_BYTES)
        if not data and self.pipe:
            data = self.pipe.read(BLOCK_BYTES)
            self.stored.write(data)
            if not data:
                self.pipe = None
        return data


@contextmanager
def open_input(stream: BinaryIO, encoding: str) -> Iterator[InputFile]:
    """A pipe is copied to disk as it is read, because looking ahead and starting over both read it again."""
    if stream.seekable() and stream.tell() == 0:
        yield InputFile(encoding, stream)
    else:
        with tempfile.TemporaryFile() as copy:
            yield InputFile(encoding, copy, stream)


def require_short_row(lines: list[str], first_line: int, advice: str) -> None:
    if len("".join(lines).removesuffix("\n")) > MAX_ROW_CHARACTERS:
        raise BadLine(first_line, f"the row is longer than the limit of {MAX_ROW_CHARACTERS:,} characters. {advice}")


def _undecodable(error: UnicodeError, block_line: int, encoding: str) -> BadLine:
    before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
    return BadLine(
        block_line + (before.count(b"\n") or before.count(b"\r")),
        f"this is not {encoding.removesuffix('-sig')} text. Name the file's encoding with --encoding, "
        "such as cp1252 or utf-16. A workbook must be saved as CSV first, and an archive unpacked.",
    )
