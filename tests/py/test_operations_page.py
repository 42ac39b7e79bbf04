"""docs/operations.md says what to do about each alarm."""

import re
from pathlib import Path

import pytest

from earnest.sources import Sources

PAGE = Path(__file__).resolve().parents[2] / "docs/operations.md"


def branches(file, view):
    """The select list of each branch of a view's union. Some have a row only while their alarm is raised."""
    query = re.search(rf"view {view} .*?;$", Sources().read(f"functions/{file}").text, re.DOTALL | re.MULTILINE)[0]
    return [re.search(r"^ *select (.*)", part, re.MULTILINE)[1] for part in query.split("\nunion all\n")]


def item(columns):
    """A fixed name, a name that starts with fixed words, or any."""
    fixed = re.match(r"'([^']+)'( \|\|)?", columns)
    return f"`{fixed[1]}{'…' if fixed[2] else ''}`" if fixed else "any"


def alarms():
    for branch in branches("work/status.sql", "earnest.status"):
        section, columns = re.match(r"'([^']+)', (.*)", branch).groups()
        if "payout_health" in columns:
            inner = branches("payouts/payout_health.sql", "earnest_private.payout_health")
            yield from ((section, item(columns)) for columns in inner)
        elif not re.match(r"[^,]+, true,", columns):
            yield section, item(columns)


@pytest.mark.once
def test_the_page_has_advice_for_exactly_the_alarms_of_the_status(db):
    advised = re.findall(r"^\| `([^`]+)` \| (.+?) \| .+ \| .+ \|$", PAGE.read_text().partition("## Alarms")[2], re.M)
    assert sorted(advised) == sorted(alarms())

    for section, name in db.execute("select section, item from earnest.status where section <> 'version'"):
        assert {(section, "any"), (section, f"`{name}`")} & set(advised)
