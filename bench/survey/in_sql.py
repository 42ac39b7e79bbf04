"""Functions, views and steps, each called as one prepared statement that commits."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from psycopg.rows import dict_row

from bench.survey import cases
from bench.survey.case import Case
from bench.survey.installation import Installation, Values
from bench.survey.work import Timing, Work, rows_done, timed
from earnest import destinations
from earnest.catalog import Entry
from earnest.errors import EarnestError
from earnest.keyring import KeyRing
from earnest.operators import digest

_MADE_IN_PYTHON: dict[str, Callable[[Values], object]] = {
    "sealed_destination": lambda values: destinations.seal(values["destination"]),
    "secret_digest": lambda values: digest(values["secret"]),
    "secret_encrypted": lambda values: KeyRing.configured().new_webhook_secret(values["webhook"])[1],
}
"""As the API makes them."""


def cases_of(entry: Entry) -> dict[str, Case]:
    """By the suffix of their names. Empty if it needs a case and has none."""
    if entry.kind == "view":
        by_user = any(column.name == "user_ref" for column in entry.columns)
        found = cases.VIEWS.get(entry.name, {"": Case("select :user as user_ref")} if by_user else {})
    else:
        known = cases.DEFAULTS.keys() | _MADE_IN_PYTHON.keys()
        needs_none = all(argument.default or argument.name in known for argument in entry.arguments)
        found = cases.FUNCTIONS.get(entry.name, {"": Case()} if needs_none else {})
    return _suffixed(found)


def _suffixed(found: dict[str, Case]) -> dict[str, Case]:
    return {f" ({variant})" if variant else "": case for variant, case in found.items()}


def defaults_of(entry: Entry) -> dict[str, str]:
    required = [argument.name.removeprefix("sealed_") for argument in entry.arguments if not argument.default]
    return {name: cases.DEFAULTS[name] for name in required if name in cases.DEFAULTS}


def calls(entry: Entry) -> Iterator[Work]:
    for variant, case in cases_of(entry).items():
        if entry.kind == "view":
            yield Work("view", entry.name + variant, case, partial(_read, entry, case), writes=False)
        else:
            yield Work("function", entry.name + variant, case, partial(_call, entry), entry.writes, defaults_of(entry))


def steps(name: str, is_job: bool) -> Iterator[Work]:
    for variant, case in _suffixed(cases.STEPS.get(name, {})).items():
        ready = f"delete from job_runs where job = '{name}'" if is_job else f"call drain('{name}')"
        arranged = Case(f"{ready}; {case.arrange}", case.tidy, case.reads)
        yield Work("step", name + variant, arranged, partial(_step, name), writes=True)


def _call(entry: Entry, site: Installation, values: Values) -> Timing:
    made = {a.name: _MADE_IN_PYTHON[a.name](values) for a in entry.arguments if a.name in _MADE_IN_PYTHON}
    given = [argument for argument in entry.arguments if argument.name in values | made]
    source = f"""earnest.{entry.name}({", ".join(f'"{a.name}" => %s::{a.type}' for a in given)})"""
    statement = f"call {source}" if entry.kind == "procedure" else f"select * from {source}"
    if "bearer" in values:
        site.conn.execute("select set_config('earnest.sign_in', %s, false)", [digest(values["bearer"]).hex()])
    seconds, rows = _execute(site, statement, [_as_text((values | made)[a.name], a.type) for a in given])
    if "bearer" in values:
        site.conn.execute("reset earnest.sign_in")
    return Timing(seconds, rows_done(rows, values, entry.writes) if entry.columns else 1)


def _read(entry: Entry, case: Case, site: Installation, key: Values) -> Timing:
    types = {column.name: column.type for column in entry.columns}
    where = " and ".join(f'"{name}" = %s::{types[name]}' for name in key) or "true"
    statement = f"select * from earnest.{entry.name} where {where}" + ("" if case.reads else " limit 100")
    seconds, rows = _execute(site, statement, list(map(str, key.values())))
    return Timing(seconds, len(rows))


def _step(name: str, site: Installation, values: Values) -> Timing:
    seconds, [row] = _execute(site, "select earnest.run_step(%s) as handled", [name])
    # A step keeps its failures, and raises none.
    if error := site.run("select failure(:step)", {"step": name}):
        raise EarnestError(error)
    return Timing(seconds, values.get("rows", row["handled"]))


def _execute(site: Installation, statement: str, parameters: list[Any]) -> tuple[float, list[dict[str, Any]]]:
    cursor = site.conn.cursor(row_factory=dict_row)
    seconds, _ = timed(lambda: cursor.execute(statement.encode(), parameters))
    return seconds, cursor.fetchall() if cursor.description else []


def _as_text(value: Any, type: str) -> str | bytes:
    if type.endswith("[]"):
        return "{" + json.dumps(value)[1:-1] + "}"
    return value if isinstance(value, str | bytes) and not type.startswith("json") else json.dumps(value)
