"""The API over HTTP. The tests share one process and one database, so each makes its own users and keys."""

import csv
import http.client
import json
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal
from urllib.parse import quote
from uuid import uuid4

import httpx
import pyotp
import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate
from standardwebhooks import Webhook

from api import refusal, serving, unique, value, worker
from earnest.bot import Bot
from earnest.keyring import new_key as new_encryption_key
from earnest_api.entrances import ENTRANCES
from earnest_api.routes import END_USER, NETWORK, ROUTES, TELEGRAM_WEBHOOK
from foreground import eventually, free_port
from staff import enrolled

SCOPES = {
    "read",
    "users",
    "arrivals",
    "postings",
    "claims",
    "messages",
    "telegram",
    "reviews",
    "payouts",
    "metrics",
    "admin",
}
BACK_END_ROUTES = [route for route in ROUTES if route.scope not in (END_USER, NETWORK)]
BOT = Bot("42:TEST")
NOWHERE = f"http://127.0.0.1:{free_port()}"
GRANT = {"currency": "PTS", "amount": "10"}
NOON = "2026-03-04T12:00:00Z"
MIB = 1024 * 1024


@pytest.fixture(scope="module")
def database_url(server, template):
    with server.temporary_database(template) as name:
        # No answer may depend on these.
        server.execute(f"alter database {name} set timezone = 'Asia/Kathmandu'")
        server.execute(f"alter database {name} set datestyle = 'SQL, DMY'")
        server.execute(f"alter database {name} set intervalstyle = 'sql_standard'")
        server.execute(f"alter database {name} set default_transaction_isolation = 'serializable'")
        server.execute("select earnest.create_currency('PTS', 0), earnest.create_currency('WEI', 18)", name)
        server.execute("select earnest.configure(user_writes_per_minute => 100000)", name)
        yield server.url(name)


@pytest.fixture(scope="module")
def api(database_url):
    bot = {"EARNEST_TELEGRAM_TOKEN": BOT.token, "EARNEST_TELEGRAM_API_URL": NOWHERE}
    with serving(database_url, EARNEST_ENCRYPTION_KEYS=new_encryption_key(), **bot) as api:
        yield api


@pytest.fixture(scope="module")
def document(api):
    return httpx.get(api.base_url.join("/openapi.json"), trust_env=False).json()


@pytest.fixture(scope="module")
def openapi(document):
    """With each model in the place of the references to it."""

    def resolved(node):
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return resolved(document["components"]["schemas"][node["$ref"].rpartition("/")[2]])
        return {key: resolved(value) for key, value in node.items()}

    return resolved(document)


@pytest.fixture
def user(db):
    return value(db, "select user_ref from earnest.upsert_user(%s)", unique())


def new_key(db, *scopes, name=None):
    return value(db, "select earnest.create_api_key(%s, %s::text[])", name or unique(), list(scopes) or None)


def balance(db, user, currency="PTS"):
    return value(db, "select earnest.balance(%s, %s)", user, currency)


def sample(user, **fields):
    return {"user": user, "kind": "steps", "occurred_at": NOON} | fields


def filled(route, user="nobody", **path):
    known = {"user": user, "id": uuid4(), "currency": "PTS", "kind": "steps", "template": "start"}
    known |= {"batch": 1, "provider": "webhook"}
    return route.path.format_map(defaultdict(lambda: "none", known | path))


def credential(api, db, route, user):
    return value(db, "select token from earnest.create_user_token(%s)", user) if route.scope == END_USER else api.key


def dead_message(db, user):
    """Leaves one behind for the user, and returns its id."""
    db.execute("select earnest.upsert_user(%s, telegram_id => %s)", [user, uuid4().int % 2**52])
    id = value(db, "select id::text from earnest.send_message(%s, 'Hi', %s)", user, unique())
    db.execute("update earnest_private.outbox_messages set status = 'dead' where public_id = %s", [id])
    return id


def send_raw(api, request):
    with api.connect() as client:
        client.sendall(request)
        answer = http.client.HTTPResponse(client)
        answer.begin()
        return httpx.Response(answer.status, headers=answer.getheaders(), content=answer.read())


def test_a_sample_posted_over_http_is_marked_and_paid_by_the_worker(api, db, database_url):
    key, user = new_key(db), unique()
    db.execute("select earnest.create_task('walk', 'PTS', 10, 'daily', arrival_kind => 'paces', min_total => 10000)")
    now = value(db, "select to_json(now())")
    with worker(database_url):
        api.ok("POST", "/v1/arrivals", [sample(user, kind="paces", occurred_at=now, value=12000)], key=key)
        eventually(lambda: balance(db, user))

    over_http = {
        row["currency"]: row["balance"] for row in api.ok("GET", f"/v1/users/{user}/balances", key=key)["items"]
    }
    assert (over_http["PTS"], balance(db, user)) == ("10", 10)
    assert [marker["kind"] for marker in api.ok("GET", f"/v1/users/{user}/just-in", key=key)["items"]] == ["paces"]


def test_the_openapi_document_is_valid_and_lists_every_route(document, openapi):
    validate(document)
    listed = {(method.upper(), path) for path, methods in openapi["paths"].items() for method in methods}
    assert listed == {(route.method, route.path) for route in ROUTES} | {
        *(("POST", entrance.path) for entrance in ENTRANCES),
        ("GET", "/healthz"),
        ("GET", "/metrics"),
        ("POST", TELEGRAM_WEBHOOK),
    }


def test_a_client_generator_finds_a_name_for_each_method_and_model_and_a_type_for_each_list(document, openapi):
    def nodes(node):
        if isinstance(node, dict):
            yield node
            for child in node.values():
                yield from nodes(child)

    def having(kind, node):
        return [
            schema for schema in nodes(node) if isinstance(schema.get("type"), str | list) and kind in schema["type"]
        ]

    models = document["components"]["schemas"]
    assert having("object", document) == list(models.values())
    assert [schema for schema in having("array", document) if "items" not in schema] == []

    operations = {each["operationId"]: each for methods in openapi["paths"].values() for each in methods.values()}
    assert len(operations) == sum(map(len, document["paths"].values()))
    for name, topic, model in [
        ("grant_reward", "ledger", "Posting"),
        ("spend", "ledger", "Posting"),
        ("list_users", "users", "UserPage"),
        ("currencies", "ledger", "CurrencyList"),
        ("create_box", "boxes", "Box"),
        ("cancel_my_withdrawal", "end_users", "MyWithdrawal"),
    ]:
        answer = operations[name]["responses"]["200"]["content"]["application/json"]["schema"]
        assert (operations[name]["tags"], answer["title"]) == ([topic], model)


