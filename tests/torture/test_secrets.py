"""What a dump and the logs hold after a run through every feature that handles a secret or a person."""

import base64
import json
import re
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import quote, quote_plus

import psycopg
import pyotp
import pytest
from furnished import init_data

from api import serving, unique, value, worker
from console import Tab
from earnest.keyring import new_key
from fake_crypto_pay import TOKEN as CRYPTO_PAY_TOKEN
from fake_crypto_pay import CryptoPay
from fake_payer import Payer
from fake_provider import KEY as PROVIDER_KEY
from fake_provider import Provider
from fake_receiver import Receiver
from fake_telegram import FakeTelegram
from foreground import eventually

pytestmark = [pytest.mark.once, pytest.mark.waits]

USER, TELEGRAM_ID, OLD_TELEGRAM_ID = "zelda-ref", 7315550123, 7315550987
PERSONAL = re.compile(f"zelda|{TELEGRAM_ID}|{OLD_TELEGRAM_ID}|Kathmandu", re.IGNORECASE)
"""Every text of theirs has their name in it."""
LOGGING = {
    "defaults": {},
    "all statements": {"log_statement": "all", "log_parameter_max_length": -1, "log_parameter_max_length_on_error": -1},
}


@dataclass
class Run:
    secrets: dict[str, str]
    places: dict[str, str]
    """The dump and the logs."""
    erased: str
    """A dump after the user's erasure."""


def dump(url):
    return subprocess.run(["pg_dump", "--data-only", url], capture_output=True, text=True, check=True).stdout


def sign_up_an_operator(api, db, secrets):
    secrets["invitation"] = invitation = value(db, "select invitation from earnest.invite_operator('boss', 'admin')")
    started = api.ok("POST", "/v1/invitations/accept", {"invitation": invitation})
    secrets |= {"enrollment": started["enrollment"], "TOTP secret": started["totp_secret"]}
    secrets |= {"password": "a password of boss", "wrong password": "a pasword of boss"}
    totp, given = pyotp.TOTP(started["totp_secret"]), {"password": secrets["password"]}
    enrolled = api.ok("POST", "/v1/enrollments", given | {"enrollment": started["enrollment"], "code": totp.now()})
    secrets["sign-in"] = enrolled["token"]
    given |= {"operator": "boss", "code": totp.at(int(datetime.now(UTC).timestamp()) + 30)}
    assert api.call("POST", "/v1/sign-in", given | {"password": secrets["wrong password"]}).status_code == 401
    with Tab(api.base_url.port) as tab:
        assert tab.submit(tab.open("sign-in").forms[0], **given).status == 200
        secrets["cookie"] = tab.cookies["earnest_console"]
        secrets["key from the console"] = tab.submit(tab.open("keys").form("add_key"), name="made").secret
    secrets["second invitation"] = api.ok(
        "POST", "/v1/invitations", {"operator": "aide", "role": "viewer"}, once=unique(), key=enrolled["token"]
    )["invitation"]
    return enrolled["token"]


