"""The console in headless Chromium."""

import os

import pyotp
import pytest
from playwright.sync_api import expect, sync_playwright

import console
from api import unique
from console import COOKIE, DOORS, PAGES, page_of
from extensions import chromium
from staff import PASSWORD, code

pytestmark = pytest.mark.waits

SCRIPT = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def browser():
    if not chromium():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH: see docs/console.md")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium(), args=quiet)


@pytest.fixture(scope="module")
def site(browser, server, template):
    with console.site(server, template) as site:
        for place, name in enumerate(["W" * 255, SCRIPT, "ann", "bob"], 1):
            console.name_everything(site.db, name, place)
        yield site


@pytest.fixture
def page(browser, site):
    """Signed in as the admin. A script that runs, a breach of the policy or a request to elsewhere fails the test."""
    origin, faults = str(site.api.base_url), []
    with browser.new_context(base_url=origin, viewport={"width": 1360, "height": 900}) as context:
        context.set_default_timeout(20_000)
        cookie = {"name": COOKIE, "value": site.staff["admin"].token, "domain": "127.0.0.1", "path": "/console"}
        context.add_cookies([cookie])
        page = context.new_page()
        page.on("request", lambda request: request.url.startswith((f"{origin}/", "data:")) or faults.append(request))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.faults = faults
        yield page
    assert not faults


def fill_and_press(page, button, fields):
    for label, text in fields.items():
        page.get_by_label(label, exact=True).fill(text)
    page.get_by_role("button", name=button, exact=True).click()


def test_an_invited_operator_enrolls_signs_out_and_signs_in(page, site):
    name = unique()
    invitation = site.value("select invitation from earnest.invite_operator(%s, 'reviewer')", name)
    page.context.clear_cookies()
    page.goto("/console")
    page.get_by_role("link", name="Enroll").click()
    fill_and_press(page, "Continue", {"Invitation": invitation})
    expect(page.locator("svg.qr")).to_be_visible()
    totp = pyotp.TOTP(page.locator("#totp-secret").inner_text())
    fill_and_press(page, "Enroll", {"Password": PASSWORD, "The same again": PASSWORD, "Code": code(site.db, totp)})
    fill_and_press(page, "Sign out", {})
    fill_and_press(page, "Sign in", {"Name": name, "Password": PASSWORD, "Code": code(site.db, totp, steps=1)})
    expect(page.get_by_role("navigation", name="Pages")).to_contain_text(f"{name} · reviewer")
    assert page.evaluate("document.cookie") == ""


def test_a_task_is_created_after_a_look_at_its_cost(page, site):
    page.goto("/console/tasks")
    page.get_by_role("link", name="New task").click()
    terms = {"Name": "Walk", "Pays": "25", "Kind of sample": "ann", "Total to reach": "1"}
    page.get_by_label("Currency").select_option("ann")
    fill_and_press(page, "Preview the cost", terms)
    expect(page.locator("#cost")).to_contain_text("25 ann")
    assert site.value("select count(*) from earnest.tasks where task = 'Walk'") == 0
    fill_and_press(page, "Create the task", {})
    expect(page.get_by_role("status")).to_have_text("Created.")
    assert site.value("select amount from earnest.get_task('Walk')") == 25


def test_a_withdrawal_is_approved(page, site):
    page.goto("/console/withdrawals")
    page.get_by_role("article").filter(has_text="ann asks").get_by_role("button", name="Approve").click()
    expect(page.get_by_role("status")).to_have_text("Approved.")
    assert site.value("select count(*) from earnest.user_withdrawals('ann') where status = 'approved'") == 1


def test_nobody_approves_their_own_correction(page, site):
    before = site.value("select earnest.balance('ann', 'ann')")
    page.goto("/console/user?user=ann")
    page.get_by_label("Currency").select_option("ann")
    page.get_by_role("textbox", name="Reason").fill("My own")
    fill_and_press(page, "Ask for approval", {"Amount": "40"})
    expect(page.get_by_role("status")).to_contain_text("A second operator")
    page.goto("/console/corrections")
    page.get_by_role("row").filter(has_text="My own").get_by_role("button", name="Approve").click()
    expect(page.get_by_role("alert")).to_contain_text("second")
    assert site.value("select earnest.balance('ann', 'ann')") == before


def test_a_name_of_script_is_text(page):
    page.goto("/console/users")
    page.get_by_role("link", name=SCRIPT).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(SCRIPT)
    assert page.locator("script").count() == 0


def test_the_policy_would_stop_a_script_that_got_into_a_page(page):
    page.goto("/console/users")
    with page.expect_console_message():
        page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'ran = true'}))")
    assert page.evaluate("window.ran") is None
    assert page.faults.pop()


def test_withdrawals_are_ticked_and_rejected_by_keyboard_alone(page, site):
    def tab_to(target):
        for _ in range(60):
            page.keyboard.press("Tab")
            if target.evaluate("it => it.matches(':focus-visible')"):
                return
        pytest.fail(f"Tab never reaches {target}")

    page.goto("/console/withdrawals")
    tab_to(page.get_by_role("link", name="Skip to the page"))
    page.keyboard.press("Enter")
    tab_to(page.get_by_label("Select that of bob"))
    page.keyboard.press("Space")
    tab_to(page.get_by_label("With those ticked"))
    for key in ("ArrowDown", "Tab", "N", "o", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_have_text("Reviewed.")
    assert site.value("select count(*) from earnest.user_withdrawals('bob') where reason = 'No'") == 1


def test_no_page_scrolls_sideways_on_a_phone_or_has_a_field_without_a_label(page, site):
    longest = {}
    for address, shown in site.tab().crawl():
        if page_of(address) in PAGES:
            longest.setdefault(page_of(address), []).append((shown.text.count("W" * 64), address))
    addresses = [max(each)[1] for each in longest.values()] + [f"/console/{door}" for door in DOORS]
    assert len(addresses) == len(PAGES)
    page.set_viewport_size({"width": 390, "height": 800})
    measure = """() => {
        document.querySelectorAll('details').forEach(it => it.open = true);
        const fields = [...document.querySelectorAll('input:not([type=hidden]), select, textarea')];
        return [document.documentElement.scrollWidth, fields.filter(it => !it.labels.length && !it.ariaLabel).length];
    }"""
    found = {address: page.goto(address) and page.evaluate(measure) for address in addresses}
    assert {address: each for address, each in found.items() if each != [390, 0]} == {}
