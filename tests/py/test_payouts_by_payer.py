"""The app's own payer: orders from the worker, and callbacks to the API."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from api import refusal, serving, value
from carriers import carry, subscribe
from earnest.destinations import seal
from earnest.keyring import KeyRing, new_key
from fake_payer import Payer
from foreground import eventually

pytestmark = pytest.mark.once


@pytest.fixture
def payer(monkeypatch, db):
    monkeypatch.setenv("EARNEST_ENCRYPTION_KEYS", new_key())
    monkeypatch.setenv("EARNEST_ALLOW_PRIVATE_WEBHOOKS", "true")
    with Payer() as payer:
        payer.secret = subscribe(db, "payer", payer.url)
        db.execute("select earnest.update_webhook('payer', event_types => '{payout.requested}')")
        db.execute("select earnest.set_payer('payer'), tests.set_clock(now()), tests.pay_out_by('webhook')")
        yield payer


@pytest.fixture
def api(payer, database_url):
    with serving(database_url) as api:
        yield api


def cash_out(db, user="ann"):
    db.execute("select earnest.upsert_user(%s)", [user])
    db.execute("select earnest.save_destination(%s, %s::jsonb)", [user, json.dumps(seal(f"Konto für {user}"))])
    return value(db, "select tests.cash_out(%s)", user)


def state(db, user="ann"):
    return value(db, "select tests.payout_state(%s)", user)


def test_an_order_is_signed_and_repeated_under_one_id_until_the_payer_takes_it(db, database_url, payer):
    id = cash_out(db)
    for payer.status, expected in (None, "paying unknown"), (500, "paying unknown"), (202, "paying sent"):
        assert carry(database_url) == {}
        assert state(db) == expected
        db.execute("select tests.payout_clock_on('1 hour')")
    carry(database_url)

    assert payer.ids == [id] * 3
    data = {"id": id, "user_ref": "ann", "destination": "Konto für ann", "asset": "USDT", "payout_amount": "1.00"}
    data |= {"currency": "PTS", "amount": "101", "fee": "1"}
    assert [(order["type"], order["data"]) for order in payer.orders] == [("payout.requested", data)] * 3


def test_the_payer_may_settle_an_order_in_its_answer(db, database_url, payer):
    answers = [
        (200, {"status": "paid", "reference": 7}, "(paid,7,)"),
        (200, {"status": "paid", "reference": "a\0b", "more": []}, "(paid,,)"),
        (200, {"status": "paid", "reference": 10**300}, "(paid,,)"),
        (200, {"status": "not_paid", "reason": "No such account"}, '(failed,,"No such account")'),
        (200, {"status": "queued"}, "(paying,,)"),
        (500, {"status": "not_paid"}, "(paying,,)"),
        (200, {"status": "out_of_funds"}, "(approved,,)"),
    ]
    for n, (payer.status, body, expected) in enumerate(answers):
        cash_out(db, f"u{n}")
        payer.body = json.dumps(body).encode()
        assert carry(database_url) == {}
        assert value(db, "select (status, reference, reason)::text from tests.payout_of(%s)", f"u{n}") == expected


def test_an_answer_that_breaks_off_is_no_promise_to_call_back(db, database_url, payer):
    cash_out(db)
    payer.status, payer.headers, payer.body = 200, {"Content-Length": 18, "Connection": "close"}, b'{"status":'
    assert carry(database_url) == {}
    assert state(db) == "paying unknown"


def test_402_pauses_the_payer_and_the_order_comes_again_when_it_is_resumed(db, database_url, payer):
    id = cash_out(db)
    payer.status = 402
    carry(database_url)
    assert state(db) == "approved waiting provider"
    payer.status = 202
    db.execute("select earnest.resume_payouts('webhook')")
    carry(database_url)
    assert (state(db), payer.ids) == ("paying sent", [id, id])


@pytest.mark.parametrize(
    ("setting", "text", "error"),
    [("EARNEST_ALLOW_PRIVATE_WEBHOOKS", "false", "private"), ("EARNEST_ENCRYPTION_KEYS", new_key(), "key")],
    ids=["a private address", "another key"],
)
def test_an_order_that_the_worker_cannot_send_has_not_left(db, database_url, payer, monkeypatch, setting, text, error):
    cash_out(db)
    monkeypatch.setenv(setting, text)
    carry(database_url)
    assert (state(db), payer.requests) == ("approved waiting", [])
    assert error in value(db, "select last_error from earnest.outbox")


def test_paid_before_our_own_call_has_returned_is_recorded_once(db, database_url, payer, api):
    id = cash_out(db)
    callback = payer.callback({"id": id, "status": "paid", "reference": "tx1", "asset": "USDT", "amount": "1"})
    payer.answering.clear()
    payer.status = 500
    with ThreadPoolExecutor(1) as thread:
        carrying = thread.submit(carry, database_url)
        eventually(lambda: payer.requests)
        answers = [api.post(**callback).json() for _ in range(2)]
        payer.answering.set()
    assert carrying.result() == {}
    assert answers == [{"id": id, "status": "paid"}] * 2
    assert (state(db), value(db, "select count(*) from earnest.payout_events")) == ("paid paid", 1)


def test_paid_after_a_refund_is_kept_for_review(db, database_url, payer, api):
    id = cash_out(db)
    carry(database_url)
    assert api.post(**payer.callback({"id": id, "status": "not_paid"})).json()["status"] == "failed"
    late = payer.callback({"id": id, "status": "paid"})
    assert [refusal(api.post(**late)) for _ in range(2)] == [(409, "payout_contradicted")] * 2
    assert refusal(api.post(**payer.callback({"id": str(uuid4()), "status": "paid"}))) == (409, "payout_contradicted")

    refunded, unknown = api.ok("GET", "/v1/contradictions")["items"]
    assert (refunded["withdrawal_id"], refunded["contradiction"]) == (id, "paid, but the withdrawal was refunded")
    api.ok("POST", f"/v1/contradictions/{refunded['id']}/resolve", {"resolution": "Asked the bank"})
    assert api.ok("GET", "/v1/contradictions")["items"] == [unknown]
    assert value(db, "select earnest.balance('ann', 'PTS')") == 101


def test_a_callback_needs_a_fresh_signature_by_the_payers_secret_and_a_whole_report(db, database_url, payer, api):
    paid = {"id": cash_out(db), "status": "paid"}
    carry(database_url)
    good, minutes = payer.callback(paid), timedelta(minutes=6)
    unsigned = [
        payer.callback(paid, secret=KeyRing.configured().new_webhook_secret("other")[0]),
        *(payer.callback(paid, at=datetime.now(UTC) + shift) for shift in (minutes, -minutes)),
        good | {"content": good["content"].replace("paid", "not_paid")},
        good | {"headers": {}},
        *(
            good | {"headers": good["headers"] | {name: text}}
            for name in list(good["headers"])[:3]
            for text in (b"", b"\xff")
        ),
    ]
    assert {refusal(api.post(**callback)) for callback in unsigned} == {(403, "wrong_signature")}

    faults = [
        {"status": "done"},
        {"id": "7"},
        {"amount": "NaN"},
        {"ref": 1},
        {"reference": "x" * 256},
        {"reason": "\0"},
    ]
    malformed = [
        *(payer.callback(paid | fault) for fault in faults),
        payer.callback("{"),
        payer.callback(paid, event_id="x" * 256),
        payer.callback(payer.requests[0].body.decode()),
    ]
    assert {refusal(api.post(**callback))[0] for callback in malformed} <= {400, 422}
    assert (state(db), value(db, "select count(*) from earnest.payout_events")) == ("paying sent", 0)

    _, encrypted = KeyRing.configured().new_webhook_secret("payer")
    db.execute("select earnest.rotate_webhook_secret('payer', %s, 1)", [encrypted])
    assert api.post(**good).json()["status"] == "paid"
    db.execute("select tests.payout_clock_on('1 hour')")
    assert refusal(api.post(**good)) == (403, "wrong_signature")