def test_every_route_answers_as_openapi_describes_it(api, db, openapi):
    routes, visited = {route.name: route for route in ROUTES}, set()
    ann, bob, now = unique(), unique(), value(db, "select to_json(now())")
    keys = {scope: new_key(db, scope) for scope in SCOPES} | {NETWORK: "none"}

    def check(instance, content):
        schema = content["content"]["application/json"]["schema"]
        Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER).validate(instance)
        return schema

    def visit(target, body=None, params=None, key=None, **path):
        route = routes[target]
        described = openapi["paths"][route.path][route.method.lower()]
        url = filled(route, **{"user": ann, "currency": "GEM", "kind": "laps", "task": "hello"} | path)
        if body:
            check(body, described["requestBody"])
        answer = api.ok(route.method, url, body, params=params, once=unique(), key=key or keys[route.scope])
        assert answer.keys() <= check(answer, described["responses"]["200"])["properties"].keys()
        visited.add(target)
        return answer

    def enter(path, body, **headers):
        described = openapi["paths"][path]["post"]
        check(body, described["requestBody"])
        answer = httpx.post(api.base_url.join(path), content=json.dumps(body), headers=headers, trust_env=False).json()
        assert answer.keys() == check(answer, described["responses"]["200"])["properties"].keys()
        visited.add(path)
        return answer

    def download(target, **path):
        route = routes[f"{target}_csv"]
        answer = api.call("GET", filled(route, **path), key=keys[route.scope])
        [media_type] = openapi["paths"][route.path]["get"]["responses"]["200"]["content"]
        assert answer.headers["Content-Type"].startswith(media_type)
        visited.add(route.name)
        return list(csv.DictReader(answer.text.splitlines()))

    def gems(amount, **more):
        return {"currency": "GEM", "amount": amount} | more

    assert visit("create_currency", {"code": "GEM", "decimals": 2})["decimals"] == 2
    assert visit("upsert_user", {"timezone": "Europe/Berlin", "telegram_id": 2**52})["telegram_id"] == 2**52
    visit("upsert_user", user=bob)
    assert visit("suspend_user", {"reason": "fraud"})["suspension_reason"] == "fraud"
    assert visit("unsuspend_user")["suspended_at"] is None
    assert visit("get_user")["timezone"] == "Europe/Berlin"

    assert visit("record_opening_balance", gems("100"))["balance"] == "100.00"
    grant = visit("grant_reward", gems(10, reference="order 1", metadata={"a": [1]}))
    assert visit("refund", {"amount": "4"}, id=grant["id"])["balance"] == "106.00"
    assert visit("reverse_transaction", id=grant["id"])["balance"] == "100.00"
    assert visit("get_transaction", id=grant["id"])["metadata"] == {"a": [1]}
    assert grant["id"] in [
        found["id"] for found in visit("find_transactions", params={"reference": "order 1"})["items"]
    ]
    kept, dropped = (visit("spend", gems("1.5", pending=True))["id"] for _ in range(2))
    assert {pending["id"] for pending in visit("pending_transactions")["items"]} == {kept, dropped}
    assert visit("post_pending", id=kept)["state"] == "posted"
    assert visit("void_pending", id=dropped)["state"] == "voided"
    assert visit("transfer", gems("8.5", to_user=bob))["to_user"] == bob
    assert visit("grant_rewards", [gems(1, user=bob, idempotency_key=unique())])["items"][0]["balance"] == "9.50"

    assert visit("set_sample_kind", {"combine_sources": "max"})["combine_sources"] == "max"
    laps = [sample(ann, kind="laps", occurred_at=now, value=3, ref=ref) for ref in "ab"]
    assert visit("record_arrivals", laps, params={"timezone": "UTC"})["stored"] == 2
    assert visit("retract_sample", {"ref": "b"})["retracted_at"]
    assert [day["total"] for day in visit("daily_totals")["items"]] == ["3"]
    assert visit("create_task", gems("5", task="hello", budget="50"))["budget_left"] == "50.00"
    assert visit("claim_task")["balance"] == visit("balance")["balance"] == "95.00"
    assert visit("get_task")["budget_left"] == "45.00"
    assert visit("task_progress")["completed_at"]
    db.execute("call earnest.work()")

    for target in ("list_users", "currencies", "system_balances", "balances", "statement", "sample_kinds"):
        assert visit(target)["items"]
    for target in ("list_samples", "just_in", "list_tasks", "user_tasks", "status"):
        assert visit(target)["items"]

    keys[END_USER] = visit("create_user_token", {"lifetime_seconds": 60})["token"]
    assert visit("set_preferences", {"quiet_from": "22:00", "quiet_until": "7:30"})["quiet_until"] == "07:30:00"
    assert visit("my_set_preferences", {"language": "de"})["language"] == visit("my_get_user")["language"] == "de"
    visit("create_task", gems("2", task="open", repeats="daily", verified_by="nothing"))
    assert visit("update_task", {"amount": "1", "cooldown": "PT1H"}, task="open")["cooldown"] == "PT3600S"
    assert visit("my_claim_open_task", task="open")["balance"] == "96.00"
    for target in ("balances", "statement", "shown_tasks", "daily_totals", "just_in"):
        assert visit(f"my_{target}")["items"]

    assert visit("grant_streak_freezes", {"freezes": 2}, task="open")["freezes"] == 2
    assert visit("streaks")["items"] == visit("my_shown_streaks")["items"] != []
    states = [visit(f"{verb}_task", task="open")["state"] for verb in ("pause", "resume", "archive")]
    assert states == ["paused", "active", "archived"]
    rule = {"arrival_kind": "laps", "min_total": 3, "amount": 2}
    [today] = [day["local_date"] for day in visit("daily_totals")["items"]]
    assert visit("preview_task_cost", params=rule | {"from_date": today, "to_date": today})["cost"] == "2"

    visit("create_task", gems("3", task="post", verified_by="review"))
    attempt = visit("my_start_open_task", task="post")["id"]
    assert visit("start_task", task="post")["id"] == attempt
    assert visit("my_claim_open_task", {"proof": "a link"}, task="post")["state"] == "verifying"
    assert attempt in [proof["id"] for proof in visit("list_proofs")["items"]]
    assert visit("reject_proof", {"reason": "no"}, id=attempt)["state"] == "failed"
    assert visit("my_own_attempt", id=attempt)["reason"] == visit("get_attempt", id=attempt)["reason"] == "no"
    approved = visit("approve_proof", id=visit("claim_task", {"proof": "another"}, task="post")["attempt_id"])
    assert visit("claw_back", {"reason": "fraud"}, id=approved["transaction_id"])["amount"] == "3.00"
    visit("create_task", gems("3", task="offer", verified_by="postback", secret=bob))
    event = {"secret": bob, "user_ref": bob, "event_id": "1"}
    assert visit("record_postback", params=event, task="offer")["outcome"] == "paid"

    visit("create_box", {"box": "none", "currency": "GEM", "prizes": [{"amount": 1, "weight": 1}], "cooldown": "P1D"})
    assert visit("user_box") == visit("my_user_box")
    assert visit("box_odds")["items"][0]["chance"] == visit("my_shown_odds")["items"][0]["chance"] == "1"
    assert visit("open_box", user=bob)["amount"] == visit("my_open_box")["amount"] == "1.00"
    assert visit("boxes")["items"]
    assert visit("close_box")["closed_at"]

    policy = {"currency": "GEM", "referrer_amount": "1", "activates_on": "back_end", "min_time": "PT1H"}
    assert visit("set_referral_policy", policy) == visit("get_referral_policy")
    assert visit("referral_code") == visit("my_referral_code") != visit("my_rotate_referral_code")
    code = visit("rotate_referral_code", user=bob)["referral_code"]
    assert visit("my_attach_referral", {"code": code}).keys() == {"status", "created_at"}
    assert visit("attach_referral", {"code": code}) == visit("get_referral")
    held = visit("activate_referral")
    assert held in visit("list_held_referrals")["items"]
    assert [visit("approve_referral", id=held["id"])] == visit("list_referrals", user=bob)["items"]
    assert (visit("referral_summary", user=bob)["earned"], visit("my_referral_summary")["invited"]) == ("1.00", 0)
    assert visit("reject_referral", {"reason": "a farm"}, id=held["id"])["status"] == "rejected"

    def enroll(invitation):
        accepted = enter("/v1/invitations/accept", {"invitation": invitation})
        totp = pyotp.parse_uri(accepted["totp_uri"])
        enrollment = {"enrollment": accepted["enrollment"], "password": bob, "code": totp.now()}
        return enter("/v1/enrollments", enrollment)["token"], totp

    first, _ = enroll(value(db, "select invitation from earnest.invite_operator('first', 'admin')"))
    _, totp = enroll(visit("invite_operator", {"operator": "second", "role": "viewer"}, key=first)["invitation"])
    assert visit("set_operator_role", {"role": "reviewer"}, key=first, operator="second") in visit("operators")["items"]
    second = enter("/v1/sign-in", {"operator": "second", "password": bob, "code": totp.at(time.time() + 30)})["token"]
    assert visit("get_sign_in", key=second)["role"] == "reviewer"
    right, wrong = (visit("request_correction", gems(n, reason="lost"), key=first, user=bob)["id"] for n in (50, 1))
    assert visit("get_correction", id=right) == visit("list_corrections")["items"][0]
    assert visit("approve_correction", {"version": 1}, key=second, id=right)["transaction_id"]
    assert visit("reject_correction", {"version": 1}, key=second, id=wrong)["status"] == "rejected"
    assert visit("sign_out", key=second)["operator"] == "second"
    assert visit("disable_operator", key=first, operator="second")["state"] == "disabled"
    assert len(visit("list_audit_log", params={"subject": right})["items"]) == 2

    assert visit("add_key", {"name": "none", "scopes": ["read"]}, key=first)["key"]
    assert "none" in [key["name"] for key in visit("list_keys", key=first)["items"]]
    assert visit("remove_key", key=first) == {"revoked": "none"}

    def withdraw(whose=""):
        quote_id = visit(f"{whose}quote_withdrawal", gems("2"))["id"]
        return visit(f"{whose}request_withdrawal", {"quote_id": quote_id})["id"]

    db.execute("select earnest.grant_reward(%s, 'GEM', 6, %s)", [ann, unique()])
    assert visit("set_withdrawal_policy", {"fee": "0.5"}) in visit("withdrawal_policies")["items"]
    assert visit("withdrawal_terms") == visit("my_withdrawal_terms") != {"items": []}
    for whose in ("", "my_"):
        assert visit(f"{whose}forget_destination")["forgotten"] == bool(whose)
        assert visit(f"{whose}save_destination", {"destination": "DE89 3704"}) == visit(f"{whose}get_destination")
    assert visit("my_cancel_own_withdrawal", id=withdraw("my_"))["status"] == "cancelled"
    assert visit("cancel_withdrawal", id=withdraw()) == visit("user_withdrawals")["items"][0]
    assert visit("reject_withdrawal", {"version": 1}, id=withdraw())["status"] == "rejected"
    one, other = withdraw(), withdraw()
    for target in ("review_queue", "list_withdrawals"):
        assert [waiting["id"] for waiting in visit(target)["items"]][-2:] == [one, other]
    assert visit("approve_withdrawal", {"version": 1}, id=one) == visit("get_withdrawal", id=one)
    assert visit("review_withdrawals", [{"id": other, "version": 1, "decision": "approve"}])["items"][0]["version"] == 2

    batch = visit("create_payout_batch", {"currency": "GEM"})["batch"]
    assert visit("list_payout_batches")["items"][0]["batch"] == batch
    line = visit("payout_batch_lines", batch=batch)["items"][0]
    assert (line["id"], line["destination"], line["payout_amount"]) == (one, "DE89 3704", "1.50")
    assert download("payout_batch_lines", batch=batch)[0] == {name: str(cell) for name, cell in line.items()}
    assert visit("mark_payout", {"version": line["version"], "paid": False}, id=one)["status"] == "failed"
    assert visit("mark_payout_batch", {"paid": True}, batch=batch)["open"] == 0
    assert [own["status"] for own in visit("my_user_withdrawals")["items"]][:2] == ["paid", "failed"]
    assert visit("check_payouts", [{"id": one}], provider="manual")["items"][0]["needs_review"]
    contradiction = visit("list_contradictions")["items"][-1]["id"]
    assert visit("resolve_contradiction", {"resolution": "corrected"}, id=contradiction)["resolved_at"]

    secret = visit("create_webhook", {"webhook": "none", "url": NOWHERE, "event_types": []})["secret"]
    assert secret.startswith("whsec_")
    assert visit("set_payer", {"webhook": "none"}) == visit("resume_payouts")
    assert "none" in [provider["webhook"] for provider in visit("payout_providers")["items"]]
    visit("set_withdrawal_policy", {"provider": "webhook", "auto_approve_below": "5"})
    report, at = {"id": withdraw(), "status": "paid"}, datetime.now(UTC)
    signed = {"webhook-id": "1", "webhook-timestamp": str(int(at.timestamp()))}
    signed["webhook-signature"] = Webhook(secret).sign("1", at, json.dumps(report))
    assert enter("/v1/payouts/callback", report, **signed) == report
    visit("remove_withdrawal_policy")
    assert visit("rotate_webhook_secret", {"overlap_hours": 1})["secret"] not in (secret, None)
    assert visit("update_webhook", {"enabled": False})["enabled"] is False
    assert visit("record_telegram_update", {"update_id": 1})["stored"]
    assert visit("get_message", id=visit("send_message", {"body": "Hi"})["id"])["status"] == "pending"
    assert visit("retry_message", id=dead_message(db, ann))["status"] == "pending"
    assert dead_message(db, ann) == visit("list_dead_messages")["items"][0]["id"]
    assert visit("retry_dead_messages")["retried"]
    assert visit("discard_messages", {"lane": "telegram:messages"})["discarded"]
    assert routes["record_telegram_update"].scope == "telegram"
    assert visit("move_telegram_id", {"telegram_id": 2**52})["user_ref"] == ann
    assert visit("save_template", {"body": "Hallo {name}", "language": "de"})["version"] == 1
    assert visit("preview_template", {"language": "de", "variables": {"name": "Ann"}})["text"] == "Hallo Ann"
    assert visit("roll_back_template", {"version": 0, "language": "de"})["body"] is None
    assert visit("create_reminder", {"reminder": "none", "at_time": "19:00", "body": "Hi"})["at_time"] == "19:00:00"

    segment = {"languages": ["de"], "currency": "GEM", "min_balance": "96"}
    assert visit("create_broadcast", {"broadcast": "none", "body": "Hi"} | segment)["state"] == "draft"
    assert visit("count_broadcast") == {"recipients": 1}
    assert visit("test_broadcast", {"user_ref": ann})["status"] == "pending"
    assert visit("start_broadcast", {"send_at": NOON})["send_at"] == NOON
    states = [visit(f"{verb}_broadcast")["state"] for verb in ("pause", "resume", "cancel", "get")]
    assert states == ["paused", "scheduled", "cancelled", "cancelled"]
    assert visit("configure", {"lines_per_day": 7})["lines_per_day"] == visit("get_settings")["lines_per_day"] == 7

    eventually(lambda: db.execute("call earnest.work()") and visit("posting_feed")["items"], 10)
    for target in ("event_types", "webhooks", "templates", "template_history", "reminders", "list_broadcasts"):
        assert visit(target)["items"]

    visit("create_leaderboard", {"board": "none", "currency": "GEM", "period": "monthly"})
    assert visit("update_leaderboard", {"prizes": ["3", 2]})["prizes"] == ["3.00", "2.00"]
    assert visit("refresh_leaderboard") in visit("leaderboards")["items"]
    ranked = visit("leaderboard")["items"]
    assert [row["user_ref"] for row in visit("leaderboard_around")["items"]] == [row["user_ref"] for row in ranked]
    [shown] = visit("my_shown_leaderboards")["items"]
    [own] = [row for row in visit("my_shown_ranks")["items"] if row["is_you"]]
    assert ranked[own["rank"] - 1]["user_ref"] == ann
    assert visit("leaderboard_rank")["rank"] == shown["rank"] == own["rank"]
    assert visit("archive_leaderboard")["archived_at"]

    assert visit("rerun_rollups") == {"days": 30}
    for target in (
        "money_by_day",
        "issued_by_source",
        "users_by_day",
        "task_funnel",
        "referral_funnel",
        "period_report",
    ):
        assert len(visit(target)["items"]) == len(download(target)) > 0
    assert [found["user_ref"] for found in visit("find_users", params={"query": ann[:20]})["items"]] == [ann]
    assert visit("user_timeline")["items"]
    assert visit("queues")["items"]
    assert visit("run_reconciliation")["problems"] == visit("overview")["problems"] == 0
    assert visit("stop_reminder")["stopped_at"]
    undelivered = value(db, "select count(*) from earnest.outbox where lane like 'webhook:%'")
    assert visit("delete_webhook") == {"discarded": undelivered}
    assert visit("reconcile") == {"items": []}
    assert visit("retry_set_aside") == {"retried": 0}
    assert visit("erase_user")["erased_at"]
    assert visited == routes.keys() | {entrance.path for entrance in ENTRANCES}


