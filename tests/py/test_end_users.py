"""/v1/me over HTTP. The tests share one process and one database, whose clock stands still."""

import json
import subprocess
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode
from uuid import uuid4

import psycopg
import pytest

from api import refusal, serving, unique, value
from earnest.bot import Bot
from earnest.keyring import new_key
from earnest_api.routes import END_USER, NETWORK, ROUTES, TELEGRAM_WEBHOOK
from fake_telegram import signed
from foreground import eventually, free_port
from races import overlap

pytestmark = pytest.mark.once

NOW = 1_780_000_020
ORIGIN = "https://app.example"
NO_USER = (401, "unauthorized_user")
OWN_ROUTES = [route for route in ROUTES if route.scope == END_USER]
BACK_END_ROUTES = [route for route in ROUTES if route.scope not in (END_USER, NETWORK)]

# From aiogram's tests.
PLAIN = (
    "auth_date=1650385342&user=%7B%22id%22%3A42%2C%22first_name%22%3A%22Test%22%7D&query_id=test"
    "&hash=46d2ea5e32911ec8d30999b56247654460c0d20949b6277af519e76271182803"
)
WITH_SIGNATURE_AND_ESCAPES = (
    "user=%7B%22id%22%3A5134861499%2C%22first_name%22%3A%22A%20%2B%20B%20%5C%2F%20C%22%2C%22allows_write_to_pm%22"
    "%3Atrue%2C%22photo_url%22%3A%22https%3A%5C%2F%5C%2Fexample.org%5C%2Fa.svg%22%7D&chat_type=private"
    "&auth_date=1733584787&signature=c2lnbmF0dXJl&hash=46bcfcffbcfae8579d700b917f07194854142c433effb0b610cc2f6aaea3f1c2"
)
WITH_A_BLANK = (
    "auth_date=1650385342&start_param=&user=%7B%22id%22%3A42%2C%22first_name%22%3A%22Test%22%7D"
    "&hash=19ea46f8d9d78f66f0e227d0e68caadc39b45fed2506ec15b0c9a5462a3ff8ad"
)


@pytest.fixture(scope="module")
def database_url(server, template):
    with server.temporary_database(template) as name:
        server.execute(
            f"""
            select tests.set_clock(to_timestamp({NOW})), earnest.create_currency('PTS', 0);
            select earnest.create_task('open', 'PTS', 3, 'daily', verified_by => 'nothing');
            select earnest.create_task('closed', 'PTS', 100);
            select earnest.create_task('walk', 'PTS', 10, arrival_kind => 'steps', min_total => 1000);
            select earnest.create_task('quiz', 'PTS', 2, verified_by => 'code', secret => 'Open Sesame');
            select earnest.create_box('chest', 'PTS', '[{{"amount": 1, "weight": 1}}]', '1 day');
            select earnest.set_referral_policy('PTS', 20, 10, commission_percents => '{{50}}');
            select earnest.create_leaderboard('top', currency => 'PTS');
            select earnest.configure(user_writes_per_minute => 5);
            """,
            name,
        )
        yield server.url(name)


@pytest.fixture(scope="module")
def api(database_url):
    bot = {"EARNEST_TELEGRAM_TOKEN": "42:TEST", "EARNEST_TELEGRAM_API_URL": f"http://127.0.0.1:{free_port()}"}
    origins = f"https://other.example, {ORIGIN}/"
    with serving(database_url, EARNEST_CORS_ORIGINS=origins, EARNEST_ENCRYPTION_KEYS=new_key(), **bot) as api:
        yield api


@pytest.fixture(scope="module")
def db(database_url):
    with psycopg.connect(database_url, autocommit=True) as conn:
        yield conn


@pytest.fixture(autouse=True)
def _now(db):
    set_clock(db, NOW)


@pytest.fixture
def user(db):
    return value(db, "select user_ref from earnest.upsert_user(%s)", unique())


@pytest.fixture
def token(api, user):
    return api.ok("POST", f"/v1/users/{user}/tokens")["token"]


def set_clock(db, seconds):
    db.execute("select tests.set_clock(to_timestamp(%s))", [seconds])


def new_account(start_param="", **fields):
    id = uuid4().int % 2**52
    return id, signed(user=json.dumps({"id": id} | fields), auth_date=NOW, start_param=start_param)


