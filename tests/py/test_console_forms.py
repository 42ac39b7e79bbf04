"""Every form of the console, sent as a browser would send it."""

import re
from dataclasses import dataclass, field

import httpx
import pyotp
import pytest

import console
from api import unique
from console import COOKIE, TEMPLATES
from staff import PASSWORD, code, enrolled

pytestmark = pytest.mark.once


@pytest.fixture(scope="module")
def site(server, template):
    with console.site(server, template) as site:
        site.db.execute("select earnest.create_currency('PTS', 0), earnest.create_currency('FINE', 18)")
        site.db.execute("select earnest.set_withdrawal_policy('PTS')")
        yield site


@pytest.fixture
def tab(site):
    return site.tab()


@dataclass
class Case:
    """In each text, @ is a new name, and $ the id that the last statement of `given` selects."""

    page: str
    given: str
    then: str
    """True only after the form was sent."""
    having: dict = field(default_factory=dict)
    typed: dict = field(default_factory=dict)
    bad: tuple = ()
    """A field, what is typed into it, and words of the refusal."""
    shows_secret: bool = False


USER = "upsert_user('@', telegram_id => tests.payee_telegram_id('@')); grant_reward('@', 'PTS', 100, '@');"
ASKED = USER + "request_withdrawal('@', (quote_withdrawal('@', 'PTS', 10)).id, '@');"
BATCHED = ASKED + "approve_withdrawal(id, version) from user_withdrawals('@'); create_payout_batch('PTS');"
WITHDRAWAL = "id from user_withdrawals('@')"
TASK = "create_task('@', 'PTS', 5, verified_by => 'review');"
PROOF = USER + TASK + "claim_task('@', '@', '@', 'proof'); id from list_proofs() where task = '@'"
HELD = USER + (
    "set_referral_policy('PTS', 5, activates_on => 'joining', min_time => '1 day'); upsert_user('@ 2');"
    "attach_referral('@ 2', referral_code('@')); run_step('referrals'); id from get_referral('@ 2')"
)
CORRECTION = USER + "id from request_correction('@', 'PTS', 7, 'Lost', '@')"
BOX = """create_box('@', 'PTS', '[{"amount": 3, "weight": 1}]', '1 day');"""
BOARD = "create_leaderboard('@', 'earned', 'PTS', 'daily');"
BROADCAST = "create_broadcast('@', 'Hello');"
STARTED = BROADCAST + "start_broadcast('@', '2999-01-01Z');"
HOOK = "tests.subscribe('@', '{operator.invited}');"
INVITED = "invite_operator('@', 'viewer');"
DEAD = USER + (
    "discard_messages(lane) from outbox where status = 'pending' group by lane; send_message('@', 'Hi', '@');"
    "settle_telegram_call(tests.payee_telegram_id('@'), tests.token('@'), message_id, 400, 'Bad Request')"
    " from claim_telegram_call(tests.payee_telegram_id('@'), tests.token('@'));"
    "id from list_dead_messages() where user_ref = '@'"
)
ID, WHY, TOO_LONG = {"id": "$"}, {"reason": "Because"}, ("reason", "x" * 3000, "reason")

