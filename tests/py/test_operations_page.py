"""docs/operations.md has cron lines that work, and says what to do about each alarm."""

import re
import subprocess
import sys

import pytest

from api import member_url, value
from earnest.sources import Sources
from foreground import CHECKOUT, free_port

PAGE = CHECKOUT / "docs/operations.md"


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


@pytest.mark.once
def test_the_cron_lines_are_silent_until_something_is_wrong(db, database_url, tmp_path):
    def start(line):
        command = line.replace("/etc/earnest", str(tmp_path)).replace("/opt/earnest", sys.prefix)
        return subprocess.Popen(
            ["/bin/sh", "-c", command],
            env={"PATH": "/usr/bin:/bin", "HOME": str(tmp_path)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def outcome(process):
        return process.communicate()[0], process.returncode

    def point_at(url_of):
        for role in ("worker", "reader"):
            (tmp_path / f"{role}.env").write_text(f'EARNEST_DATABASE_URL="{url_of(role)}"\n')

    work, check = re.findall(r"^\S+ \* \* \* \* +earnest +(.*)", PAGE.read_text(), re.MULTILINE)
    point_at(lambda role: member_url(database_url, f"earnest_{role}"))
    db.execute("""
        select earnest.create_currency('PTS', 0);
        select earnest.create_task('walk', 'PTS', 1, arrival_kind => 'steps', starts_on => '2025-01-01');
        select earnest.record_arrivals(jsonb_agg(
            jsonb_build_object('user', n::text, 'kind', 'steps', 'occurred_at', earnest_private.clock())
        )) from generate_series(1, 200) n
    """)

    overlapping = [start(work), start(work)]
    assert [outcome(run) for run in overlapping] == [("", 0), ("", 0)]
    assert value(db, "select sum(balance) from earnest.wallet_user_balances") == 200
    assert outcome(start(check)) == ("", 0)

    db.execute("select earnest.configure(hold_payouts => true)")
    printed, status = outcome(start(check))
    assert (status, [line.split()[:2] for line in printed.splitlines()[2:]]) == (1, [["payouts", "hold"]])

    point_at(lambda _: f"postgresql://127.0.0.1:{free_port()}/down")
    for line in (work, check):
        printed, status = outcome(start(line))
        assert (status, printed.count("\n")) == (1, 1)
        assert printed.startswith("Error: Cannot reach the database")
