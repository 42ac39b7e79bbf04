"""Every page, found by following links, on an empty installation and after the demo's month."""

import csv
import io

import httpx
import pytest

import console
from console import DOORS, PAGES, ROLES, page_of
from earnest.sources import Sources
from earnest_api.console.rendering import number, scale, total

pytestmark = pytest.mark.once

OF_ONE_THING = {"user", "transaction", "withdrawal", "leaderboard", "broadcast"}
FOR_REVIEWERS = {"referrals", "proofs"}
FOR_ADMINS = {"operators", "keys", "webhooks", "settings", "audit", "messages"}
FOR_ADMINS |= {"templates", "template", "broadcasts", "broadcast"}
CLOSED_TO = {"viewer": FOR_REVIEWERS | FOR_ADMINS, "reviewer": FOR_ADMINS, "admin": set()}
HOSTILE = ["<script>alert(1)</script>", '"><script>', "..", "a/b?c=d&e#f+%41", "\N{GRINNING FACE}" * 255]


@pytest.fixture(scope="module")
def empty(server, template):
    with console.site(server, template) as site:
        yield site


@pytest.fixture(scope="module")
def filled(server, template):
    """The month ends at its worst moment: the first second of a day, a week, a month and a year."""
    with console.site(server, template) as site:
        clock = Sources().read("demo/clock.sql").text
        assert "clock_timestamp()" in clock
        site.db.execute(clock.replace("clock_timestamp()", "'2024-01-01 00:00:00.5Z'"))
        site.db.execute(Sources().read("demo/month.sql").text.encode())
        site.db.execute("select tests.set_clock('2024-01-01 00:00:01Z')")
        yield site


def visit_all(site, role, *also):
    """The pages that were reached, each of which must be whole."""
    pages = {}
    for address, page in site.tab(role).crawl(*also):
        assert page.status == 200, (address, page.text)
        if page.response.headers["Content-Type"].startswith("text/html"):
            assert "default-src 'none'" in page.response.headers["Content-Security-Policy"]
            assert page.response.headers["Cache-Control"] == "no-store"
            assert not page.tags & {"script", "style"}
            assert all(target.startswith(("/console", "#")) for target in page.links)
            assert not page.refusal, address
            pages[address] = page
    return pages


@pytest.mark.parametrize("role", ROLES)
def test_every_page_of_an_empty_installation_opens_and_none_is_blank(empty, role):
    pages = visit_all(empty, role)
    assert set(map(page_of, pages)) >= PAGES - DOORS - OF_ONE_THING - CLOSED_TO[role] - {"task"}
    assert not [address for address, page in pages.items() if '<p class="empty"></p>' in page.html]
    assert "Create a currency" in pages["/console"].text


@pytest.mark.parametrize("role", ROLES)
def test_links_lead_to_every_page_of_a_role_and_to_no_other(filled, role):
    pages = visit_all(filled, role, "/console/user?user=walker-1")
    assert set(map(page_of, pages)) == PAGES - DOORS - CLOSED_TO[role]
    if role == "viewer":
        assert set().union(*(page.actions for page in pages.values())) == {"sign_out"}


@pytest.mark.parametrize("role", ["viewer", "reviewer"])
def test_a_page_of_a_higher_role_is_refused_by_address_too(filled, role):
    tab = filled.tab(role)
    statuses = {tab.open(page, template="balance", broadcast="new-season").status for page in CLOSED_TO[role]}
    assert statuses == {403}


def test_without_a_sign_in_every_page_leads_to_the_door(filled):
    tab = filled.tab(None)
    assert {tab.open(page).response.url.path for page in PAGES - DOORS | {"download"}} == {"/console/sign-in"}


@pytest.mark.parametrize("junk", ["<script>", "\0"], ids=["markup", "nul"])
def test_no_query_breaks_a_page(filled, junk):
    tab = filled.tab()
    names = "user id task kind board broadcast template language status cursor currency q per from_date on_date done"
    for page in PAGES:
        for query in ({}, dict.fromkeys(names.split(), junk)) if page in OF_ONE_THING else [{"cursor": junk}]:
            assert tab.open(page, **query).status < 500, (page, query)
        shown = tab.open(page, **dict.fromkeys(set(names.split()) - {"cursor"}, junk))
        assert (shown.status < 500, "script" in shown.tags) == (True, False), page