def from_mini_app(api, init_data, method="GET", path="/v1/me", body=None):
    headers = {"Authorization": f"tma {init_data}", "Idempotency-Key": unique()}
    return api.request(method, path, json=body, headers=headers)


def filled(route, user, attempt=None):
    task = "quiz" if route.target == "start_open_task" else "open"
    known = {"user": user, "task": task, "kind": "steps", "box": "chest", "board": "top", "id": attempt or uuid4()}
    return route.path.format_map(defaultdict(lambda: "none", known))


def code_of(db, user):
    return value(db, "select earnest.referral_code(%s)", user)


def referrer_of(db, user):
    return value(db, "select max(referrer) from earnest.referrals where referee = %s", user)


@pytest.mark.parametrize(
    ("init_data", "date", "user_ref", "name"),
    [
        (PLAIN, 1650385342, "telegram:42", "Test"),
        (WITH_SIGNATURE_AND_ESCAPES, 1733584787, "telegram:5134861499", "A + B / C"),
        (WITH_A_BLANK, 1650385342, "telegram:42", "Test"),
    ],
    ids=["plain", "signature and escapes", "blank value"],
)
def test_init_data_names_its_user_for_a_day_from_its_date(api, db, init_data, date, user_ref, name):
    for age in (-300, 86400):
        set_clock(db, date + age)
        me = from_mini_app(api, init_data).json()
        assert (me["user_ref"], me["display_name"]) == (user_ref, name)
    for age in (-301, 86401):
        set_clock(db, date + age)
        assert refusal(from_mini_app(api, init_data)) == NO_USER


def test_init_data_holds_only_whole_and_for_its_own_bot():
    assert Bot("42:TEST").read_init_data(PLAIN)["telegram_user"]["id"] == 42
    assert Bot("42:INVALID").read_init_data(PLAIN) is None
    assert Bot("42:TEST").read_init_data(WITH_SIGNATURE_AND_ESCAPES.replace("&signature=c2lnbmF0dXJl", "")) is None


GOOD = {"user": '{"id":7}', "auth_date": NOW}
BAD_INIT_DATA = {
    "no query": "x",
    "another bot's": signed("42:INVALID", **GOOD),
    "another user": signed(**GOOD).replace("%3A7", "%3A8"),
    "an added field": signed(**GOOD) + "&start_param=x",
    "no hash": urlencode(GOOD),
    "a hash that is not ASCII": urlencode(GOOD | {"hash": "é"}),
    "not UTF-8": signed(**GOOD) + "&a=%FF",
    "a key twice": "user=%7B%22id%22%3A8%7D&" + signed(**GOOD),
    "no user": signed(auth_date=NOW),
    "no date": signed(user=GOOD["user"]),
    "a date that is no number": signed(**GOOD | {"auth_date": "now"}),
    **{
        f"the user {user}": signed(user=user, auth_date=NOW)
        for user in ("{", "null", "[]", "{}", '{"id":"7"}', '{"id":-7}', '{"id":7.5}', f'{{"id":{2**63}}}')
    },
}


@pytest.mark.parametrize("case", BAD_INIT_DATA)
def test_bad_init_data_is_refused_and_creates_nobody(api, db, case):
    before = value(db, "select count(*) from earnest.users")
    for method in ("GET", "PUT"):
        assert refusal(from_mini_app(api, BAD_INIT_DATA[case], method)) == NO_USER
    assert value(db, "select count(*) from earnest.users") == before


@pytest.mark.parametrize("route", OWN_ROUTES, ids=lambda route: route.name)
def test_any_first_request_creates_its_user_with_their_referrer(api, db, user, route):
    id, init_data = new_account(code_of(db, user), language_code="pt-BR")
    body, status = {
        "attach_referral": ({"code": code_of(db, user)}, 200),
        "save_destination": ({"destination": "DE89 3704"}, 200),
        "quote_withdrawal": ({"currency": "PTS", "amount": 1}, 409),
        "request_withdrawal": ({"quote_id": str(uuid4())}, 404),
        "cancel_own_withdrawal": (None, 404),
        "own_attempt": (None, 404),
    }.get(route.target, (None, 200))
    assert from_mini_app(api, init_data, route.method, filled(route, None), body).status_code == status
    assert referrer_of(db, f"telegram:{id}") == user
    created = api.ok("GET", f"/v1/users/telegram:{id}")
    assert (created["telegram_id"], created["language"]) == (id, "pt-br")


