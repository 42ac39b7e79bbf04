"""Spellings that can be read in two ways, such as 01/02/2024 and 1,234: a flag or the file decides, never a guess."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from earnest.importer.problems import BadCell, quote

Readings = dict[str, str]
"""What a text means under each convention that it fits. A convention goes by the name of its flag."""

Evidence = Callable[[], Iterable[tuple[int, str]]]
"""Searches the file: the lines and texts, in any order, that might fit only one convention."""


@dataclass
class Convention:
    readings: Callable[[str], Readings]
    evidence: Evidence
    chosen: str | None
    decided_by: str | None = None
    """The text in the file that decided, unless a flag did."""

    def choose(self, readings: Readings) -> str:
        meanings = set(readings.values())
        if len(readings) > 1 and len(meanings) == 1:
            return meanings.pop()
        if self.chosen is None:
            self._decide()
        if self.chosen is None:
            choices = " or ".join(f"{meaning} (--{name})" for name, meaning in readings.items())
            raise BadCell(f"could be {choices}, and nothing in the file decides. Pass one of these flags.")
        if self.chosen not in readings:
            (other,) = readings
            if self.decided_by is None:
                raise BadCell(f"does not fit --{self.chosen}.")
            raise BadCell(f"is {other}, but {self.decided_by} is {self.chosen}. A file must keep to one of them.")
        return readings[self.chosen]

    def _decide(self) -> None:
        for line, text in self.evidence():
            if len(readings := self.readings(text)) == 1:
                (self.chosen,) = readings
                self.decided_by = f"{quote(text)} on line {line}"
                return