# fmt: off
CASES = {
    "create_currency": Case("policies", "", "count(*) = 1 from currencies where code = '@'",
        typed={"code": "@", "decimals": "2"}, bad=("decimals", "99", "decimals")),
    "set_withdrawal_policy": Case("policies", "create_currency('@', 2)",
        "count(*) = 1 from withdrawal_policies where (currency, fee, min_account_age) = ('@', 1.5, '36 hours')",
        {"currency": "@"}, {"fee": "1.50", "min_amount": "5", "min_account_age": "1.5 days"}, ("fee", "1,50", "comma")),
    "remove_withdrawal_policy": Case("policies", "create_currency('@', 2); set_withdrawal_policy('@')",
        "count(*) = 0 from withdrawal_policies where currency = '@'", {"currency": "@"}),
    "set_referral_policy": Case("policies", "", "commission_percents = '{10, 2.5}' from get_referral_policy()",
        typed={"commission_percents": "10, 2.5,"}, bad=("commission_for", "soon", "no duration")),
    "create_task": Case("task", "",
        "count(*) = 1 from tasks where (task, min_total, streak_bonuses -> 0 ->> 'days') = ('@', 8000, '3')",
        typed={"task": "@", "amount": "5", "arrival_kind": "steps", "min_total": "8000", "description": "a\r\nb",
            "streak_bonuses.1.days": "3", "streak_bonuses.1.amount": "9"}, bad=("amount", "0.5", "amount")),
    "update_task": Case("task?task=@", TASK, "ends_on = '2999-01-01' from get_task('@')",
        typed={"ends_on": "2999-01-01"}, bad=("max_per_user", "many", "max_per_user")),
    "pause_task": Case("task?task=@", TASK, "state = 'paused' from get_task('@')"),
    "resume_task": Case("task?task=@", TASK + "pause_task('@')", "state = 'active' from get_task('@')"),
    "archive_task": Case("task?task=@", TASK, "state = 'archived' from get_task('@')"),
    "approve_proof": Case("proofs", PROOF, "balance('@', 'PTS') = 105", ID),
    "reject_proof": Case("proofs", PROOF, "reason = 'Because' from get_attempt('$')", ID, WHY, TOO_LONG),
    "approve_referral": Case("referrals", HELD, "balance('@', 'PTS') = 105", ID),
    "reject_referral": Case("referrals", HELD, "status = 'rejected' from get_referral('@ 2')", ID, WHY, TOO_LONG),
    "request_correction": Case("user?user=@", USER, "sum(amount) = -4 from corrections where user_ref = '@'",
        typed={"amount": "-4"} | WHY, bad=("amount", "four", "amount")),
    "approve_correction": Case("corrections", CORRECTION, "balance('@', 'PTS') = 107", ID),
    "reject_correction": Case("corrections", CORRECTION, "review_note = 'No' from get_correction('$')", ID,
        {"note": "No"}, ("note", "x" * 3000, "note")),
    "approve_withdrawal": Case("withdrawals", ASKED + WITHDRAWAL, "status = 'approved' from get_withdrawal('$')", ID),
    "reject_withdrawal": Case("withdrawal?id=$", ASKED + WITHDRAWAL, "balance('@', 'PTS') = 100", ID, WHY, TOO_LONG),
    "review_withdrawals": Case("withdrawals", ASKED + WITHDRAWAL, "reason = 'Because' from get_withdrawal('$')",
        typed={"reviews.1": '{"id": "$", "version": 1}', "reviews.*.decision": "reject", "reviews.*.reason": "Because"},
        bad=("reviews.*.reason", "x" * 3000, "item 1")),
    "create_payout_batch": Case("payouts", ASKED + "approve_withdrawal(id, version) from user_withdrawals('@')",
        "status = 'paying' from user_withdrawals('@')"),
    "mark_payout": Case("withdrawal?id=$", BATCHED + WITHDRAWAL, "balance('@', 'PTS') = 100", {"paid": "false"}, WHY,
        TOO_LONG),
    "mark_payout_batch": Case("payouts", BATCHED + "batch from user_withdrawals('@')",
        "(status, reference) = ('paid', '@') from user_withdrawals('@')", {"batch": "$", "paid": "true"},
        {"reference": "@"}, ("reference", "x" * 3000, "reference")),
    "resume_payouts": Case("payouts",
        "record_payout_report('webhook', jsonb_build_object('id', tests.token('@'), 'status', 'out_of_funds'))",
        "bool_and(paused_reason is null) from payout_providers"),
    "resolve_contradiction": Case("payouts",
        "record_payout_report('webhook', jsonb_build_object('id', tests.token('@'), 'status', 'paid',"
        " 'event_id', '@'));"
        "id from list_contradictions()", "count(*) = 0 from list_contradictions()", ID, {"resolution": "Asked"},
        ("resolution", " ", "resolution is required")),
    "claw_back": Case("transaction?id=$",
        USER + BOX + "open_box('@', '@', '@'); id from statement('@') where amount = 3",
        "balance('@', 'PTS') = 100", ID, WHY, TOO_LONG),
    "suspend_user": Case("user?user=@", USER, "suspension_reason = 'Because' from get_user('@')", {}, WHY, TOO_LONG),
    "unsuspend_user": Case("user?user=@", USER + "suspend_user('@')", "suspended_at is null from get_user('@')"),
    "erase_user": Case("user?user=@", USER, "count(*) = 0 from find_users('@')"),
    "create_box": Case("boxes", "", "count(*) = 1 from boxes where box = '@' and cooldown = '90 minutes'",
        typed={"box": "@", "cooldown": "90 min", "prizes.0.amount": "0", "prizes.0.weight": "0.5"},
        bad=("prizes.0.weight", "heavy", "weight")),
    "close_box": Case("boxes", BOX, "not active from boxes where box = '@'"),
    "create_leaderboard": Case("leaderboards", "", "count(*) = 1 from leaderboards where board = '@' and prizes[2] = 5",
        typed={"board": "@", "prizes": "10, 5"}, bad=("prizes", "1,000", "comma")),
    "update_leaderboard": Case("leaderboard?board=@", BOARD, "hidden from leaderboards where board = '@'",
        typed={"hidden": "true"}, bad=("refresh_every", "2 days", "refresh_every")),
    "refresh_leaderboard": Case("leaderboard?board=@", BOARD + USER,
        "count(*) = 1 from leaderboard('@', page_size => 1000) where user_ref = '@'"),
    "archive_leaderboard": Case("leaderboard?board=@", BOARD,
        "archived_at is not null from leaderboards where board = '@'"),
    "save_template": Case("template?template=broadcast:@", BROADCAST,
        "text = 'Hallo' from preview_template('broadcast:@', 'de')", typed={"language": "de", "body": "Hallo"},
        bad=("body", "Hallo {nobody}", "{nobody}")),
    "roll_back_template": Case("template?template=broadcast:@", BROADCAST + "save_template('broadcast:@', 'Bye')",
        "text = 'Hello' from preview_template('broadcast:@')"),
    "create_broadcast": Case("broadcasts", "",
        "count(*) = 1 from broadcasts where broadcast = '@' and languages[2] = 'fr'",
        typed={"broadcast": "@", "body": "Hello", "languages": "de\r\n fr\r\n"}, bad=("body", "<b>Hello", "<b>")),
    "test_broadcast": Case("broadcast?broadcast=@", BROADCAST + USER, "count(*) = 1 from outbox where user_ref = '@'",
        typed={"user_ref": "@"}, bad=("user_ref", "nobody", "no user")),
    "start_broadcast": Case("broadcast?broadcast=@", BROADCAST, "send_at = '2100-01-02 03:04Z' from get_broadcast('@')",
        typed={"send_at": "2100-01-02T03:04"}, bad=("send_at", "tomorrow", "send_at")),
    "pause_broadcast": Case("broadcast?broadcast=@", STARTED, "state = 'paused' from get_broadcast('@')"),
    "resume_broadcast": Case("broadcast?broadcast=@", STARTED + "pause_broadcast('@')",
        "state = 'scheduled' from get_broadcast('@')"),
    "cancel_broadcast": Case("broadcast?broadcast=@", STARTED, "state = 'cancelled' from get_broadcast('@')"),
    "retry_message": Case("messages", DEAD, "status = 'pending' from get_message('$')", ID),
    "retry_dead_messages": Case("messages", DEAD, "status = 'pending' from get_message('$')"),
    "invite_operator": Case("operators", "", "count(*) = 1 from operators where (operator, role) = ('@', 'reviewer')",
        typed={"operator": "@", "role": "reviewer"}, bad=("operator", "viewer", "viewer"), shows_secret=True),
    "set_operator_role": Case("operators", INVITED, "role = 'admin' from operators where operator = '@'",
        {"operator": "@"}, {"role": "admin"}),
    "disable_operator": Case("operators", INVITED, "state = 'disabled' from operators where operator = '@'",
        {"operator": "@"}),
    "add_key": Case("keys", "", "count(*) = 1 from api_keys where name = '@' and scopes = '{metrics}'",
        typed={"name": "@", "scopes": ["", "metrics"]}, bad=("scopes", [""], "scopes"), shows_secret=True),
    "remove_key": Case("keys", "create_api_key('@')", "revoked_at is not null from api_keys where name = '@'",
        {"name": "@"}),
    "create_webhook": Case("webhooks", "", "count(*) = 1 from webhooks where webhook = '@' and event_types is null",
        typed={"webhook": "@", "url": "http://127.0.0.1/in"}, bad=("url", "ftp://127.0.0.1/", "url"),
        shows_secret=True),
    "update_webhook": Case("webhooks", HOOK, "not enabled and event_types is null from webhooks where webhook = '@'",
        {"webhook": "@"}, {"enabled": "false", "event_types": [""]}, ("url", " ", "url is required")),
    "rotate_webhook_secret": Case("webhooks", HOOK,
        "old_secret_encrypted = '\\x00' from earnest_private.webhook_endpoints where name = '@'", {"webhook": "@"},
        shows_secret=True),
    "delete_webhook": Case("webhooks", HOOK, "count(*) = 0 from webhooks where webhook = '@'", {"webhook": "@"}),
    "configure": Case("settings", "", "quiet_from = '22:30' from get_settings()", typed={"quiet_from": "22:30"},
        bad=("reporting_zone", "Mars/Olympus", "Mars/Olympus")),
    "run_reconciliation": Case("overview", "count(*) from reconciliations", "count(*) = $ + 1 from reconciliations"),
}
# fmt: on
TESTED_APART = {"sign_out", "retry_set_aside"}