def test_an_unknown_page_and_a_partial_template_are_not_found(empty):
    assert {empty.tab().open(page).status for page in ("nothing", "_macros", "download", "..%2Fresource.py")} == {404}


def test_the_demos_month_leaves_a_case_on_each_review_page_and_nothing_amiss(filled):
    tab = filled.tab()
    for page, action in {
        "withdrawals": "approve_withdrawal",
        "payouts": "mark_payout_batch",
        "referrals": "approve_referral",
        "proofs": "approve_proof",
        "corrections": "approve_correction",
        "messages": "retry_message",
    }.items():
        assert action in tab.open(page).actions
    assert filled.value("select count(distinct status) from earnest.withdrawals") == 7
    assert filled.value("select array_agg(status order by status) from earnest.list_dead_messages()") == [
        "dead",
        "unknown",
    ]
    assert filled.value("select count(*) from earnest.reconcile()") == 0
    assert filled.value("select count(*) from earnest_private.referral_rewards where amount = 0") == 0
    assert filled.value("select count(*) from earnest.leaderboard('Steps this week')") > 10


def test_the_overview_shows_what_the_ledger_owes(filled):
    owed = filled.value("select owed from earnest.money_by_day(currency => 'points') order by date desc limit 1")
    assert f"Owed to users {owed:,}" in filled.tab("viewer").open("overview").text


def test_paging_through_the_users_shows_each_once(filled):
    tab, address, users = filled.tab(), "/console/users", []
    while address:
        page = tab.open(address)
        users += [httpx.URL(target).params["user"] for target in page.links if "user=" in target]
        address = next((target for target in page.links if "cursor=" in target), None)
    assert len(users) == len(set(users)) == filled.value("select count(*) from earnest_private.users") > 100


def test_a_search_narrows_the_users_and_the_templates(filled):
    assert filled.tab().open("users", q="visitor").text.count("visitor-") == 6
    found = filled.tab().open("templates", q="NEW SEASON")
    assert [target for target in found.links if "template=" in target] == [
        "/console/template?template=broadcast%3Anew-season"
    ]


def test_a_download_is_the_apis_csv_of_every_page(filled):
    query = {"per": "user", "currency": "points"}
    [address] = (target for target in filled.tab().open("reports", **query).links if "of=period_report" in target)
    download = filled.tab("viewer").get(address)
    assert download.headers["Content-Disposition"] == 'attachment; filename="period_report.csv"'
    assert download.text == filled.api.get("/v1/reports/period.csv", params=query).text
    assert len(list(csv.DictReader(io.StringIO(download.text)))) > 100


def test_only_an_admin_downloads_a_payout_batch(filled):
    statuses = [filled.tab(role).open("download", of="payout_batch_lines", batch=1).status for role in ROLES]
    assert statuses == [403, 403, 200]


def test_any_name_is_shown_as_text_and_its_links_and_forms_lead_to_it(server, template):
    with console.site(server, template) as site:
        tab = site.tab()
        for place, name in enumerate(HOSTILE, 1):
            console.name_everything(site.db, name, place)
            for page, query, action in (
                ("user", {"user": name}, "suspend_user"),
                ("task", {"task": name}, "pause_task"),
                ("leaderboard", {"board": name}, "refresh_leaderboard"),
                ("broadcast", {"broadcast": name}, "cancel_broadcast"),
                ("template", {"template": f"broadcast:{name}"}, "save_template"),
            ):
                after = tab.submit(tab.open(page, **query).form(action))
                assert (after.status, name in after.text, "script" in after.tags) == (200, True, False), after.text
        for page in ("users", "tasks", "boxes", "leaderboards", "broadcasts", "keys", "webhooks", "operators"):
            text = tab.open(page).text
            assert [name for name in HOSTILE if name not in text] == [], page
        assert set(map(page_of, visit_all(site, "admin"))) == PAGES - DOORS


def test_no_digit_of_an_amount_is_lost():
    assert total(["9" * 37, "1", "0.1"]) == "1" + "0" * 37 + ".1"
    assert number("-9007199254740993.000000000000000001") == "\N{MINUS SIGN}9,007,199,254,740,993.000000000000000001"


@pytest.mark.parametrize(
    ("values", "marks"),
    [([], "2 1 0"), ([0, -5], "2 1 0"), (["0.0031"], "0.004 0.002 0"), ([130, 7], "200 100 0"), ([9], "10 5 0")],
)
def test_a_charts_scale_fits_its_amounts(values, marks):
    assert scale(values) == marks.split()