def test_every_route_refuses_a_key_that_has_only_the_other_scopes(api, db):
    lacking = {scope: new_key(db, *SCOPES - {scope, "admin"}) for scope in SCOPES}
    for route in BACK_END_ROUTES:
        assert refusal(api.call(route.method, filled(route), key=lacking[route.scope])) == (403, "forbidden"), route


def test_the_scope_read_changes_nothing_but_its_own_sign_in(db):
    writing = {name for (name,) in db.execute("select proname from pg_proc where provolatile = 'v'")}
    # An ad network can only be given a URL, and reading a batch is noted in the audit log.
    assert {(route.target, route.scope) for route in ROUTES if route.method == "GET" and route.target in writing} == {
        ("record_postback", NETWORK),
        ("payout_batch_lines", "payouts"),
    }
    # A preview's text does not fit in a URL.
    assert {route.target for route in ROUTES if route.method != "GET"} - writing == {"preview_template"}
    # A viewer has no other scope to sign out with.
    assert [route.target for route in ROUTES if route.scope == "read" and route.method != "GET"] == ["sign_out"]


@pytest.mark.parametrize("authorization", [b"", b"Bearer", b"Bearer wrong", b"Bearer \xff", b"Basic KEY", b"KEY"])
def test_every_route_refuses_a_request_without_a_good_key(api, authorization):
    headers = {"Authorization": authorization.replace(b"KEY", api.key.encode())}
    for route in ROUTES:
        response = api.request(route.method, filled(route), headers=headers)
        if route.scope == NETWORK:
            assert refusal(response) == (403, "wrong_postback_secret")
            continue
        name = "unauthorized_user" if route.scope == END_USER else "unauthorized"
        assert (refusal(response), response.headers["WWW-Authenticate"]) == ((401, name), "Bearer"), route