def live(api, db, telegram, receiver, payer, secrets):
    """The user does all that a user can."""

    def do(method, path, body=None, key=None, **options):
        return api.ok(method, f"/v1/{path}", body, once=f"zelda {unique()}", key=key, **options)

    def refused(method, path, body=None, key=None, **options):
        assert api.call(method, f"/v1/{path}", body, once=unique(), key=key, **options).is_client_error

    def say(text):
        telegram.say(TELEGRAM_ID, text, first_name="Zelda", username="zelda_handle")

    boss, me = sign_up_an_operator(api, db, secrets), f"users/{USER}"
    secrets["key"] = do("POST", "keys", {"name": "shop"}, key=boss)["key"]
    secrets["signing secret"] = do("POST", "webhooks", {"webhook": "shop", "url": receiver.url})["secret"]
    secrets["rotated secret"] = do("POST", "webhooks/shop/secrets")["secret"]
    hook = {"webhook": "payer", "url": payer.url, "event_types": ["payout.requested"]}
    secrets["payer's secret"] = payer.secret = do("POST", "webhooks", hook)["secret"]
    do("PUT", "payer", {"webhook": "payer"})
    db.execute("""
        select earnest.create_currency('PTS', 0), earnest.set_withdrawal_policy('PTS');
        select tests.pay_out_by('webhook', 'CASH'), tests.pay_out_by('crypto_pay', 'COIN');
        select earnest.create_task('walk', 'PTS', 10, 'daily', arrival_kind => 'steps', min_total => 1);
        select earnest.create_task('photo', 'PTS', 10, verified_by => 'review');
        select earnest.create_box('chest', 'PTS', '[{"amount": 1, "weight": 1}]', '1 day');
        select earnest.set_referral_policy('PTS', 5, 5, activates_on => 'joining', commission_percents => '{50}');
        select earnest.create_leaderboard('top', 'earned', 'PTS', 'daily'), earnest.offer_line_writer();
    """)
    secrets |= {"postback secret": "the-networks-own-secret", "task's code": "opensesame", "guess": "openbarley"}
    task = {"currency": "PTS", "amount": "10"}
    do("POST", "tasks", task | {"task": "ad", "verified_by": "postback", "secret": secrets["postback secret"]})
    do("POST", "tasks", task | {"task": "quiz", "verified_by": "code", "secret": secrets["task's code"]})
    refused("POST", "tasks", task | {"task": "quiz", "verified_by": "postback", "secret": secrets["postback secret"]})

    for user in ("sponsor", "friend"):
        do("PUT", f"users/{user}")
    do("PUT", me, {"telegram_id": OLD_TELEGRAM_ID, "timezone": "Asia/Kathmandu"}, key=secrets["key"])
    do("PUT", me, {"telegram_id": TELEGRAM_ID})
    secrets["user's token"] = token = do("POST", f"{me}/tokens")["token"]
    do("PUT", "me", {"display_name": "Zelda Display"}, key=token)
    signed = init_data(telegram.token, {"id": TELEGRAM_ID, "first_name": "Zelda"}, int(datetime.now(UTC).timestamp()))
    secrets["initData"] = signed.rpartition("=")[2]
    api.get("/v1/me", headers={"Authorization": f"tma {signed}"}).raise_for_status()
    do("PUT", f"{me}/referral", {"code": do("PUT", "users/sponsor/referral-code")["referral_code"]})
    db.execute("select earnest.import_referral_codes(%s)", [json.dumps([{"user": USER, "code": "ZELDA"}])])
    do("PUT", "users/friend/referral", {"code": do("PUT", f"{me}/referral-code")["referral_code"]})
    say("/start")
    eventually(lambda: telegram.texts(TELEGRAM_ID))

    notes = {"memo": "Zelda's memo", "metadata": {"of": "Zelda"}}
    for currency in ("PTS", "CASH", "COIN"):
        do("POST", f"{me}/grants", {"currency": currency, "amount": "1000"} | notes)
    do("POST", "grants", [task | {"user": USER, "idempotency_key": "zelda's batch"} | notes])
    do("POST", f"transactions/{do('POST', f'{me}/spends', task | notes | {'pending': True})['id']}/post")
    gift = do("POST", f"{me}/transfers", task | notes | {"to_user": "friend"})
    do("POST", f"transactions/{gift['id']}/reversal", notes)
    sample = {
        "kind": "steps",
        "occurred_at": datetime.now(UTC).isoformat(),
        "ref": "zelda-1",
        "source": "Zelda's watch",
    }
    do("POST", "arrivals", [sample | {"user": USER}, sample | {"user": "friend", "ref": "1", "source": "watch"}])
    do("POST", f"{me}/boxes/chest/openings")
    do("POST", f"{me}/tasks/photo/claims", {"proof": "Zelda's photo"})
    do("POST", f"attempts/{do('GET', 'proofs')['items'][0]['id']}/reject", {"reason": "Not Zelda"})
    refused("POST", f"{me}/tasks/quiz/claims", {"proof": secrets["guess"]})
    do("POST", f"{me}/tasks/quiz/claims", {"proof": secrets["task's code"]})
    postback = {"secret": secrets["postback secret"], "user_ref": USER, "event_id": "zelda-ad"}
    do("GET", "postbacks/ad", params=postback)
    refused("GET", "postbacks/ad", params=postback | {"user_ref": "nobody", "event_id": "2"})
    do("POST", f"{me}/messages", {"body": "Hello, Zelda"})
    do("POST", "broadcasts", {"broadcast": "news", "body": "Hello, {name}"})
    do("POST", "broadcasts/news/test", {"user_ref": USER})
    do("POST", "broadcasts/news/start")
    do("PUT", f"{me}/suspension", {"reason": "Zelda is suspect"}, key=boss)
    do("DELETE", f"{me}/suspension", key=boss)
    correction = do("POST", f"{me}/corrections", task | {"reason": "an outage"}, key=boss)
    db.execute("select earnest.approve_correction(%s, 1)", [correction["id"]])

    secrets |= {f"destination {n}": f"IBAN 00{n} 9876 5432 1098 7654" for n in range(3)}
    refused("PUT", "users/nobody/destination", {"destination": secrets["destination 0"]})
    do("PUT", f"{me}/destination", {"destination": secrets["destination 1"]})
    say(f"/payto {secrets['destination 2']}")
    say("Zelda's small talk")
    say(f"/answer {secrets['guess']}")
    eventually(lambda: not telegram.updates)
    eventually(lambda: not value(db, "select count(*) from earnest_private.telegram_updates where body is not null"))

    def withdraw(currency):
        quoted = do("POST", "me/withdrawal-quotes", {"currency": currency, "amount": "101"}, key=token)
        return do("POST", "me/withdrawals", {"quote_id": quoted["id"]}, key=token)["id"]

    def finished():
        return all(withdrawal["finished_at"] for withdrawal in do("GET", f"{me}/withdrawals")["items"])

    do("POST", f"withdrawals/{withdraw('PTS')}/reject", {"version": 1, "reason": "Zelda is too new"}, key=boss)
    do("POST", "withdrawal-reviews", [{"id": withdraw("PTS"), "version": 1, "decision": "approve"}])
    do("POST", "payout-batches", {"currency": "PTS"})
    assert secrets["destination 2"] in api.get("/v1/payout-batches/1/lines.csv").text
    do("POST", "payout-batches/1/outcome", {"paid": False, "reason": "Zelda's account is closed"})
    cash = withdraw("CASH")
    eventually(lambda: payer.orders)
    api.post(**payer.callback({"id": cash, "status": "not_paid", "reason": "Zelda's bank said no"})).raise_for_status()
    withdraw("COIN")
    eventually(finished)
    eventually(lambda: secrets["line"] in api.get(f"/v1/{me}/just-in").text)
    do("POST", "leaderboards/top/refresh")
    eventually(lambda: USER in api.get("/v1/leaderboards/top").text)

    # Damage, so that a stored reconciliation has problems of theirs to tell.
    db.execute("""
        set session_replication_role = replica;
        update earnest_private.referral_earnings set earned = earned + 1;
        update earnest_private.ledger_entries set balance_after = balance_after + 1;
    """)
    found = {example["problem"] for example in do("POST", "reconciliation")["examples"]}
    assert {"wrong_running_balance", "wrong_referral_earnings"} <= found
    db.execute("update earnest_private.ledger_entries set balance_after = balance_after - 1; reset all")


