"""`./run bench survey`."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import click
from tqdm import tqdm

from bench import history
from bench.stage import Result, Stage, execute
from bench.survey import growth, indexes, inventory, outside, report, routes
from bench.survey.compare import compare, worst
from bench.survey.floors import Floors
from bench.survey.installation import Installation, opened
from bench.survey.work import Work, middle, take_turns

_FEW = 100_000
_TURNS_PER_ROUND = 2
_AS_HISTORY_GROWS = 1.5
_ON_OUTGROWN_PLANS = 1.2
_REPEATS = {
    "route POST /v1/rollups/rerun": "rerun_rollups()",
    **dict.fromkeys(("function run_reconciliation", "step reconciliation", "command reconcile"), "reconcile()"),
    **dict.fromkeys(("route GET /v1/reconciliation", "route POST /v1/reconciliation"), "reconcile()"),
}
"""On the long history, each would take up to a minute to repeat the work of a function that is timed there."""


def survey(stage: Stage) -> Iterator[Result]:
    directory = Path(tempfile.mkdtemp(prefix="earnest-survey-"))
    with outside.faked(), ExitStack() as stack:
        new = stack.enter_context(growth.new_installation(stage))
        works = inventory.everything(new.url)
        for name, reason in routes.LEFT_OUT.items():
            click.echo(f"  Left out: {name}, since {reason}.", err=True)
        short = _furnished(stack, stage, min(_FEW, stage.entries))
        with ExitStack() as long_lived:
            long = _furnished(long_lived, stage, stage.entries)
            before = indexes.scans(long)
            yield from by_size(stage, works, long, short, new, directory)
            unused = indexes.unused(before, indexes.scans(long))
            click.echo(f"Indexes that nothing scanned: {', '.join(unused) or 'none'}\n")
        yield from on_outgrown_plans(stage, works, short, directory)


def _furnished(stack: ExitStack, stage: Stage, entries: int) -> str:
    url = stack.enter_context(history.programme(stage, entries))
    with opened(url) as site:
        site.furnish()
    execute(url, "analyze")
    return url


def by_size(
    stage: Stage, works: Sequence[Work], long: str, short: str, new: Installation, directory: Path
) -> Iterator[Result]:
    turns, found, rows = stage.rounds * _TURNS_PER_ROUND, [], []
    with opened(long) as large, opened(short) as small:
        many, few = (f"{site.size('ledger_entries'):,}" for site in (large, small))
        floors = Floors(large, turns)
        for work in tqdm(works, "by size", disable=None, leave=False):
            if other := _REPEATS.get(str(work)):
                [timings] = take_turns([partial(work.once, small)], turns)
                took = f"{middle(timings).seconds * 1e3:,.0f} ms"
                tqdm.write(f"  Timed only at {few} entries, since it is all {other}: {work}, {took}", sys.stderr)
                continue
            if str(work) == "command demo":
                took = f"{work.once(new, 0).seconds:.1f} s"
                tqdm.write(f"  Timed once, since it makes an installation of its own: {work}, {took}", sys.stderr)
                continue
            found.append(compare(work, [large, small, new], turns, _AS_HISTORY_GROWS))
            timing = found[-1].sides[0]
            floor, seconds = floors.of(work, timing.rows)
            rows.append(
                report.describe(found[-1], ["long", "short", "new"])
                | {"floor": floor, "ms, floor": round(seconds * 1e3, 3), "x floor": round(timing.seconds / seconds, 1)}
            )
    report.rank(f"Farthest from the floor, at {many} entries", rows, "x floor", directory / "floors.tsv")
    report.rank(f"Slowed most from {few} entries to {many}", rows, "x short", directory / "sizes.tsv")
    bounded, whole = ([each for each in found if bool(each.work.case.reads) == reads] for reads in (False, True))
    yield worst(f"any read or write at {many} entries", bounded, f"itself at {few}", 1, _AS_HISTORY_GROWS)
    yield worst("those whose job is to read a whole table", whole, f"itself at {few}", 1, _AS_HISTORY_GROWS)


def on_outgrown_plans(stage: Stage, works: Sequence[Work], model: str, directory: Path) -> Iterator[Result]:
    """A route's plans are its function's, and a command's connection is always new."""
    works = [work for work in works if work.kind in ("function", "view", "step")]
    turns, rows = stage.rounds * _TURNS_PER_ROUND, []
    for analyzed in (False, True):
        found = []
        tables = "analyzed when tiny" if analyzed else "never analyzed"
        with (
            growth.outgrown(stage, [work for work in works if not work.heaviest], model, analyzed) as old,
            opened(old.url) as fresh,
            opened(model) as informed,
        ):
            for work in tqdm(works, tables, disable=None, leave=False):
                found.append(compare(work, [old, fresh, informed], turns, _ON_OUTGROWN_PLANS))
                rows.append({"tables": tables} | report.describe(found[-1], ["old", "new", "analyzed"]))
        what = f"a connection opened on empty tables, {tables}, after they have grown"
        # A view has no planner settings of its own, so a statement that its reader has prepared is another matter.
        calls, views = ([each for each in found if (each.work.kind == "view") == is_view] for is_view in (False, True))
        yield worst(what, calls, "a new connection", 1, _ON_OUTGROWN_PLANS)
        yield worst(what, calls, "a connection with good statistics", 2, None)
        yield worst(f"{what}: a prepared read of a view", views, "a new connection", 1, _ON_OUTGROWN_PLANS)
    report.rank("Slowed most by plans made on tiny tables", rows, "x new", directory / "plans.tsv")