@pytest.mark.parametrize("method", ["GET", "PUT"])
def test_a_start_param_refers_a_user_who_exists_while_they_are_new(api, db, user, method):
    for age, referrer in (("1 day", user), ("8 days", None)):
        id, init_data = new_account(code_of(db, user))
        db.execute("select earnest.upsert_user(%s, null, %s, to_timestamp(%s) - %s::interval)", [str(id), id, NOW, age])
        assert from_mini_app(api, init_data, method).status_code == 200
        assert referrer_of(db, str(id)) == referrer


def test_a_start_param_that_cannot_refer_does_not_spoil_the_request(api, db, user):
    id, init_data = new_account("the-apps-own")
    assert from_mini_app(api, init_data).status_code == 200
    db.execute("select earnest.attach_referral(%s, %s)", [user, code_of(db, f"telegram:{id}")])
    for circular in (code_of(db, user), code_of(db, f"telegram:{id}")):
        init_data = signed(user=json.dumps({"id": id}), auth_date=NOW, start_param=circular)
        assert [from_mini_app(api, init_data, method).status_code for method in ("GET", "PUT")] == [200, 200]
    assert referrer_of(db, f"telegram:{id}") is None


@pytest.mark.parametrize("call", ["authorize_user(%s)", "admit_user(%s, true)"])
@pytest.mark.parametrize("refers", [True, False], ids=["a referral", "leave to write"])
def test_a_mini_app_takes_its_user_s_locks_in_the_order_of_the_bot(api, db, connect, user, call, refers):
    id, init_data = new_account()
    from_mini_app(api, init_data)
    set_clock(db, NOW + 3600)
    proof = {"telegram_user": {"id": id, "allows_write_to_pm": not refers}, "auth_date": NOW}
    proof |= {"start_param": code_of(db, user)} if refers else {}
    holder = value(db, "select id from earnest_private.users where telegram_id = %s", id)

    # As the bot does: the user, then their chat and their profile.
    bot, mini_app = overlap(
        connect,
        f"select earnest.upsert_user('telegram:{id}')",
        lambda conn: value(conn, f"select earnest.{call}", json.dumps(proof)),
        then=";".join(
            f"select from earnest_private.{table} where user_id = {holder} for update nowait"
            for table in ("telegram_chats", "profiles")
        ),
    )
    assert (bot.error, mini_app.error, mini_app.waited) == (None, None, True)


def test_racing_first_requests_create_one_user_and_pay_one_claim(api, db, connect):
    id, init_data = new_account()
    requests = [("GET", "/v1/me"), ("POST", "/v1/me/tasks/open/claims")] * 3
    waiting = "select count(*) = 6 from pg_stat_activity where datname = current_database() and wait_event = 'relation'"
    with ThreadPoolExecutor(6) as threads, connect(autocommit=False) as holder:
        # Each has looked for the user before any can create it.
        holder.execute("lock table earnest_private.users in share mode")
        racing = [threads.submit(from_mini_app, api, init_data, *request) for request in requests]
        eventually(lambda: value(db, waiting), 8)
    assert sorted(answer.result().status_code for answer in racing) == [200, 200, 200, 200, 409, 409]
    assert value(db, "select earnest.balance(user_ref, 'PTS') from earnest.users where telegram_id = %s", id) == 3


def test_a_mini_app_finds_the_user_whom_the_app_has_linked(api, user):
    id, init_data = new_account()
    api.ok("PUT", f"/v1/users/{user}", {"telegram_id": id})
    assert from_mini_app(api, init_data).json()["user_ref"] == user


@pytest.mark.parametrize(("allowed", "reason"), [(True, None), (False, "has not started the bot")])
def test_the_bot_writes_to_a_mini_app_s_user_only_if_allowed(api, allowed, reason):
    id, init_data = new_account(allows_write_to_pm=allowed)
    from_mini_app(api, init_data)
    assert api.ok("GET", f"/v1/users/telegram:{id}")["unreachable_reason"] == reason


