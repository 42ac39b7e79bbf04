"""All the work that there is, from the catalog, the router, the steps and the command tree."""

from collections.abc import Iterator
from dataclasses import replace

from bench.survey import cases, commands, in_sql, routes
from bench.survey.work import Work
from earnest import catalog, cli
from earnest.database import connect
from earnest.errors import EarnestError

_ORDER = ("view", "function", "route", "step", "command")


def everything(url: str) -> list[Work]:
    """Reads come first, while the installation is as it was built."""
    with connect(url, "bench") as conn:
        entries, errors = catalog.read_entries(conn), catalog.read_errors(conn)
        steps: dict[str, bool] = dict(conn.execute("select name, every is not null from earnest.steps").fetchall())
    served = [name for name in routes.served(url, entries, errors) if name not in routes.LEFT_OUT]
    found = {
        **{f"{entry.kind} {name}": list(in_sql.calls(entry)) for name, entry in entries.items()},
        **{f"route {name}": list(routes.requests(name, entries)) for name in served},
        **{f"step {name}": list(in_sql.steps(name, is_job)) for name, is_job in steps.items()},
        **{f"command {name}": list(commands.runs(name)) for name in commands.listed(cli.main)},
    }
    if lacking := [name for name, works in found.items() if not works]:
        raise EarnestError(f"bench/survey has no case for: {', '.join(lacking)}.")
    if stale := {*cases.FUNCTIONS, *cases.VIEWS, *cases.STEPS} - {*entries, *steps}:
        raise EarnestError(f"bench/survey has a case for what does not exist: {', '.join(sorted(stale))}.")
    works = [each for works in found.values() for work in works for each in _with_the_heaviest(work)]
    return sorted(works, key=lambda work: (work.writes, _ORDER.index(work.kind)))


def _with_the_heaviest(work: Work) -> Iterator[Work]:
    yield work
    if work.is_personal and work.kind in ("function", "view"):
        yield replace(work, heaviest=True)
