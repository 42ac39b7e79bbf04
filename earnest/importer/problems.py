"""How a fault in the file is told."""

from collections.abc import Iterator
from contextlib import contextmanager

from earnest.errors import EarnestError

EMPTY = "is empty. Fill it in, or delete the row if it is a total or a note."
_LONGEST_QUOTE = 60


class BadLine(EarnestError):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


class BadCell(Exception):
    """The rest of a sentence that starts with the cell's column and text, raised where the line is not known."""


@contextmanager
def blaming(file: str | None) -> Iterator[None]:
    """Puts the file's name before any fault."""
    try:
        yield
    except EarnestError as error:
        raise (EarnestError(f"{file}: {error}") if file else error) from None


def quote(text: str) -> str:
    """Short, and with control characters escaped, so that a file cannot write to the terminal."""
    return repr(text) if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]!r}..."
