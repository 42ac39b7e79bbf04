"""A piece of work, and how it is timed on several sides."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any, Literal, NamedTuple, TypeVar

import psycopg

from bench.survey.case import Case
from bench.survey.installation import HEAVIEST, Installation, Values, next_number
from earnest.errors import EarnestError

T = TypeVar("T")

_LEAST_TURNS = 3
_SECONDS_OF_A_SERIES = 0.3
_SECONDS_OF_A_SIDE = 0.5


class Timing(NamedTuple):
    seconds: float
    rows: int = 1


@dataclass(frozen=True)
class Work:
    kind: Literal["function", "view", "step", "route", "command"]
    name: str
    case: Case
    call: Callable[[Installation, Values], Timing]
    writes: bool
    defaults: Mapping[str, str] = field(default_factory=dict)
    heaviest: bool = False
    """Every call is the heaviest user's."""

    def __str__(self) -> str:
        return f"{self.kind} {self.name}" + (", heaviest user" if self.heaviest else "")

    @property
    def is_personal(self) -> bool:
        used = (value for name, value in self.defaults.items() if f"as {name}" not in self.case.arrange)
        return ":user" in " ".join([self.case.arrange, *used])

    def once(self, site: Installation, turn: int) -> Timing:
        names = site.draw(turn, self.heaviest)
        try:
            timing = self.call(site, site.arrange(self.case, self.defaults, names))
            # A drawn user may well have nothing to list. The heaviest has one of everything.
            may_be_empty = self.case.quiet or (self.is_personal and not self.writes and names["user"] != HEAVIEST)
            if not (timing.rows or may_be_empty or (self.kind == "step" and self.case.reads)):
                raise EarnestError("it found nothing, or did nothing")
            site.run(self.case.tidy, names)
        except (EarnestError, psycopg.Error) as error:
            raise EarnestError(f"The {self} did not succeed: {error}") from None
        return Timing(timing.seconds, site.size(self.case.reads) if self.case.reads else max(1, timing.rows))


def timed(call: Callable[[], T]) -> tuple[float, T]:
    began = time.perf_counter()
    answer = call()
    return time.perf_counter() - began, answer


def rows_done(rows: Sequence[Mapping[str, Any]], values: Values, writes: bool) -> int:
    """The size of a call's answer or batch. It is zero for a write that answers only null, false or zero."""
    for row in rows:
        if row.get("replayed") or (writes and row.get("error")):
            raise EarnestError(f"it was a replay or a refusal: {row}")
    if not rows or (writes and not any(value or value == "" for value in rows[0].values())):
        return 0
    return max([len(rows), *(len(value) for value in values.values() if isinstance(value, list))])


def take_turns(sides: Sequence[Callable[[int], Timing]], turns: int) -> list[list[Timing]]:
    """Each side's timings. A first call is not counted unless it is the only one. Slow work gets fewer turns."""
    found: list[list[Timing]] = [[] for _ in sides]
    began = time.monotonic()
    for turn in range(turns + 1):
        if turn > _LEAST_TURNS and time.monotonic() - began > _SECONDS_OF_A_SERIES:
            break
        n = next_number()
        # Whoever goes first finds the processor's caches cold.
        for side in [*range(turn % len(sides), len(sides)), *range(turn % len(sides))]:
            if sum(timing.seconds for timing in found[side]) < _SECONDS_OF_A_SIDE:
                found[side].append(sides[side](n))
    return [timings[1:] or timings for timings in found]


def middle(timings: Sequence[Timing]) -> Timing:
    return Timing(median(t.seconds for t in timings), round(median(t.rows for t in timings)))