def test_a_revoked_key_stops_at_once_even_for_a_replay(api, db, user):
    key = new_key(db, name=user)
    api.ok("PUT", f"/v1/users/{user}", once="again", key=key)
    db.execute("select earnest.revoke_api_key(%s)", [user])
    assert refusal(api.call("PUT", f"/v1/users/{user}", once="again", key=key)) == (401, "unauthorized")


def test_only_an_admin_who_has_signed_in_manages_keys(api, db, monkeypatch):
    monkeypatch.setenv("EARNEST_ENCRYPTION_KEYS", new_encryption_key())
    name = unique()
    new_key(db, name=name)
    requests = [("GET", "/v1/keys"), ("POST", "/v1/keys", {"name": unique()}), ("DELETE", f"/v1/keys/{name}")]
    refused = {api.key: "operator_required"} | {
        enrolled(db, unique(), r).token: "role_too_low" for r in ("viewer", "reviewer")
    }
    for key, error in refused.items():
        assert [refusal(api.call(*request, key=key)) for request in requests] == [(403, error)] * 3

    admin = enrolled(db, unique()).token
    assert [api.call(*request, key=admin).status_code for request in requests] == [200] * 3


def test_a_key_made_over_http_is_shown_once_and_works_until_it_is_revoked(api, db, monkeypatch):
    monkeypatch.setenv("EARNEST_ENCRYPTION_KEYS", new_encryption_key())
    admin, name = enrolled(db, unique()).token, f"a/{unique()}"

    def add(**fields):
        return api.call("POST", "/v1/keys", {"name": name} | fields, once=name, key=admin)

    assert refusal(add(scopes=["everything"])) == (422, "invalid_argument")
    key = add(scopes=["read"]).json()["key"]
    assert refusal(add(scopes=["read"])) == (409, "api_key_exists")
    assert [api.call(method, "/v1/currencies", key=key).status_code for method in ("GET", "POST")] == [200, 403]
    listed = api.call("GET", "/v1/keys", key=admin).text
    assert name in listed
    assert key not in listed + value(db, "select format('%s', array_agg(r)) from earnest_private.idempotency_records r")

    api.ok("DELETE", f"/v1/keys/{quote(name, safe='')}", key=admin)
    assert refusal(api.call("GET", "/v1/currencies", key=key)) == (401, "unauthorized")
    assert refusal(api.call("DELETE", f"/v1/keys/{unique()}", key=admin)) == (404, "unknown_api_key")


