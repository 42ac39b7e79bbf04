"""What a case is. One serves a function, and every route that leads to it."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    """Its SQL is not timed, and sees the schemas earnest_private, earnest and survey, in that order.

    There, :user and :other are users drawn for the :turn, :n is a number and :key a name that no other call has, :batch
    is the size of a batch, and :fake is the URL of a service on loopback.
    """

    arrange: str = ""
    """Statements, each committed, of which the last selects one row: its columns are the arguments of their names.

    A column `rows` gives the size of the work where the answer does not, and `bearer` is an operator's token.
    """
    tidy: str = ""
    """Takes away what would change the calls that follow."""
    reads: str = ""
    """The table that it is this call's job to read all of. It is then judged by its time per row."""
    quiet: bool = False
    """Success is an empty answer."""


def by_name(cases: Mapping[str, Case | str]) -> dict[str, dict[str, Case]]:
    """Each name's cases, by variant. A key is names with spaces between, and maybe a variant after a colon."""
    found: dict[str, dict[str, Case]] = {}
    for key, case in cases.items():
        names, _, variant = key.partition(": ")
        for name in names.split():
            found.setdefault(name, {})[variant] = Case(case) if isinstance(case, str) else case
    return found