def test_a_token_stands_for_its_user_until_it_expires(api, db, user):
    token = api.ok("POST", f"/v1/users/{user}/tokens", {"lifetime_seconds": 60})["token"]
    set_clock(db, NOW + 59)
    assert api.ok("GET", "/v1/me", key=token)["user_ref"] == user
    set_clock(db, NOW + 60)
    assert {refusal(api.call(route.method, filled(route, user), key=token)) for route in OWN_ROUTES} == {NO_USER}


def test_no_table_or_log_holds_a_token(api, database_url, user):
    tokens = {api.ok("POST", f"/v1/users/{user}/tokens", once=user)["token"] for _ in range(2)}
    everything = subprocess.check_output(["pg_dump", "--data-only", database_url], text=True) + api.process.log
    assert (len(tokens), user in everything) == (2, True)
    assert [token for token in tokens if token[-64:] in everything or token.encode().hex() in everything] == []


def test_an_end_user_can_use_no_route_of_the_back_end(api, user, token):
    _, init_data = new_account()
    for method, path in [("POST", TELEGRAM_WEBHOOK), *((r.method, filled(r, user)) for r in BACK_END_ROUTES)]:
        assert refusal(api.call(method, path, key=token)) == (401, "unauthorized"), path
        assert refusal(from_mini_app(api, init_data, method, path)) == (401, "unauthorized"), path


def test_an_end_user_s_only_writes_are_preferences_earning_and_withdrawing():
    assert [route for route in ROUTES if route.path.split("/")[2] == "me"] == OWN_ROUTES
    assert {route.target for route in OWN_ROUTES if route.method != "GET"} == {
        *("set_preferences", "claim_open_task", "start_open_task", "open_box"),
        *("referral_code", "rotate_referral_code", "attach_referral"),
        *("save_destination", "forget_destination", "quote_withdrawal", "request_withdrawal", "cancel_own_withdrawal"),
    }


def test_an_api_key_is_no_end_user(api, user):
    assert {refusal(api.call(route.method, filled(route, user), once="k")) for route in OWN_ROUTES} == {NO_USER}


def test_an_end_user_cannot_name_another_or_set_what_is_the_app_s(api, db, user, token):
    for minute, route in enumerate(OWN_ROUTES):
        set_clock(db, NOW - 60 * minute)
        assert refusal(api.call(route.method, filled(route, user), key=token, once="k", params={"user_ref": "x"})) == (
            (422, "unknown_field")
        )
    for body in ({"user_ref": "x"}, {"telegram_id": 1}):
        assert refusal(api.call("PUT", "/v1/me", body, key=token)) == (422, "unknown_field")
    assert refusal(api.call("GET", "/v1/me/statement?reference=guess", key=token)) == (422, "unknown_field")


def test_an_end_user_sees_their_own_data_and_no_notes_or_names(api, db, user, token):
    other, notes = f"secret {unique()}", {"memo": "secret", "reference": "secret", "metadata": {"secret": 1}}
    samples = [
        {"user": u, "kind": "steps", "occurred_at": "2026-05-28", "value": n} for u, n in ((user, 1), (other, 2))
    ]
    api.ok("POST", "/v1/arrivals", samples)
    db.execute("select tests.drain()")
    theirs = api.ok("POST", f"/v1/users/{other}/grants", {"currency": "PTS", "amount": 50}, once=unique())
    gift = {"currency": "PTS", "amount": 7, "to_user": user, "reason": "gift"} | notes
    api.ok("POST", f"/v1/users/{other}/transfers", gift, once=unique())
    attempt = api.ok("POST", "/v1/me/tasks/quiz/attempts", key=token)["id"]
    api.ok("PUT", f"/v1/users/{user}/suspension", {"reason": "secret"})

    seen = {r.target: api.ok("GET", filled(r, user, attempt), key=token) for r in OWN_ROUTES if r.method == "GET"}
    seen["set_preferences"] = api.ok("PUT", "/v1/me", key=token)
    assert "secret" not in json.dumps(seen)
    assert [(line["amount"], line["reason"]) for line in seen["statement"]["items"]] == [("7", "gift")]
    assert [wallet["balance"] for wallet in seen["balances"]["items"]] == ["7"]
    assert [day["total"] for day in seen["daily_totals"]["items"]] == ["1"]
    assert [reaction["user_ref"] for reaction in seen["just_in"]["items"]] == [user]
    assert "ref" not in seen["just_in"]["items"][0]
    assert [task["task"] for task in seen["shown_tasks"]["items"]] == ["open", "quiz", "walk"]
    assert refusal(api.call("GET", f"/v1/me/statement?cursor={theirs['id']}", key=token)) == (422, "invalid_cursor")