def test_metrics_answer_as_openapi_describes_them(api, db, openapi):
    described = openapi["paths"]["/metrics"]["get"]
    [media_type] = described["responses"]["200"]["content"]
    assert api.call("GET", "/metrics", key=new_key(db, "metrics")).headers["Content-Type"].startswith(media_type)


def test_a_refused_key_runs_nothing(api, db, connect, user):
    # A rollback would hide what ran. It cannot hide a wait for a lock.
    holder = connect(autocommit=False)
    holder.execute("lock table earnest_private.users, earnest_private.idempotency_records")
    for key, status in ((new_key(db, "claims"), 403), ("wrong", 401)):
        for method, path, body in (("POST", "/grants", GRANT), ("PUT", "", None), ("GET", "/balances", None)):
            response = api.call(method, f"/v1/users/{user}{path}", body, once=unique(), key=key, timeout=5)
            assert response.status_code == status


def test_a_transaction_names_the_role_and_the_key_that_made_it(api, db, user):
    over_http = api.ok("POST", f"/v1/users/{user}/grants", GRANT, once=unique(), key=new_key(db, name="shop"))["id"]
    in_sql = value(db, "select id from earnest.grant_reward(%s, 'PTS', 1, %s)", user, unique())
    actors = [api.ok("GET", f"/v1/transactions/{id}")["actor"] for id in (over_http, in_sql)]
    assert actors == ["earnest_api_login/shop", db.info.user]


def test_every_write_that_moves_money_needs_an_idempotency_key(api, user):
    # A batch of grants has a key on each item instead, and a check of payouts an id. The others move nothing.
    exempt = {"grant_rewards", "check_payouts", "start_task", "reject_proof", "reject_correction", "quote_withdrawal"}
    exempt |= {"save_destination", "forget_destination", "resume_payouts", "resolve_contradiction"}
    scopes = ("postings", "claims", "reviews", "payouts")
    moving = [r for r in ROUTES if r.scope in scopes and r.method != "GET" and r.target not in exempt]
    assert {refusal(api.call("POST", filled(route), GRANT)) for route in moving} == {(400, "idempotency_key_required")}
    assert refusal(api.call("POST", "/v1/grants", [GRANT | {"user": user}])) == (422, "missing_argument")


def test_a_repeated_grant_is_replayed_for_any_api_key_and_a_changed_one_refused(api, db, user):
    path, once = f"/v1/users/{user}/grants", unique()
    first = api.ok("POST", path, GRANT, once=once)
    assert first["replayed"] is False
    assert api.ok("POST", path, GRANT | {"amount": 10}, once=once, key=new_key(db)) == first | {"replayed": True}
    assert refusal(api.call("POST", path, GRANT | {"amount": "11"}, once=once)) == (422, "idempotency_mismatch")
    assert balance(db, user) == 10


def test_idempotency_keys_are_shared_with_callers_in_sql(api, db, user):
    once = f"Größe 'x' {unique()}"
    id = value(db, "select id::text from earnest.grant_reward(%s, 'PTS', 10, %s)", user, once)
    replay = api.ok("POST", f"/v1/users/{user}/grants", GRANT, once=once)
    assert (replay["id"], replay["replayed"]) == (id, True)


def test_a_write_with_no_key_of_its_own_is_replayed_for_the_same_api_key_only(api, db, user):
    batch, once = [sample(user)], unique()
    first = api.ok("POST", "/v1/arrivals", batch, once=once)
    assert first["stored"] == 1
    assert api.ok("POST", "/v1/arrivals", batch, once=once) == first | {"replayed": True}
    assert refusal(api.call("POST", "/v1/arrivals", batch * 2, once=once)) == (422, "idempotency_mismatch")
    assert api.ok("POST", "/v1/arrivals", batch, once=once, key=new_key(db))["duplicate"] == 1


def test_a_new_signing_secret_is_replayed_and_never_stored_in_clear(api, db):
    name = unique()
    made = api.ok("POST", "/v1/webhooks", {"webhook": name, "url": NOWHERE}, once=name)
    assert api.ok("POST", "/v1/webhooks", {"webhook": name, "url": NOWHERE}, once=name) == made | {"replayed": True}
    rotated = api.ok("POST", f"/v1/webhooks/{name}/secrets", once=name)
    assert api.ok("POST", f"/v1/webhooks/{name}/secrets", once=name) == rotated | {"replayed": True}
    assert "whsec_" not in value(db, "select string_agg(r::text, '') from earnest_private.idempotency_records r")
    api.ok("DELETE", f"/v1/webhooks/{name}")


def test_telegram_s_webhook_stores_an_update_once_and_only_with_its_secret(api):
    def deliver(secret, body=b'{"update_id": 7}'):
        return api.post(TELEGRAM_WEBHOOK, content=body, headers={"X-Telegram-Bot-Api-Secret-Token": secret})

    for wrong in (b"", b"\xff", Bot("42:OTHER").webhook_secret):
        assert refusal(deliver(wrong)) == (401, "unauthorized")
    assert [deliver(BOT.webhook_secret).json()["stored"] for _ in range(2)] == [True, False]
    assert api.ok("POST", "/v1/telegram/updates", {"update_id": 7}) == {"stored": False}
    assert api.ok("POST", "/v1/telegram/updates?bot_id=43", {"update_id": 7}) == {"stored": True}
    for body in (b"", b"\xff", *ODD_JSON):
        assert refusal(deliver(BOT.webhook_secret, body))[0] == 422


def test_a_refusal_uses_up_no_key(api, user):
    path, once = f"/v1/users/{user}", unique()
    assert refusal(api.call("PUT", path, {"timezone": "Mars"}, once=once)) == (422, "invalid_timezone")
    assert "replayed" not in api.ok("PUT", path, {"timezone": "UTC"}, once=once)


def test_racing_repeats_of_a_write_run_it_once(api, db, connect, user):
    id = api.ok("POST", f"/v1/users/{user}/grants", GRANT | {"pending": True}, once=unique())["id"]
    waiting = (
        "select count(*) = 5 from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"
    )
    with ThreadPoolExecutor(5) as threads, connect(autocommit=False) as holder:
        holder.execute("select from earnest_private.users where user_ref = %s for update", [user])
        racing = [threads.submit(api.ok, "POST", f"/v1/transactions/{id}/post", once=user) for _ in range(5)]
        eventually(lambda: value(db, waiting), 8)
    assert sorted(answer.result()["replayed"] for answer in racing) == [False, True, True, True, True]
    assert balance(db, user) == 10


