"""`./run bench survey` has a call that succeeds for all that Earnest offers. Nothing here is timed."""

import re
from dataclasses import replace

import click
import pytest

from bench.survey import indexes, inventory, outside
from bench.survey.case import Case
from bench.survey.installation import next_number, opened
from earnest import cli
from earnest.errors import EarnestError
from earnest_api import app

pytestmark = pytest.mark.once


@pytest.fixture(scope="module")
def site(server, template):
    with server.temporary_database(template) as name, outside.faked(), opened(server.url(name)) as site:
        site.batch = 2
        site.furnish()
        yield site


@pytest.fixture(scope="module")
def works(site):
    return {str(work): work for work in inventory.everything(site.url)}


@pytest.mark.parametrize("kind", ["view", "function", "route", "step", "command"])
def test_every_case_succeeds(site, works, kind):
    # test_demo.py and test_up.py start these two, which take seconds. The survey starts them as it does `api`.
    chosen = [w for w in works.values() if w.kind == kind and not w.heaviest and w.name not in ("demo", "up")]
    assert chosen
    for work in chosen:
        assert replace(work, heaviest=True).once(site, next_number()).rows > 0


@pytest.mark.parametrize(
    ("name", "arrange", "complaint"),
    [
        ("function spend", "select 1000000 as amount", "insufficient_funds"),
        ("function grant_reward", "select :key as idempotency_key from grant_reward(:user, 'PTS', 1, :key)", "replay"),
        ("function retry_set_aside", "select retry_set_aside()", "did nothing"),
        ("route POST /v1/users/{user}/spends", "select 1000000 as amount", "answered with 4"),
        ("step erasures", "select", "did nothing"),
        ("command keys revoke", "select 'nobody' as key", "exited with 1"),
    ],
)
def test_a_call_that_does_no_work_is_no_timing(site, works, name, arrange, complaint):
    with pytest.raises(EarnestError, match=f"(?s)The {re.escape(name)} did not succeed.*{complaint}"):
        replace(works[name], case=Case(arrange)).once(site, next_number())


def test_whatever_has_no_case_stops_the_survey_by_name(db, database_url, monkeypatch):
    db.execute("""
        create function earnest.novelty(flavour text) returns text language sql as 'select flavour';
        create view earnest.novelties as select 1 as id;
        alter view earnest.steps rename to old_steps;
        create view earnest.steps as select name, every from earnest.old_steps union select 'novel', null""")
    monkeypatch.setattr(app, "ENTRANCES", (*app.ENTRANCES, replace(app.ENTRANCES[0], path="/v1/novelty")))
    monkeypatch.setitem(cli.main.commands["keys"].commands, "polish", click.Command("polish"))

    with pytest.raises(EarnestError, match="has no case for") as refusal:
        inventory.everything(database_url)
    for name in ("function novelty", "view novelties", "route POST /v1/novelty", "step novel", "command keys polish"):
        assert name in str(refusal.value)


def test_an_index_is_unused_until_something_scans_it(connect, database_url):
    before = indexes.scans(database_url)
    with connect() as conn:
        conn.execute("select earnest.list_audit_log(actor => 'nobody')")
    unused = indexes.unused(before, indexes.scans(database_url))

    assert "idx_audit_log_subject" in unused
    assert not {"idx_audit_log_actor", "uq_users_ref", "idx_withdrawal_requests_user_fingerprint"} & set(unused)