def select(site, statements):
    """Runs each as a select on the schema earnest, and returns the last one's first value."""
    site.db.execute("set search_path = earnest")
    found = None
    for statement in filter(str.strip, statements.split(";")):
        found = site.db.execute(f"select {statement}").fetchone()
    return found and found[0]


def test_every_form_in_the_templates_has_a_case():
    source = "".join(TEMPLATES.values())
    actions = set(re.findall(r'ui\.(?:form|button|confirm)\("(\w+)"', source)) | {"create_task", "update_task"}
    actions |= {f"{verb}_{it}" for it in re.findall(r'ui\.verdict\("(\w+)"', source) for verb in ("approve", "reject")}
    assert actions == set(CASES) | TESTED_APART


@pytest.mark.parametrize("action", CASES)
def test_a_form_refuses_bad_input_by_its_cause_and_acts_once_on_good(site, tab, action):
    case, name = CASES[action], f"n{unique()[:9]}"
    found = str(select(site, case.given.replace("@", name)))

    def filled(text):
        if isinstance(text, dict):
            return {key: filled(each) for key, each in text.items()}
        return text.replace("@", name).replace("$", found) if isinstance(text, str) else text

    form = fresh = tab.open(f"/console/{filled(case.page)}").form(action, **filled(case.having))
    typed = filled(case.typed)
    if case.bad:
        wrong, text, cause = case.bad
        refused = tab.submit(form, **typed | {wrong: text})
        assert 400 <= refused.status < 500
        assert cause.lower() in refused.refusal.lower()
        form = refused.form(action, **filled(case.having))
        kept = {key: each for key, each in (typed | {wrong: text}).items() if key != "reviews.1"}
        assert {key: form.fields[key] for key in kept} == kept
        typed = {wrong: fresh.fields[wrong]} | typed
    assert not select(site, filled(case.then))

    done = tab.submit(form, **typed)
    assert (done.status, done.refusal) == (200, None)
    assert 'role="status"' in done.html
    assert bool(done.secret) == case.shows_secret == (not done.response.history)
    assert select(site, filled(case.then))

    again = tab.submit(form, **typed)
    assert again.status == (409 if action == "add_key" else 200), again.text
    assert select(site, filled(case.then))
    if done.secret:
        assert done.secret not in tab.open(str(done.response.url.raw_path, "ascii")).html + site.api.process.log
        assert done.secret not in "".join(done.links)


