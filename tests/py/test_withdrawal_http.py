"""Withdrawals over HTTP, and destinations on each of their ways in. The tests share one process and one database."""

import json
from itertools import count

import psycopg
import pytest

from api import refusal, serving, unique, value
from carriers import carry, subscribe
from earnest import destinations
from earnest.bot import Bot
from earnest.keyring import KeyRing, new_key
from earnest.rotation import rotate
from earnest_api.routes import TELEGRAM_WEBHOOK
from fake_receiver import Receiver
from fake_telegram import FakeTelegram

pytestmark = pytest.mark.once

KEYS, KEY = "EARNEST_ENCRYPTION_KEYS", new_key()
ACCOUNT, SECRET_PART = "DE89 ZQ370400440532 3000", "ZQ370400440532"
TABLES_WITH = "select array(select tests.tables_matching(%s))"
ids = count(100)


@pytest.fixture(scope="module")
def database_url(server, template):
    with server.temporary_database(template) as name:
        server.execute(
            f"""
            select earnest.create_currency('PTS', 2), earnest.set_withdrawal_policy('PTS', fee => 1);
            -- With their parameters, so that the server's log shows all that reaches it.
            alter database {name} set log_statement = 'all';
            """,
            name,
        )
        yield server.url(name)


@pytest.fixture(scope="module")
def telegram():
    with FakeTelegram() as telegram:
        yield telegram


@pytest.fixture(scope="module")
def api(database_url, telegram):
    with serving(database_url, **telegram.env, **{KEYS: KEY}) as api:
        yield api


@pytest.fixture(scope="module")
def db(database_url):
    with psycopg.connect(database_url, autocommit=True, options="-c log_statement=none") as conn:
        yield conn


@pytest.fixture(scope="module", autouse=True)
def _a_subscriber(db):
    """So that events are written."""
    with Receiver() as receiver, pytest.MonkeyPatch.context() as patch:
        patch.setenv(KEYS, KEY)
        subscribe(db, "app", receiver.url)
        yield


@pytest.fixture(autouse=True)
def _settings(monkeypatch, telegram):
    for name, setting in (telegram.env | {KEYS: KEY}).items():
        monkeypatch.setenv(name, setting)


def new_user(api, db):
    user = unique()
    db.execute("select tests.fund_users(%s)", [user])
    return user, api.ok("POST", f"/v1/users/{user}/tokens")["token"]


def withdraw(api, token):
    quote = api.ok("POST", "/v1/me/withdrawal-quotes", {"currency": "PTS", "amount": "10"}, key=token)
    return api.ok("POST", "/v1/me/withdrawals", {"quote_id": quote["id"]}, once=unique(), key=token)


def saved(db, keys=(KEY,)):
    rows = db.execute("select sealed from earnest.sealed_values where sealed like '% destination %'")
    return [KeyRing(keys).open(sealed) for (sealed,) in rows]


def message(text, **fields):
    return {"chat": {"id": 5, "type": "private"}, "from": {"id": 5}, "date": 1, "text": text} | fields


def test_a_user_withdraws_and_cancels_only_their_own(api, db):
    (_, token), (_, other) = new_user(api, db), new_user(api, db)
    [terms] = api.ok("GET", "/v1/me/withdrawal-terms", key=token)["items"]
    assert (terms["spendable"], terms["fee"], terms["pays_to"]) == ("1000.00", "1.00", "any")
    quote = api.ok("POST", "/v1/me/withdrawal-quotes", {"currency": "PTS", "amount": "10.5"}, key=token)
    asking = ("POST", "/v1/me/withdrawals", {"quote_id": quote["id"]})
    assert refusal(api.call(*asking, key=token)) == (400, "idempotency_key_required")
    assert refusal(api.call(*asking, once="k", key=other)) == (404, "unknown_quote")
    receipt = api.ok(*asking, once="k", key=token)
    assert (receipt["status"], receipt["payout_amount"], receipt["balance"]) == ("pending", "9.50", "989.50")
    assert api.ok(*asking, once="k", key=token) == receipt | {"replayed": True}
    assert refusal(api.call(*asking, once="again", key=token)) == (409, "quote_used")

    cancelling = ("POST", f"/v1/me/withdrawals/{receipt['id']}/cancel")
    assert refusal(api.call(*cancelling, key=other)) == (404, "unknown_withdrawal")
    assert api.ok("GET", "/v1/me/withdrawals", key=other)["items"] == []
    cancelled = api.ok(*cancelling, key=token)
    assert api.ok("GET", "/v1/me/withdrawals", key=token)["items"] == [cancelled]
    assert cancelled["status"] == "cancelled"
    assert not cancelled.keys() & {"reviewer", "waits_for", "fingerprint", "provider"}