def test_remembered_answers_are_erased_with_their_user(api, db, user):
    path = f"/v1/users/{user}"
    api.ok("PUT", path, {"telegram_id": 77001}, once=unique())
    id = api.ok("POST", f"{path}/grants", GRANT | {"pending": True}, once=unique())["id"]
    api.ok("POST", f"/v1/transactions/{id}/void", once=unique())
    naming = "select count(*) from earnest_private.idempotency_records r where strpos(r::text, %s) > 0"
    assert value(db, naming, user) == 2

    erased = api.ok("DELETE", path, once=user)
    assert value(db, naming, user) == 0
    assert api.ok("DELETE", path, once=user) == erased | {"replayed": True}


@pytest.mark.parametrize("side", ["referrer", "referee"])
def test_a_remembered_referral_forgets_either_side_that_is_erased(api, db, user, side):
    sides = {"referee": user, "referrer": value(db, "select user_ref from earnest.upsert_user(%s)", unique())}
    request = (
        "PUT",
        f"/v1/users/{user}/referral",
        {"code": value(db, "select earnest.referral_code(%s)", sides["referrer"])},
    )
    first = api.ok(*request, once=user)
    assert api.ok(*request, once=user) == first | sides | {"replayed": True}

    api.ok("DELETE", f"/v1/users/{sides[side]}")
    assert sides[side] not in value(db, "select concat(array_agg(r)) from earnest_private.idempotency_records r")


@pytest.mark.parametrize(
    ("given", "returned"), [("P1DT2H3M4S", "PT93784S"), ("PT0.25S", "PT0.25S"), ("P3660D", "PT316224000S")]
)
def test_a_duration_is_iso_8601_and_can_be_sent_back_as_it_came(api, user, given, returned):
    terms = GRANT | {"task": user, "repeats": "unlimited"}
    assert api.ok("POST", "/v1/tasks", terms | {"cooldown": given})["cooldown"] == returned
    assert api.ok("POST", "/v1/tasks", terms | {"cooldown": returned}, once=user)["pending_for"] is None
    edited = api.ok("PUT", f"/v1/tasks/{user}", {"pending_for": given})
    assert (edited["cooldown"], edited["pending_for"]) == (returned, returned)


@pytest.mark.parametrize("duration", [60, "60", "1 day", "P1M", "P1Y", "-PT1S", "P3661D", "P999999999D", "P"])
def test_a_duration_is_never_guessed(api, user, duration):
    body = GRANT | {"task": user, "cooldown": duration}
    assert refusal(api.call("POST", "/v1/tasks", body)) == (422, "invalid_argument")


def test_a_list_of_numbers_is_exact_both_ways(api):
    body = '{"currency": "PTS", "commission_percents": [10, 0.1000000000000000000001, "2.5"]}'
    policy = api.ok("PUT", "/v1/referral-policy", content=body, once=unique())
    assert policy["commission_percents"] == ["10", "0.1000000000000000000001", "2.5"]
    for bad in ([], [None], ["NaN"], ["-Infinity"], [[1]], "10", ["1e999999"]):
        response = api.call("PUT", "/v1/referral-policy", {"commission_percents": bad})
        assert refusal(response) == (422, "invalid_argument"), bad
    assert api.ok("PUT", "/v1/referral-policy", {"clear": ["commission_percents"]})["commission_percents"] is None


@pytest.mark.parametrize("quote_mark", ['"', ""], ids=["string", "number"])
@pytest.mark.parametrize(("currency", "amount"), [("PTS", "9007199254740993"), ("WEI", "0.000000000000000001")])
def test_amounts_are_exact_both_ways(api, db, user, currency, amount, quote_mark):
    fields = f'"currency": "{currency}", "amount": {quote_mark}{amount}{quote_mark}, "metadata": {{"n": {amount}}}'
    single = api.ok("POST", f"/v1/users/{user}/grants", content=f"{{{fields}}}", once=unique())
    batch = api.ok("POST", "/v1/grants", content=f'[{{{fields}, "user": "{user}", "idempotency_key": "{user}"}}]')
    assert single["amount"] == batch["items"][0]["amount"] == amount
    assert api.ok("GET", f"/v1/users/{user}/balances/{currency}")["balance"] == f"{2 * Decimal(amount):f}"
    assert balance(db, user, currency) == 2 * Decimal(amount)
    assert f'{{"n": {amount}}}' in api.get(f"/v1/transactions/{single['id']}").text


def test_times_are_rfc_3339_in_utc_whatever_the_database_prefers(api, user):
    joined = api.ok("PUT", f"/v1/users/{user}", {"joined_at": "2026-03-04T15:00:00.25+03:00"})["joined_at"]
    assert joined == "2026-03-04T12:00:00.25Z"
    api.ok("POST", "/v1/arrivals", [sample(user)])
    [listed] = api.ok("GET", f"/v1/users/{user}/samples/steps")["items"]
    assert (listed["occurred_at"], listed["local_date"]) == (NOON, "2026-03-04")
    totals = api.ok("GET", f"/v1/users/{user}/samples/steps/totals?from_date=2026-03-04&to_date=2026-03-04")
    assert totals["items"] == [{"local_date": "2026-03-04", "total": "1"}]


@pytest.mark.parametrize("as_of", ["2026-03-04T12:00:00", "2026-03-04", "20260304", "now", "infinity", "null", ""])
def test_a_time_that_is_not_rfc_3339_is_refused_and_not_guessed(api, user, as_of):
    assert refusal(api.get(f"/v1/users/{user}/balances/PTS", params={"as_of": as_of})) == (422, "invalid_argument")


def test_a_refusal_carries_the_message_and_the_hint_of_the_catalogue(api, db):
    assert api.get("/v1/users/nobody").json() == {
        "type": "urn:earnest:error:unknown_user",
        "title": "Unknown user",
        "status": 404,
        "code": "unknown_user",
        "detail": "there is no user 'nobody'",
        "hint": value(db, "select hint from earnest.errors where name = 'unknown_user'"),
    }


def test_a_bad_item_refuses_its_batch_by_position(api, openapi, user):
    response = api.call("POST", "/v1/arrivals", [sample(user), sample(user, occurred_at="yesterday")])
    assert (refusal(response), response.json()["item"]) == ((422, "invalid_time"), 2)
    Draft202012Validator(openapi["components"]["schemas"]["Problem"]).validate(response.json())
    assert api.ok("GET", f"/v1/users/{user}/samples/steps")["items"] == []


def test_an_unknown_route_or_method_is_a_problem_too(api):
    assert refusal(api.get("/v1/nothing")) == (404, "unknown_route")
    response = api.patch("/v1/arrivals")
    assert refusal(response) == (405, "method_not_allowed")
    assert "POST" in response.headers["Allow"]


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_may_have_8_mib_and_no_more(api, chunked):
    def post(size):
        body = b"[]".rjust(size)
        return api.post("/v1/arrivals", content=iter([body[:MIB], body[MIB:]]) if chunked else body)

    assert post(8 * MIB).status_code == 200
    response = post(8 * MIB + 1)
    assert refusal(response) == (413, "body_too_large")
    assert "8 MiB" in response.json()["detail"]
    assert response.headers["Connection"] == "close"