def test_rows_that_were_set_aside_are_retried(site, tab):
    name = unique()
    select(site, f"create_task('{name}', 'PTS', 1, 'daily', arrival_kind => '{name}', min_total => 1)")
    select(site, f"tests.report(tests.sample('{name}', earnest_private.rfc3339(now()), 1, kind => '{name}'))")
    site.db.execute("update earnest_private.arrival_queue set available_at = null, failures = 9")
    assert "set aside" in tab.open("overview").text
    after = tab.submit(tab.open("messages").form("retry_set_aside"))
    assert "retry_set_aside" not in after.actions


def new_task(site, terms=""):
    name = unique()
    select(site, f"create_task('{name}', 'PTS', 5, 'daily' {terms})")
    return name


@pytest.mark.parametrize("kind", ["back_end", "nothing", "link", "code", "channel", "postback", "review"])
def test_a_task_of_each_kind_is_created_and_saved_untouched_stays_as_it_is(site, tab, kind):
    form, name = tab.open("task", kind=kind).form("create_task"), unique()
    typed = {"task": name, "amount": "5", "url": "https://example.org/", "secret": "s" * 32, "chat": "@channel"}
    assert tab.submit(form, **{key: typed[key] for key in typed if key in form.fields}).refusal is None
    before = select(site, f"to_jsonb(t) from get_task('{name}') t")
    page = tab.open("task", task=name)
    assert tab.submit(page.form("update_task")).refusal is None
    assert select(site, f"to_jsonb(t) from get_task('{name}') t") == before
    assert before["verified_by"] == kind
    assert typed["secret"] not in page.html + site.api.process.log


