"""One piece of work on several sides, and the worst of many such."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from bench.stage import Result
from bench.survey.installation import Installation, next_number
from bench.survey.work import Timing, Work, middle, take_turns

_NEAR = 0.85
_MORE_SERIES = 5
_SECONDS_FOR_MORE = 2


@dataclass(frozen=True)
class Comparison:
    work: Work
    sides: list[Timing]

    def cost(self, side: int) -> float:
        """A step's batches differ in size, and so does all of a table, so those count per row."""
        seconds, rows = self.sides[side]
        return seconds / rows if self.is_per_row else seconds

    @property
    def is_per_row(self) -> bool:
        return bool(self.work.case.reads) or self.work.kind == "step"

    def ratio(self, against: int = 1) -> float:
        return self.cost(0) / self.cost(against)

    def __str__(self) -> str:
        return str(self.work) + (", per row" if self.is_per_row else "")


def compare(work: Work, sites: Sequence[Installation], turns: int, target: float) -> Comparison:
    """Of hundreds of medians some fall on the wrong side by chance. Those near the target or over it get more turns."""
    timings: list[list[Timing]] = [[] for _ in sites]
    sides: list[Callable[[int], Timing]] = [partial(work.once, site) for site in sites]
    if work.writes and len({site.url for site in sites}) < len(sites):
        # On one database, the second to call for a user would find the day's reward paid.
        sides = [partial(_for_other_users, side) for side in sides]
    began = time.monotonic()
    for series in range(1 + _MORE_SERIES):
        for all_, more in zip(timings, take_turns(sides, turns), strict=True):
            all_ += more
        found = Comparison(work, list(map(middle, timings)))
        if (not series and found.ratio() <= _NEAR * target) or time.monotonic() - began > _SECONDS_FOR_MORE:
            break
    return found


def _for_other_users(side: Callable[[int], Timing], _: int) -> Timing:
    return side(next_number())


def worst(what: str, found: Sequence[Comparison], against: str, side: int, target: float | None) -> Result:
    first = max(found, key=lambda each: each.ratio(side))
    holding = f" ({sum(each.ratio(side) <= target for each in found)} of {len(found)} hold)" if target else ""
    ours, theirs = first.cost(0) * 1e6, first.cost(side) * 1e6
    return Result(f"{what}{holding}, at worst: {first}", ours, against, theirs, " µs", target, lower_is_better=True)