def test_a_body_declared_too_large_is_refused_before_it_is_sent(api):
    head = f"POST /v1/arrivals HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {api.key}\r\nContent-Length: {1 << 40}"
    assert refusal(send_raw(api, f"{head}\r\n\r\n".encode())) == (413, "body_too_large")


def nested(depth):
    return json.loads('{"a":' * depth + "1" + "}" * depth)


def test_what_stands_exactly_at_a_limit_is_accepted(api, user):
    at_limit = GRANT | {"amount": "9" * 38, "reason": "é" * 255, "metadata": nested(16)}
    assert api.ok("POST", f"/v1/users/{user}/grants", at_limit, once=user.ljust(255, "k"))["amount"] == "9" * 38
    full = GRANT | {"metadata": {"a": "x" * (8192 - len('{"a": ""}'))}}
    assert api.ok("POST", f"/v1/users/{user}/spends", full, once=unique())["state"] == "posted"
    assert api.ok("POST", "/v1/arrivals", [sample(user, ref=str(n)) for n in range(10_000)])["stored"] == 10_000
    assert len(api.ok("GET", f"/v1/users/{user}/samples/steps?page_size=1000")["items"]) == 1000


OVER_THE_LIMIT = {
    "samples": ("10,000", "POST", "/v1/arrivals", [sample("ann")] * 10_001),
    "grants": ("10,000", "POST", "/v1/grants", [GRANT] * 10_001),
    "page": ("1,000", "GET", "/v1/users?page_size=1001", None),
    "name": ("255", "PUT", "/v1/users/" + "x" * 256, None),
    "url": ("8,190", "PUT", "/v1/users/" + "x" * 10_000, None),
    "reason": ("255", "POST", "/v1/users/{}/grants", GRANT | {"reason": "x" * 256}),
    "metadata size": ("8 KiB", "POST", "/v1/users/{}/grants", GRANT | {"metadata": {"a": "x" * 8192}}),
    "metadata depth": ("16", "POST", "/v1/users/{}/grants", GRANT | {"metadata": nested(17)}),
    "amount": ("38", "POST", "/v1/users/{}/grants", GRANT | {"amount": "1" + "0" * 38}),
    "exponent": ("38", "POST", "/v1/users/{}/grants", GRANT | {"amount": "1e100000"}),
}


@pytest.mark.parametrize("case", OVER_THE_LIMIT)
def test_what_is_over_a_limit_is_refused_quickly_and_names_it(api, user, case):
    limit, method, path, body = OVER_THE_LIMIT[case]
    started = time.monotonic()
    response = api.call(method, path.format(user), body, once=unique())
    assert time.monotonic() - started < 3
    assert refusal(response) == (422, "limit_exceeded")
    assert limit in response.json()["detail"]


@pytest.mark.parametrize(("method", "path", "body"), [("POST", "/grants", GRANT), ("PUT", "", None)])
@pytest.mark.parametrize("length", [256, 10_000])
def test_an_idempotency_key_over_the_limit_is_refused(api, user, method, path, body, length):
    assert refusal(api.call(method, f"/v1/users/{user}{path}", body, once="k" * length)) == (422, "limit_exceeded")


def test_names_that_together_are_too_wide_for_an_index_are_refused_by_name(api):
    user, kind, ref, source = ("".join(chr(0x10000 + uuid4().int % 0xF0000) for _ in range(255)) for _ in range(4))
    assert api.ok("POST", "/v1/arrivals", [sample(user, kind=kind, ref=ref)])["stored"] == 1
    response = api.call("POST", "/v1/arrivals", [sample(user, kind=kind, ref=ref, source=source)])
    assert refusal(response) == (422, "limit_exceeded")


@pytest.mark.parametrize(
    "name", ["a/b", "a%2Fb", "100%", "a b+c", "a?b#c", "..", "Žofie 🎉", "o'neil\\", "null", "{x}"]
)
def test_any_name_can_stand_in_a_path_or_a_query(api, db, name):
    path = f"/v1/users/{quote(name, safe='').replace('.', '%2E')}"
    assert api.ok("PUT", path)["user_ref"] == name
    for reason in (name, "another"):
        api.ok("POST", f"{path}/grants", GRANT | {"reason": reason}, once=unique())
    assert [entry["reason"] for entry in api.ok("GET", f"{path}/statement", params={"reason": name})["items"]] == [name]
    assert balance(db, name) == 20


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/v1/users/%00", (422, "invalid_argument")),
        ("/v1/users/%0A", (422, "invalid_name")),
        ("/v1/users//balances", (422, "invalid_name")),
        ("/v1/users/%FF", (400, "malformed_request")),
        ("/v1/transactions/7", (422, "invalid_argument")),
        ("/v1/users?cursor=%FF", (400, "malformed_request")),
        ("/v1/users?page_size=ten", (422, "invalid_argument")),
        ("/v1/users?page_size=0", (422, "invalid_argument")),
        ("/v1/users?page_size=1&page_size=2", (422, "invalid_argument")),
        ("/v1/users?pagesize=1", (422, "unknown_field")),
        ("/v1/users?all", (422, "unknown_field")),
        ("/v1/currencies?code=PTS", (422, "unknown_field")),
        ("/v1/transactions?currency=PTS&cursor=x", (422, "invalid_cursor")),
    ],
)
def test_a_bad_url_is_refused_by_name(api, path, expected):
    assert refusal(api.get(path)) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"", (422, "missing_argument")),
        (b'{"currency": "PTS"', (400, "malformed_request")),
        (b'{"currency": "\xff", "amount": 1}', (400, "malformed_request")),
        (b'{"currency": "PTS", "amount": NaN}', (400, "malformed_request")),
        (b'{"currency": "PTS", "amount": "NaN"}', (422, "invalid_amount")),
        (b'{"currency": "PTS", "amount": 1.00000000000000000001}', (422, "amount_too_precise")),
        (b'{"currency": "PTS", "amount": true}', (422, "invalid_argument")),
        (b'{"currency": "PTS", "amount": 1, "pending": "no"}', (422, "invalid_argument")),
        (b'{"currency": "PTS", "amount": 1, "memo": "\\u0000"}', (422, "invalid_argument")),
        (b'{"currency": "PTS", "amount": 1, "pendng": true}', (422, "unknown_field")),
        (b'{"currency": "PTS", "amount": 1, "user_ref": "bob"}', (422, "unknown_field")),
    ],
)
def test_a_bad_body_is_refused_by_name(api, user, body, expected):
    assert refusal(api.call("POST", f"/v1/users/{user}/grants", content=body, once=unique())) == expected


def test_a_null_leaves_an_optional_field_out(api, user):
    nulls = dict.fromkeys(["pending", "reason", "metadata", "post_at"])
    assert api.ok("POST", f"/v1/users/{user}/grants", GRANT | nulls, once=unique())["state"] == "posted"