def test_an_edit_undoes_no_other_edit_even_after_a_refusal(site, tab):
    name = new_task(site)
    select(site, f"pause_task('{name}')")
    form = tab.open("task", task=name).form("update_task")
    select(site, f"update_task('{name}', amount => 9)")
    refused = tab.submit(form, budget="lots").form("update_task")
    assert refused.invalid == ["budget"]
    tab.submit(refused, budget="90")
    assert select(site, f"array[amount, budget] from get_task('{name}')") == [9, 90]


def test_an_emptied_field_clears(site, tab):
    name = new_task(
        site,
        f""", budget => 50, description => 'Old', cooldown => '1 hour', requires => '{{{new_task(site)}}}',
        streak_bonuses => '[{{"days": 3, "amount": 1}}]', max_per_user => 4""",
    )
    emptied = ["budget", "description", "cooldown", "requires", "streak_bonuses.0.days", "streak_bonuses.0.amount"]
    assert tab.submit(tab.open("task", task=name).form("update_task"), **dict.fromkeys(emptied, "")).refusal is None
    task = select(site, f"to_jsonb(t) from get_task('{name}') t")
    assert [task[term.partition(".")[0]] or None for term in emptied] == [None] * 6
    assert task["max_per_user"] == 4


def test_a_policys_asset_changes_together_with_its_rate(site, tab):
    select(site, "set_withdrawal_policy('FINE', asset => 'USD', rate => 0.5, asset_decimals => 2)")
    tab.submit(tab.open("policies").form("set_withdrawal_policy", currency="FINE"), asset="EUR")
    assert select(site, "(asset, rate) = ('EUR', 0.5) from withdrawal_policies where currency = 'FINE'")
    assert "Asset EUR" in site.tab("viewer").open("policies").text