def test_referrals_reviews_and_clawbacks_show_an_end_user_nobody_else(api, db, user, token):
    above, below, hidden = (f"secret {unique()}" for _ in range(3))
    db.execute("select earnest.upsert_user(%s), earnest.upsert_user(%s)", [above, below])
    db.execute("select earnest.create_task(%s, 'PTS', 1, 'daily')", [hidden])
    db.execute("select earnest.create_task(%s, 'PTS', 1, verified_by => 'nothing', requires => %s)", [user, [hidden]])
    db.execute("select earnest.create_task('post', 'PTS', 4, verified_by => 'review')")
    db.execute("select earnest.grant_streak_freezes(%s, %s, 1, 'k')", [user, hidden])
    seen = [
        api.ok("PUT", "/v1/me/referral", {"code": code_of(db, above)}, key=token),
        api.call("POST", f"/v1/me/tasks/{user}/claims", key=token, once="locked").json(),
        api.ok("POST", "/v1/me/tasks/post/claims", {"proof": "Done"}, key=token, once="k"),
    ]
    attempt, reviewer = seen[2]["attempt_id"], value(db, "select earnest.create_api_key('secret', '{reviews}')")
    reward = api.ok("POST", f"/v1/attempts/{attempt}/approve", once="k", key=reviewer)["transaction_id"]
    db.execute("select earnest.attach_referral(%s, %s)", [below, code_of(db, user)])
    for task in ("open", "closed"):
        db.execute("select earnest.claim_task(%s, %s, %s), tests.drain('referrals')", [below, task, task])
    api.ok("POST", f"/v1/transactions/{reward}/clawback", {"reason": "secret"}, once="k", key=reviewer)

    seen += [api.ok("GET", filled(r, user, attempt), key=token) for r in OWN_ROUTES if r.method == "GET"]
    db.execute("select earnest.archive_task('post'), earnest.archive_task(%s)", [user])
    assert "secret" not in json.dumps(seen)
    assert seen[1]["code"] == "task_locked"
    kinds = {line["kind"] for line in api.ok("GET", "/v1/me/statement", key=token)["items"]}
    assert kinds == {"task_reward", "referral_bonus", "commission", "reversal"}
    other = api.ok("POST", f"/v1/users/{above}/tokens")["token"]
    assert refusal(api.call("GET", f"/v1/me/attempts/{attempt}", key=other)) == (404, "unknown_attempt")


def test_wrong_codes_are_counted_though_refused_and_the_wait_is_until_the_attempt_ends(api, db, user):
    def guess(code):
        return api.call("POST", "/v1/me/tasks/quiz/claims", {"proof": code}, key=token, once="k")

    started = int(time.time()) - 600
    set_clock(db, started)
    token = api.ok("POST", f"/v1/users/{user}/tokens", {"lifetime_seconds": 7200})["token"]
    assert {refusal(guess(str(n))) for n in range(5)} == {(422, "wrong_code")}
    set_clock(db, started + 600)
    refused = guess("Open Sesame")
    assert refusal(refused) == (429, "too_many_guesses")
    assert refused.headers["Retry-After"] == "3000"
    set_clock(db, started + 3600)
    assert guess("Open Sesame").json()["balance"] == "2"


def test_a_task_that_the_back_end_verifies_looks_like_none(api, db, user, token):
    def claim(task):
        return api.call("POST", f"/v1/me/tasks/{task}/claims", key=token, once=task)

    assert refusal(claim("walk")) == (409, "total_not_reached")
    assert refusal(claim("closed")) == (404, "unknown_task")
    assert claim("closed").text == claim("none").text.replace("none", "closed")
    assert claim("open").json()["balance"] == "3"
    set_clock(db, NOW + 60)
    assert claim("open").json()["replayed"] is True
    actor = "select actor from earnest.get_transaction((select id from earnest.statement(%s)))"
    assert value(db, actor, user) == "earnest_api_login/end user"