@pytest.mark.parametrize(
    "rest", [b"No colon\r\n\r\n", b"Content-Length: -1\r\n\r\n", b"Transfer-Encoding: chunked\r\n\r\nzz\r\n"]
)
def test_what_is_not_http_is_refused_as_a_problem(api, rest):
    head = f"POST /v1/arrivals HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {api.key}\r\n"
    assert refusal(send_raw(api, head.encode() + rest)) == (400, "malformed_request")


ODD_JSON = [
    *(
        "null",
        "true",
        "-1",
        "0.5",
        "2147483647",
        "9" * 30,
        "1e999999",
        "1e" + "9" * 30,
        "[]",
        "[null]",
        '{"a": 1e999999}',
    ),
    *('""', '"sNaN"', '"\\u0000"', '"\\ud800"', '{"\\u0000": 1}', '"0001-01-01T00:00:00+23:59"', '"9999-12-31"'),
    "[" * 20_000 + "]" * 20_000,
]


@pytest.mark.once
def test_no_odd_value_in_any_field_or_parameter_of_any_route_fails_the_server(api, db, openapi, user):
    good = GRANT | sample(user) | {"to_user": user, "decimals": 2, "combine_sources": "sum"}
    good |= {"url": NOWHERE, "at_time": "19:00", "version": 0, "user_ref": user}
    good |= {"cooldown": "P1D", "prizes": [{"amount": 1, "weight": 1}], "freezes": 1}
    good |= {"paid": True, "role": "viewer", "decision": "approve"}
    rule = {"arrival_kind": "steps", "min_total": 1, "amount": 1, "from_date": "2026-03-04", "to_date": "2026-03-04"}
    # These exist, so that a request gets as far as its values.
    named = dict.fromkeys(["webhook", "broadcast"], user)
    api.ok("POST", "/v1/webhooks", {"webhook": user, "url": NOWHERE})
    db.execute("select earnest.create_broadcast(%s, 'Hi')", [user])

    def requests(route, described):
        for odd in ODD_JSON:
            for parameter in described["parameters"]:
                if parameter["in"] == "query":
                    others = rule if route.target == "preview_task_cost" else {}
                    yield {"params": others | {parameter["name"]: odd.strip('"')[:300]}}
            if "requestBody" in described:
                yield {"content": odd}
                schema = described["requestBody"]["content"]["application/json"]["schema"]
                schema = schema.get("items", schema)
                for field in schema.get("properties", ["update_id", "message"]):
                    body = {name: good.get(name, unique()) for name in schema.get("required", [])} | {field: "ODD"}
                    yield {"content": json.dumps([body] if route.batch else body).replace('"ODD"', odd)}

    failed = []
    # The two left out take the arguments of a grant, and an end user's routes those of a back end's.
    for route in (route for route in BACK_END_ROUTES if route.target not in ("spend", "record_opening_balance")):
        # A user and a task for each route, since one of them suspends and one archives.
        own = value(db, "select user_ref from earnest.upsert_user(%s)", unique())
        grant = value(db, "select id from earnest.grant_reward(%s, 'PTS', 1000, %s)", own, unique())
        db.execute("select earnest.create_task(%s, 'PTS', 1, 'daily')", [own])
        if "{board}" in route.path:
            db.execute("select earnest.create_leaderboard(%s, currency => 'PTS', period => 'daily')", [own])
        path = filled(route, own, id=grant, **named, task=own, board=own)
        for request in requests(route, openapi["paths"][route.path][route.method.lower()]):
            response = api.call(route.method, path, once=unique(), **request)
            if response.status_code >= 500:
                failed.append((route.target, str(request)[:200]))
    db.execute("select earnest.delete_webhook(webhook) from earnest.webhooks")
    db.execute("select earnest.configure(hold_payouts => false)")
    assert failed == []


def test_every_paged_list_gives_each_row_once_by_its_cursor(api, db, user):
    db.execute("select earnest.set_referral_policy(min_time => '1 hour', new_for => '1 day')")
    db.execute("select earnest.create_task(%s, 'PTS', 1, verified_by => 'review')", [user])
    db.execute("select earnest.set_withdrawal_policy('WEI'), earnest.grant_reward(%s, 'WEI', 10, %s)", [user, user])
    withdrawal = "select w.id from earnest.quote_withdrawal(%s, 'WEI', 1) q, earnest.request_withdrawal(%s, q.id, %s) w"
    for n in range(5):
        friend = value(db, "select user_ref from earnest.upsert_user(%s)", unique())
        db.execute("select earnest.attach_referral(%s, earnest.referral_code(%s))", [friend, user])
        db.execute(
            "select earnest.activate_referral(%s), earnest.claim_task(%s, %s, 'k', 'Hi')", [friend, friend, user]
        )
        db.execute("select earnest.create_task(%s, 'PTS', 1, verified_by => 'nothing')", [unique()])
        db.execute("select earnest.create_broadcast(%s, 'Hi')", [unique()])
        dead_message(db, unique())
        for pending in (False, True):
            api.ok("POST", f"/v1/users/{user}/grants", GRANT | {"pending": pending, "reason": user}, once=unique())
        api.ok("POST", "/v1/arrivals", [sample(user, ref=f"{n} & é")])
        reviewed, _ = (value(db, withdrawal, user, user, unique()) for _ in range(2))
        db.execute("select earnest.approve_withdrawal(%s, 1), earnest.create_payout_batch('WEI')", [reviewed])
        db.execute("select earnest.request_correction(%s, 'PTS', 1, 'lost', %s)", [user, unique()])
        api.ok("POST", "/v1/payout-providers/manual/check", [{"id": str(uuid4())}])
        db.execute(
            "select earnest.grant_reward(%s, 'WEI', 1, %s), earnest.create_currency(%s, 0)", [friend, friend, f"C{n}"]
        )
    db.execute("select earnest.create_leaderboard(%s, currency => 'WEI')", [user])
    posted = "select count(*) >= 5 from earnest.posting_feed()"
    eventually(lambda: db.execute("select earnest.run_step('balance-snapshots')") and value(db, posted), 10)

    for route in (route for route in ROUTES if route.cursor and not route.is_csv):
        key = credential(api, db, route, user)
        path, query = filled(route, user, board=user), {"reason": user} if route.target == "find_transactions" else {}
        whole = api.ok("GET", path, params=query | {"page_size": 1000}, key=key)
        pages = [api.ok("GET", path, params=query | {"page_size": 2}, key=key)]
        while cursor := pages[-1]["next_cursor"]:
            pages.append(api.ok("GET", path, params=query | {"page_size": 2, "cursor": cursor}, key=key))
        assert (len(pages) >= 3, whole["next_cursor"]) == (True, None), route
        assert [item for page in pages for item in page["items"]] == whole["items"], route


def test_a_page_has_100_rows_unless_asked_otherwise(api, user):
    api.ok("POST", "/v1/arrivals", [sample(user, ref=str(n)) for n in range(101)])
    page = api.ok("GET", f"/v1/users/{user}/samples/steps")
    assert (len(page["items"]), page["next_cursor"]) == (100, page["items"][-1]["cursor"])