def test_a_box_is_copied_with_every_digit(site, tab):
    prizes = '[{"amount": 0, "weight": 1e-9}, {"amount": 1234567.000000000000000001, "weight": 1e12, "stock": 2}]'
    old, new = unique(), unique()
    select(site, f"create_box('{old}', 'FINE', '{prizes}', '90.5 seconds', 1e9)")
    assert tab.submit(tab.open("boxes").form("create_box"), box=new).refusal is None
    terms = "count(distinct (currency, prizes, cooldown, budget)), count(*)"
    assert select(site, f"array[{terms}] from boxes where box in ('{old}', '{new}')") == [1, 2]


def test_a_preview_saves_nothing_and_keeps_the_text(site, tab):
    shown = tab.submit(tab.open("template", template="box_lost").form("save_template"), body="No, {name}", _preview="1")
    assert "Preview No, [name]" in shown.text
    assert shown.form("save_template").fields["body"] == "No, {name}"
    assert select(site, "count(*) from template_history('box_lost')") == 0


def test_a_saved_translation_is_the_one_shown_next(tab):
    saved = tab.submit(tab.open("template", template="box_empty").form("save_template"), language="de", body="Leer")
    assert saved.form("save_template", language="de").fields["body"] == "Leer"


def test_a_decision_on_a_stale_version_is_refused_and_keeps_its_reason(site, tab):
    found = select(site, (ASKED + WITHDRAWAL).replace("@", unique()))
    form = tab.open("withdrawal", id=found).form("reject_withdrawal")
    select(site, f"approve_withdrawal('{found}', 1)")
    refused = tab.submit(form, reason="Too soon")
    assert (refused.status, select(site, f"status from get_withdrawal('{found}')")) == (409, "approved")
    tab.submit(refused.form("reject_withdrawal"))
    assert select(site, f"reason from get_withdrawal('{found}')") == "Too soon"


def test_a_review_of_several_needs_a_tick_and_keeps_those_made(site, tab):
    found = select(site, (ASKED + WITHDRAWAL).replace("@", unique()))
    form = tab.open("withdrawals").form("review_withdrawals")
    assert "tick at least one" in tab.submit(form).refusal
    ticked = {"reviews.1": f'{{"id": "{found}", "version": 1}}', "reviews.*.decision": "maybe"}
    assert tab.submit(form, **ticked).html.count(" checked") == 1


def test_a_form_sent_again_with_other_values_asks_first(site, tab):
    name = unique()
    select(site, USER.replace("@", name))
    form = tab.open("user", user=name).form("request_correction")
    tab.submit(form, amount="1", reason="One")
    asked = tab.submit(form, amount="2", reason="Two")
    assert "sent before" in asked.refusal
    tab.submit(asked.form("request_correction"))
    assert select(site, f"sum(amount) from corrections where user_ref = '{name}'") == 3


def test_a_form_whose_outcome_is_unknown_keeps_its_key(site, tab):
    name = unique()
    select(site, USER.replace("@", name))
    form = tab.open("user", user=name).form("request_correction")
    select(site, "tests.plant_fault('insert', 'wallet_corrections')")
    failed = tab.submit(form, amount="1", reason="One")
    select(site, "tests.remove_fault('wallet_corrections')")
    assert failed.status == 500
    assert failed.form("request_correction").fields["_key"] == form.fields["_key"]


@pytest.mark.parametrize("token", ["", "é", "another sign-in's"])
def test_a_form_without_its_own_csrf_token_does_nothing(site, tab, token):
    if token == "another sign-in's":
        token = site.tab("viewer").open("overview").form("sign_out").fields["_csrf"]
    refused = tab.submit(tab.open("policies").form("create_currency"), code="forged", _csrf=token)
    assert (refused.status, select(site, "count(*) from currencies where code = 'forged'")) == (403, 0)


def test_a_post_without_the_cookie_does_not_replace_it(site):
    for page in ("sign-in", "overview"):
        answer = site.tab(None).post(f"/console/{page}", data={"operator": "admin"}, follow_redirects=False)
        assert answer.status_code in (303, 403)
        assert "Set-Cookie" not in answer.headers