def test_a_review_takes_its_scope_and_the_version_that_was_seen(api, db):
    user, token = new_user(api, db)
    first, *rest = (withdraw(api, token)["id"] for _ in range(3))
    queue = [row for row in api.ok("GET", "/v1/withdrawal-reviews")["items"] if row["user_ref"] == user]
    assert [(row["id"], len(row["earlier"])) for row in queue] == [(first, 0), (rest[0], 1), (rest[1], 2)]
    assert queue[0]["sources"][0]["amount"] == "1000.00"

    approving = ("POST", f"/v1/withdrawals/{first}/approve", {"version": 1})
    back_end = value(db, "select earnest.create_api_key(%s)", unique())
    assert [refusal(api.call(*approving, once="k", key=key))[0] for key in (token, back_end)] == [401, 403]
    assert api.ok(*approving, once="k")["status"] == api.ok(*approving, once="k")["status"] == "approved"
    assert refusal(api.call(*approving, once="other")) == (409, "stale_version")

    def reject(ids):
        reviews = [{"id": id, "version": 1, "decision": "reject", "reason": "No"} for id in ids]
        return api.call("POST", "/v1/withdrawal-reviews", reviews, once="bulk")

    assert refusal(reject([*rest, first])) == (409, "stale_version")
    assert [row["status"] for row in reject(rest).json()["items"]] == ["rejected", "rejected"]


@pytest.mark.parametrize("way", ["polling", "webhook", "forwarded", "own route", "back end"])
def test_a_destination_reaches_no_table_and_no_log_in_the_clear(api, db, database_url, server, telegram, caplog, way):
    before, chat = saved(db).count(ACCOUNT), next(ids)
    user, token = new_user(api, db)
    db.execute("select earnest.upsert_user(%s, telegram_id => %s)", [user, chat])
    if way in ("own route", "back end"):
        path, key = ("/v1/me", token) if way == "own route" else (f"/v1/users/{user}", None)
        api.ok("PUT", f"{path}/destination", {"destination": f" {ACCOUNT}\n"}, once="k", key=key)
    else:
        update = telegram.say(chat, f"/payto {ACCOUNT}")
        if way == "polling":
            carry(database_url)
        elif way == "webhook":
            secret = {"X-Telegram-Bot-Api-Secret-Token": Bot.configured().webhook_secret}
            api.post(TELEGRAM_WEBHOOK, json=update, headers=secret).raise_for_status()
        else:
            api.ok("POST", "/v1/telegram/updates", update, once="k")
        telegram.updates.clear()
        assert value(db, TABLES_WITH, "/payto …") == ["earnest_private.telegram_updates"]
    assert value(db, TABLES_WITH, SECRET_PART) == []
    # A hash of the request would let the account be guessed from a dump.
    remembered = "select count(*) from earnest_private.idempotency_records where scope ~ 'destination|telegram'"
    assert value(db, remembered) == 0

    db.execute("select earnest.run_step('telegram-updates')")
    assert withdraw(api, token)["destination"] == api.ok("GET", "/v1/me/destination", key=token)["destination"]
    assert (withdraw(api, token)["destination"], saved(db).count(ACCOUNT)) == ("DE…3000", before + 1)
    assert value(db, TABLES_WITH, SECRET_PART) == []
    logs = server.log.read_text() + api.process.log + caplog.text
    assert "DE…3000" in logs or "DE…3000".encode().hex() in logs
    assert SECRET_PART not in logs
    assert SECRET_PART.encode().hex() not in logs


@pytest.mark.parametrize("destination", ["", " ", "a\nb", "a\0b", "a\u202eb", "x" * 256, 7, None])
def test_a_destination_is_one_visible_line(api, db, destination):
    _, token = new_user(api, db)
    status, _ = refusal(api.call("PUT", "/v1/me/destination", {"destination": destination}, key=token))
    assert (status, api.ok("GET", "/v1/me/destination", key=token)["destination"]) == (422, None)


def test_a_mask_shows_at_most_a_third():
    masks = [destinations.mask(text) for text in ("ab", "abc", "4111111111111234", "0x" + "f" * 36 + "abcd")]
    assert masks == ["…", "…c", "4…1234", "0x…abcd"]