def test_writes_are_throttled_for_each_user_refused_ones_included(api, db, user, token):
    def write(**options):
        return api.call("PUT", "/v1/me", key=token, **options)

    first = [write(content="{"), write(body={"timezone": "Mars"}), write(), write(), write()]
    assert [response.status_code for response in first] == [400, 422, 200, 200, 200]
    set_clock(db, NOW + 45)
    over = api.call("POST", "/v1/me/tasks/open/claims", key=token, once="k")
    assert (refusal(over), over.headers["Retry-After"]) == ((429, "too_many_writes"), "15")

    assert api.ok("GET", "/v1/me/balances", key=token)["items"][0]["balance"] == "0"
    assert write(content="{").status_code == 429
    assert api.call("PUT", "/v1/me", key=api.ok("POST", f"/v1/users/{user}/tokens")["token"]).status_code == 429
    assert from_mini_app(api, new_account()[1], "PUT").status_code == 200
    set_clock(db, NOW + 60)
    assert write().status_code == 200


def test_racing_writes_get_no_more_than_the_allowance(api, token):
    with ThreadPoolExecutor(8) as threads:
        statuses = threads.map(lambda _: api.call("PUT", "/v1/me", key=token).status_code, range(16))
    assert sorted(statuses) == [200] * 5 + [429] * 11


def test_a_browser_is_let_in_from_configured_origins_and_to_v1_me_alone(api, user, token):
    def preflight(path, origin=ORIGIN, method="PUT"):
        asked = {"Access-Control-Request-Method": method, "Access-Control-Request-Headers": "authorization"}
        return api.options(path, headers={"Origin": origin, "Authorization": ""} | asked).headers

    for route in OWN_ROUTES:
        allowed = preflight(filled(route, user), method=route.method)
        assert allowed["Access-Control-Allow-Origin"] == ORIGIN
        assert route.method in allowed["Access-Control-Allow-Methods"]
        assert allowed["Access-Control-Allow-Headers"] == "authorization"
    for route in BACK_END_ROUTES:
        assert "Access-Control-Allow-Origin" not in preflight(filled(route, user), method=route.method), route
    for origin in ("null", "http://app.example", f"{ORIGIN}.net"):
        assert "Access-Control-Allow-Origin" not in preflight("/v1/me", origin)

    for key, status in ((token, 200), ("wrong", 401)):
        response = api.get("/v1/me", headers={"Origin": ORIGIN, "Authorization": f"Bearer {key}"})
        assert (response.status_code, response.headers["Access-Control-Allow-Origin"]) == (status, ORIGIN)
        assert (response.headers["Vary"], response.headers["Access-Control-Expose-Headers"]) == (
            "Origin",
            "Retry-After",
        )


def test_erasure_ends_a_user_s_tokens_even_if_the_name_returns(api, user, token):
    api.ok("DELETE", f"/v1/users/{user}")
    api.ok("PUT", f"/v1/users/{user}")
    assert {refusal(api.call(route.method, filled(route, user), key=token)) for route in OWN_ROUTES} == {NO_USER}


def test_a_write_that_races_an_erasure_is_refused_and_leaves_no_profile(api, db, connect, user, token):
    id = value(db, "select id from earnest_private.users where user_ref = %s", user)
    with ThreadPoolExecutor() as threads, connect(autocommit=False) as eraser:
        eraser.execute("select earnest.erase_user(%s)", [user])
        writing = threads.submit(api.call, "PUT", "/v1/me", key=token)
        waiting = "select count(*) from pg_stat_activity where %s = any (pg_blocking_pids(pid))"
        eventually(lambda: value(db, waiting, eraser.info.backend_pid), 8)
    assert refusal(writing.result()) == NO_USER
    assert value(db, "select count(*) from earnest_private.profiles where user_id = %s", id) == 0


def test_an_erased_mini_app_user_returns_with_nothing_but_their_claims(api):
    id, init_data = new_account()
    assert from_mini_app(api, init_data, "POST", "/v1/me/tasks/open/claims").status_code == 200
    api.ok("PUT", f"/v1/users/telegram:{id}/preferences", {"display_name": "Ann"})
    api.ok("DELETE", f"/v1/users/telegram:{id}")
    assert from_mini_app(api, init_data).json()["display_name"] is None
    assert from_mini_app(api, init_data, path="/v1/me/statement").json()["items"] == []
    assert refusal(from_mini_app(api, init_data, "POST", "/v1/me/tasks/open/claims")) == (409, "already_claimed")