def test_a_form_that_was_opened_before_a_demotion_or_a_disabling_does_nothing(site):
    operator = enrolled(site.db, unique())
    tab = site.tab(token=operator.token)
    form = tab.open("policies").form("create_currency")
    select(site, f"set_operator_role('{operator.name}', 'viewer')")
    assert tab.submit(form, code="late").status == 403
    select(site, f"disable_operator('{operator.name}')")
    assert tab.submit(form, code="late").response.url.path == "/console/sign-in"
    assert select(site, "count(*) from currencies where code = 'late'") == 0


@pytest.mark.parametrize("scope", ["admin", "metrics"])
def test_an_api_key_in_the_cookie_is_no_sign_in(site, scope):
    tab = site.tab(token=select(site, f"create_api_key('{unique()}', '{{{scope}}}')"))
    for page in ("overview", "download"):
        assert tab.open(page, of="money_by_day").response.url.path == "/console/sign-in"


def test_the_cookie_is_no_key_to_the_api(tab):
    assert tab.get("/v1/users", headers={"Cookie": f"{COOKIE}={tab.cookies[COOKIE]}"}).status_code == 401


@pytest.mark.parametrize(
    ("headers", "secure"), [({}, False), ({"X-Forwarded-Proto": "https"}, True), ({"Host": "rewards.example"}, True)]
)
def test_the_cookie_is_kept_from_scripts_other_sites_and_plain_http(site, headers, secure):
    _, *attributes = site.tab(None).get("/console/sign-in", headers=headers).headers["Set-Cookie"].split("; ")
    assert set(attributes) == {"HttpOnly", "Path=/console", "SameSite=Lax", *["Secure"] * secure}


def test_signing_in_takes_a_new_cookie_and_signing_out_ends_it(site):
    operator, tab = enrolled(site.db, unique()), site.tab(None)
    form = tab.open("sign-in").form()
    before = tab.cookies[COOKIE]
    refused = tab.submit(form, **operator.credentials(site.db) | {"password": "not the password"})
    assert (refused.status, refused.form().fields["operator"]) == (403, operator.name)
    assert "not the password" not in refused.html

    inside = tab.submit(form, **operator.credentials(site.db))
    token = tab.cookies[COOKIE]
    assert (inside.response.url.path, token == before) == ("/console", False)
    assert token not in inside.html
    assert tab.submit(inside.form("sign_out")).response.url.path == "/console/sign-in"
    assert site.api.call("GET", "/v1/sign-in", key=token).status_code == 401
    assert not [secret for secret in (PASSWORD, token) if secret in site.api.process.log]


def test_signing_in_again_ends_the_sign_in_that_it_replaces(site):
    operator = enrolled(site.db, unique())
    tab = site.tab(token=operator.token)
    assert tab.submit(tab.open("sign-in").form(), **operator.credentials(site.db)).status == 200
    assert site.api.call("GET", "/v1/sign-in", key=operator.token).status_code == 401


def test_a_slip_while_enrolling_shows_the_same_secret_again(site):
    too_long_for_a_qr_code = "\N{GRINNING FACE}" * 255
    invitation = select(site, f"invitation from invite_operator('{too_long_for_a_qr_code}', 'viewer')")
    tab = site.tab(None)
    first = tab.open("enroll").form()
    assert tab.submit(first, invitation="wrong").refusal
    page = tab.submit(first, invitation=f" {invitation} ")
    secret, good = page.secret, {"password": PASSWORD, "password_again": PASSWORD}
    good["code"] = code(site.db, pyotp.TOTP(secret))
    for slip, cause in (
        ({"password_again": "x"}, "differ"),
        ({"password": "x", "password_again": "x"}, "12"),
        ({"code": "x"}, "code"),
    ):
        page = tab.submit(page.form(), **good | slip)
        assert (cause in page.refusal, page.secret) == (True, secret)
    assert tab.submit(page.form(), **good).response.url == httpx.URL(f"{tab.base_url}/console")