def test_one_account_has_one_hash_however_it_is_written():
    ring = KeyRing([KEY])
    spellings = ["de89 3704", "DE89-3704", "(DE89)\xa03704", "DE89\u20133704", "DE\uff18\uff193704"]
    assert len({destinations.keyed_hashes(ring, text)[0] for text in [*spellings, "DE89 3705"]}) == 2


COMMAND = message(f"/payto {ACCOUNT}")
ELSEWHERE = {
    "an edit": {"edited_message": COMMAND},
    "a group": {"message": COMMAND | {"chat": {"id": -5, "type": "group"}}},
    "a business chat": {"business_message": COMMAND},
    "a caption": {"message": message(None, caption=COMMAND["text"])},
    "a pin": {"message": message(None, pinned_message=COMMAND)},
    "a quote": {"message": message("Is it right?", reply_to_message=COMMAND, quote={"text": SECRET_PART})},
    "a button": {"callback_query": {"data": "x", "message": message("Sure?", reply_to_message=COMMAND)}},
    "two lines": {"message": message(f"/PayTo@a_bot\n{ACCOUNT}\nthanks")},
    "a link": {"edited_message": COMMAND | {"link_preview_options": {"url": f"https://a.example/{SECRET_PART}"}}},
    "half a character": {"message": COMMAND | {"from": {"id": 5, "first_name": "\ud83d"}}},
}


@pytest.mark.parametrize("case", ELSEWHERE)
def test_what_follows_payto_is_withheld_even_where_it_is_not_saved(case):
    update = json.dumps(ELSEWHERE[case])
    passed_on = json.dumps(json.loads(destinations.seal_update(update.encode())))
    assert SECRET_PART in update
    assert SECRET_PART not in passed_on
    assert "sealed_destination" not in passed_on


def test_payto_is_found_however_json_spells_it_and_other_updates_pass_untouched():
    spelt = json.dumps({"message": COMMAND}).replace("/payto", "\\/\\u0070ayto")
    assert json.loads(destinations.seal_update(spelt.encode()))["message"]["sealed_destination"]["masked"] == "DE…3000"
    for text in ("/payto", "/paytoday 5", "see /payto for more"):
        update = json.dumps({"message": message(text)}, indent=1).encode()
        assert destinations.seal_update(update) == update


def test_without_a_key_payto_saves_nothing_and_the_log_says_why(monkeypatch, caplog):
    monkeypatch.setenv(KEYS, "spoilt")
    assert json.loads(destinations.seal_update(json.dumps({"message": COMMAND}).encode())) == {
        "message": message("/payto …")
    }
    assert f"A destination was not saved: {KEYS}" in caplog.text
    assert SECRET_PART not in caplog.text


def test_rotation_keeps_destinations_readable_and_shared(server, template, monkeypatch):
    def save(user):
        conn.execute("select tests.fund_users(%s)", [user])
        conn.execute("select earnest.save_destination(%s, %s)", [user, json.dumps(destinations.seal(ACCOUNT))])
        conn.execute("select tests.ask_to_withdraw(%s, 1)", [user])

    def flagged():
        return value(conn, "select count(*) from earnest.review_queue() where 'shared_destination' = any (flags)")

    new = new_key()
    with server.temporary_database(template) as name, psycopg.connect(server.url(name), autocommit=True) as conn:
        conn.execute("select earnest.create_currency('PTS', 0), earnest.set_withdrawal_policy('PTS')")
        save("ann")
        save("bob")
        conn.execute("select earnest.forget_destination('bob')")

        with monkeypatch.context() as patch, conn.transaction(force_rollback=True):
            patch.setenv(KEYS, f"{new},{KEY}")
            save("dee")
            assert flagged() == 3, "a new key, and no rotation yet"

        ring, sealed = KeyRing([new, KEY]), value(conn, "select min(sealed) from earnest.sealed_values")
        anew = [sealed, ring.encrypt(ACCOUNT, sealed.partition(" ")[2]), destinations.keyed_hashes(ring, ACCOUNT)[0]]
        assert value(conn, "select earnest.reseal(%s, %s, %s)", *anew)
        assert flagged() == 2, "a rotation that was stopped halfway"

        monkeypatch.setenv(KEYS, f"{new},{KEY}")
        save("cy")
        assert rotate(server.url(name)) == 1
        assert (saved(conn, [new]), flagged()) == ([ACCOUNT] * 3, 3)
