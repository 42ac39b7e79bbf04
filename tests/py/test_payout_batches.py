"""Manual payouts over HTTP and from the command line. Their rules are tested in SQL."""

import csv
import io
import json
from decimal import Decimal

import pytest

from api import refusal, serving, value
from earnest.csv_export import as_csv
from earnest.destinations import seal
from earnest.keyring import new_key

pytestmark = pytest.mark.once

TEXTS = ["=1+1", "+1 555 0100", "-2+3", "@SUM(A1)"]


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("EARNEST_ENCRYPTION_KEYS", new_key())


def rows(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def cash_out(db, user):
    """The user's name is also their destination."""
    db.execute("select earnest.upsert_user(%s)", [user])
    db.execute("select earnest.save_destination(%s, %s::jsonb)", [user, json.dumps(seal(user))])
    return value(db, "select tests.cash_out(%s)", user)


def test_a_batch_is_made_once_downloaded_again_with_its_text_as_text_and_marked(db, database_url, cli):
    db.execute("select tests.pay_out_by('manual'), earnest.set_withdrawal_policy('PTS', rate => 0.000000000001)")
    ids = [cash_out(db, text) for text in [*TEXTS, 'Zoë, "Z"']]
    with serving(database_url) as api:
        assert api.ok("POST", "/v1/payout-batches", {"currency": "PTS", "size": 5}, once="b")["batch"] == 1
        cash_out(db, "later")
        assert api.ok("POST", "/v1/payout-batches", {"currency": "PTS", "size": 5}, once="b")["batch"] == 1

        download = api.get("/v1/payout-batches/1/lines.csv")
        assert download.headers["Content-Type"] == "text/csv; charset=utf-8"
        assert download.content == cli("payouts", "export", 1, text=False).stdout
        assert [
            (row["id"], row["user_ref"], row["destination"], row["payout_amount"]) for row in rows(download.text)
        ] == [
            (id, text, text, "0.000000000100")
            for id, text in zip(ids, [*(f"'{t}" for t in TEXTS), 'Zoë, "Z"'], strict=True)
        ]
        lines = api.ok("GET", "/v1/payout-batches/1/lines")["items"]
        assert [line["destination"] for line in lines[:4]] == TEXTS
        assert value(db, "select count(*) from earnest.audit_log where action = 'payout_batch.read'") == 3

        reader = value(db, "select earnest.create_api_key('reader', '{read}')")
        assert refusal(api.call("GET", "/v1/payout-batches/1/lines.csv", key=reader))[0] == 403
        assert refusal(api.get("/v1/payout-batches/2/lines.csv")) == (404, "unknown_batch")

        api.ok("POST", f"/v1/withdrawals/{ids[0]}/payout", {"version": lines[0]["version"], "paid": False}, once="n")
        assert api.ok("POST", "/v1/payout-batches/1/outcome", {"paid": True}, once="p")["open"] == 0
        again = rows(api.get("/v1/payout-batches/1/lines.csv").text)
        assert [row["status"] for row in again] == ["failed", "paid", "paid", "paid", "paid"]

        checked = api.ok("POST", "/v1/payout-providers/manual/check", [{"id": id} for id in ids])["items"]
        assert [(item["withdrawal_id"], item["needs_review"]) for item in checked] == [(ids[0], True)]


def test_an_export_that_cannot_be_whole_prints_no_line(db, cli):
    db.execute("select tests.pay_out_by('manual')")
    cash_out(db, "ann")
    db.execute("select earnest.create_payout_batch('PTS')")
    for batch, env, cause in (2, {}, "no batch 2"), (1, {"EARNEST_ENCRYPTION_KEYS": new_key()}, "key"):
        done = cli("payouts", "export", batch, env=env)
        assert (done.returncode, done.stdout) == (1, "")
        assert cause in done.stderr
        assert "Traceback" not in done.stderr


def test_no_cell_begins_a_formula_wherever_a_spreadsheet_splits_the_line():
    texts = {" =1": "' =1", "\t=1": "'\t'=1", "a;=1": "a;'=1", "a\n@b": "a\n'@b", '"=1': "'\"=1", "a-b@c": "a-b@c"}
    written = as_csv(["text", "amount"], [{"text": text, "amount": Decimal("-1E-9")} for text in texts], numbers=())
    assert rows(written) == [{"text": text, "amount": "-0.000000001"} for text in texts.values()]