@pytest.fixture(scope="module", params=["all statements", pytest.param("defaults", marks=pytest.mark.full)])
def run(request, server, template):
    secrets = {"encryption key": new_key(), "line": "Splendid striding", "provider's key": PROVIDER_KEY}
    with ExitStack() as stack:
        name = stack.enter_context(server.temporary_database(template))
        url, log_start = server.url(name), server.log.stat().st_size
        # Before the logging starts: an operator's own psql is theirs to answer for.
        db = stack.enter_context(psycopg.connect(url, autocommit=True))
        for setting in LOGGING[request.param].items():
            db.execute("alter database {} set {} = '{}'".format(name, *setting))
        fakes = FakeTelegram(slack=0.5), Receiver(), Payer(), Provider(secrets["line"]), CryptoPay()
        telegram, receiver, payer, provider, crypto_pay = map(stack.enter_context, fakes)
        secrets |= {"bot's token": telegram.token.partition(":")[2], "Crypto Pay's token": CRYPTO_PAY_TOKEN[5:]}
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        settings = {"EARNEST_ENCRYPTION_KEYS": secrets["encryption key"], "EARNEST_ALLOW_PRIVATE_WEBHOOKS": "true"}
        for setting in (settings | telegram.env | provider.settings | crypto_pay.settings).items():
            patch.setenv(*setting)

        with worker(url) as working, serving(url) as api:
            secrets["first key"] = api.key
            live(api, db, telegram, receiver, payer, secrets)
            places = {"dump": dump(url)}
            api.ok("DELETE", f"/v1/users/{USER}", once="zelda's erasure")
            working.terminate()
            assert working.wait(30) == 0
            places |= {"API's log": api.process.log, "worker's log": working.log}
        places["server's log"] = server.log.read_bytes()[log_start:].decode()
        assert ("parameters: $1" in places["server's log"].lower()) == (request.param != "defaults")
        return request.param, Run(secrets, places, dump(url))


def spellings(secret):
    """As text, in a URL, and as the hex of a bytea."""
    yield from (secret, quote(secret), quote_plus(secret), secret.encode().hex())
    if secret.startswith("whsec_"):
        yield base64.b64decode(secret.removeprefix("whsec_")).hex()


def test_no_dump_or_log_holds_a_secret(run):
    logging, run = run
    found = {
        (name, place)
        for name, secret in run.secrets.items()
        for place, text in run.places.items()
        if any(spelling in text for spelling in spellings(secret))
    }
    # These are arguments of SQL functions, as docs/database.md warns.
    arguments = {(name, "server's log") for name in ("task's code", "guess", "postback secret")}
    assert found == (arguments if logging != "defaults" else set())


def naming_the_user(dumped):
    """The tables, each with a row."""
    tables = re.findall(r"^COPY (\S+) .*?\n(.*?)^\\\.$", dumped, re.MULTILINE | re.DOTALL)
    rows = ((table.partition(".")[2], row) for table, rows in tables for row in rows.splitlines())
    return {table: row for table, row in rows if PERSONAL.search(row) or b"zelda".hex() in row}


def test_after_an_erasure_no_table_names_the_user(run):
    _, run = run
    before = naming_the_user(run.places["dump"])
    assert {"users", "profiles", "samples", "ledger_memos", "outbox_messages", "idempotency_records"} <= before.keys()
    after = naming_the_user(run.erased)
    assert not after, json.dumps(after, indent=1)
