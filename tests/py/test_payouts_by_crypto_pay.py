"""The worker against a fake Crypto Pay. What follows from each outcome is tested in SQL."""

import random
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack
from decimal import Decimal
from uuid import uuid4

import psycopg
import pytest

from api import value, worker
from carriers import carry
from earnest import installer
from earnest_worker import calls
from fake_crypto_pay import FAULTS, TOKEN, CryptoPay, failure, success
from installation import problems
from servers import OWNER

AFTER = [f"{fault} after" for fault in FAULTS]
IMPATIENT_EARNEST = """
import runpy
from earnest_worker.calls import Client
Client.post.__kwdefaults__["seconds"] = 0.3
runpy.run_module("earnest", run_name="__main__")
"""


@pytest.fixture
def fake(monkeypatch, db):
    db.execute("select tests.set_clock('2026-06-10T12:00Z'), tests.pay_out_by('crypto_pay')")
    with CryptoPay() as fake:
        for name, setting in fake.settings.items():
            monkeypatch.setenv(name, setting)
        yield fake


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setitem(calls.Client.post.__kwdefaults__, "seconds", 0.5)


def cash_out(db, user="ann"):
    return value(db, "select tests.cash_out(%s)", user)


def state(db, user="ann"):
    return value(db, "select tests.payout_state(%s)", user)


def carry_later(db, url):
    db.execute("select tests.payout_clock_on('1 minute')")
    assert carry(url) == {}


@pytest.mark.once
def test_the_requests_and_the_fakes_answers_have_crypto_pays_shapes(db, database_url, fake):
    from aiosend._methods import GetTransfers, Transfer
    from aiosend.types import Response
    from aiosend.types import Transfer as Paid

    id = cash_out(db)
    fake.faults.append("twice")
    carry(database_url)
    carry_later(db, database_url)

    sent, looked_up = fake.bodies
    assert sent == {
        "user_id": value(db, "select tests.payee_telegram_id('ann')"),
        "asset": "USDT",
        "amount": "1.000000",
        "spend_id": id,
    }
    for method, asked in (Transfer.TransferMethod, sent), (GetTransfers.GetTransfersMethod, looked_up):
        assert set(asked) <= set(method.model_fields)
        method.model_validate(dict.fromkeys(method.model_fields) | asked)

    def read(model, answer):
        return Response[model].model_validate_json(answer[1], context={"client": None})

    assert read(Paid, fake.transfer(1, "TON", "2", "x")).result.spend_id is None
    assert read(Paid, fake.transfer(**sent)).error.name == "SPEND_ID_ALREADY_USED"
    assert read(list[Paid], fake.get_transfers(id)).result.items[0].spend_id == id
    assert state(db) == "paid paid"


@pytest.mark.waits
def test_a_call_that_pays_and_times_out_keeps_the_hold_until_a_look_up_settles_it(db, database_url, fake, impatient):
    id = cash_out(db)
    fake.faults.append("time out after")
    carry(database_url)
    assert list(fake.transfers) == [id]
    assert state(db) == "paying unknown"
    assert value(db, "select last_error from earnest.outbox") == "no answer in 0.5 seconds"
    assert value(db, "select earnest.balance('ann', 'PTS')") == 0

    carry_later(db, database_url)
    assert fake.methods == ["transfer", "getTransfers"]
    assert value(db, "select (status, reference, refund_id)::text from earnest.withdrawals") == "(paid,1,)"


@pytest.mark.once
def test_no_answer_but_a_transfer_or_a_known_refusal_settles_anything(db, database_url, fake):
    transfer = {"transfer_id": 1, "user_id": 1, "asset": "USDT", "amount": "1", "status": "completed"}
    answers = [
        *("hang up", "500", "502 html", (200, b""), (200, b"\xff"), (200, b"[" * 100_000), (302, b"")),
        *(success(None), success(transfer | {"amount": "NaN"}), success(transfer | {"status": "pending"})),
        *(failure(400, "NEW_ERROR"), failure(500, "USER_NOT_FOUND"), failure(503, "INSUFFICIENT_FUNDS")),
        failure(400, "\0"),
    ]
    db.execute("select tests.cash_out('u' || n) from generate_series(1, %s) n", [len(answers)])
    fake.faults.extend(answers)
    assert carry(database_url) == {}
    assert db.execute("select distinct payout_status from earnest.withdrawals").fetchall() == [("unknown",)]

    carry_later(db, database_url)
    assert value(db, "select count(*) from earnest.withdrawals where status = 'paid'") == len(answers)
    assert len(fake.transfers) == len(answers)


@pytest.mark.once
def test_a_recipient_that_it_does_not_know_is_refunded_after_a_look_up(db, database_url, fake):
    cash_out(db)
    fake.strangers.add(value(db, "select tests.payee_telegram_id('ann')"))
    carry(database_url)
    assert fake.methods == ["transfer", "getTransfers"]
    assert value(db, "select (status, reason)::text from earnest.withdrawals") == "(failed,USER_NOT_FOUND)"


@pytest.mark.once
def test_a_lack_of_funds_or_a_wrong_token_pauses_the_queue_and_refunds_nobody(db, database_url, fake, monkeypatch):
    db.execute("select tests.cash_out('u' || n) from generate_series(1, 30) n")
    statuses = "select array_agg(status) from earnest.withdrawals"
    paused = "select paused_reason from earnest.payout_providers where provider = 'crypto_pay'"
    fake.funds = Decimal(3)
    carry(database_url)
    assert Counter(value(db, statuses)) == {"paid": 3, "approved": 27}
    assert len(fake.requests) < 30
    assert value(db, paused) == "INSUFFICIENT_FUNDS"

    fake.funds = Decimal(27)
    monkeypatch.setenv("EARNEST_CRYPTO_PAY_TOKEN", "1:wrong")
    db.execute("select earnest.resume_payouts('crypto_pay')")
    carry_later(db, database_url)
    assert value(db, paused) == "UNAUTHORIZED"

    monkeypatch.setenv("EARNEST_CRYPTO_PAY_TOKEN", TOKEN)
    db.execute("select earnest.resume_payouts('crypto_pay')")
    carry_later(db, database_url)
    assert (Counter(value(db, statuses)), fake.funds) == ({"paid": 30}, 0)


@pytest.mark.once
def test_a_payout_whose_call_never_connected_has_not_left(db, database_url, fake, monkeypatch):
    cash_out(db)
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        monkeypatch.setenv("EARNEST_CRYPTO_PAY_API_URL", f"http://127.0.0.1:{not_listening.getsockname()[1]}")
        carry(database_url)
    assert state(db) == "approved waiting"
    assert value(db, "select tests.reject_payout('ann')") == "rejected"


def test_after_a_restore_the_check_lists_what_was_forgotten_and_nothing_is_paid_twice(
    db, database_url, server, fake, cli
):
    db.execute("select tests.cash_out('known')")
    carry(database_url)
    db.execute("select tests.cash_out('approved'), tests.cash_out('rejected'), earnest.upsert_user('later')")
    dump = subprocess.run([server.bin / "pg_dump", "--format=custom", database_url], capture_output=True, check=True)
    later = cash_out(db, "later")
    carry(database_url)
    fake.transfer(5, "TON", "1", "not-earnests")
    paid = dict(fake.transfers)

    with server.temporary_database() as name:
        owners = server.url(name, OWNER)
        restore = [server.bin / "pg_restore", "--no-owner", "--no-acl", "--exit-on-error", "--dbname", owners]
        subprocess.run(restore, input=dump.stdout, check=True)
        installer.install(owners)
        url = server.url(name)
        with psycopg.connect(url, autocommit=True) as new:
            # The install has put the real clock back.
            new.execute("delete from tests.clock; select tests.set_clock('2026-06-10T13:00Z')")
            new.execute("select tests.reject_payout('rejected')")
            done = cli("payouts", "check", url=url)
            assert (done.returncode, done.stderr) == (1, "Transfers checked: 4. Not known here: 3.\n")
            for user, finding in [
                ("approved", "it was approved here, and is now paid"),
                ("rejected", "paid, but the withdrawal was refunded"),
                (later, "this database has no such withdrawal"),
            ]:
                assert any(user in line and finding in line for line in done.stdout.splitlines()), done.stdout

            # The app repeats the lost request with its key, after an operator has dealt with it.
            new.execute("select earnest.resolve_contradiction(id, 'Corrected') from earnest.list_contradictions()")
            assert cash_out(new, "later") == later
            carry(url)
            carry_later(new, url)
            assert fake.transfers == paid
            assert state(new, "later") == "paying unknown"
            assert value(new, "select contradiction from earnest.list_contradictions()") == (
                "it was first reported before this database had the withdrawal"
            )
            assert problems(new) == []


@pytest.mark.once
def test_a_check_that_is_cut_short_still_prints_what_it_settled(db, fake, cli):
    id = cash_out(db)
    fake.transfer(value(db, "select tests.payee_telegram_id('ann')"), "USDT", "1", id)
    fake.faults.extend([None, "500"])
    done = cli("payouts", "check")
    assert (done.returncode, done.stderr) == (1, "Error: Crypto Pay did not list its transfers: INTERNAL_ERROR\n")
    assert id in done.stdout

    done = cli("payouts", "check")
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.once
def test_the_check_reads_every_page_and_each_transfer_once_though_the_pages_shift(fake):
    from earnest_worker.crypto_pay import CryptoPay as Client

    ids = [str(uuid4()) for _ in range(2100)]
    for id in ids:
        fake.transfer(1, "TON", "0.123456789012345678", id)
    listed = []
    for page in Client.configured().paid():
        listed += page
        if len(listed) == 1000:
            fake.transfer(1, "TON", "1", str(uuid4()))
    assert [item["id"] for item in listed] == ids[::-1]
    assert {item["amount"] for item in listed} == {"0.123456789012345678"}


@pytest.mark.once
@pytest.mark.waits
def test_a_thousand_withdrawals_through_faults_and_killed_workers_match_the_ledger(db, database_url, fake):
    dice = random.Random(5)
    db.execute("select earnest.set_withdrawal_policy('PTS', rate => 0.0137119)")
    amounts = [dice.randint(2, 99_999) for _ in range(1000)]
    db.execute(
        "select tests.cash_out('u' || n %% 700, amount, key => n::text)"
        " from unnest(%s::integer[]) with ordinality a (amount, n)",
        [amounts],
    )
    fake.strangers = set(value(db, "select array_agg(tests.payee_telegram_id('u' || n)) from generate_series(1, 20) n"))
    fake.funds = value(db, "select sum(payout_amount) / 2 from earnest.withdrawals")

    # Each withdrawal has its own faults, so they are the same in whatever order the calls come.
    ids = value(db, "select array_agg(public_id::text order by id) from earnest_private.withdrawal_requests")
    kinds = [*FAULTS, *AFTER, "late", "twice"]
    faults = {id: dice.choices(kinds, k=dice.choice([0, 0, 0, 1, 1, 2, 3])) for id in ids}
    fake.next_fault = lambda asked: faults[asked["spend_id"]].pop() if faults[asked["spend_id"]] else None

    impatient = (sys.executable, "-c", IMPATIENT_EARNEST)
    unfinished = "select count(*) from earnest.withdrawals where finished_at is null"
    with ExitStack() as stack:
        started = [stack.enter_context(worker(database_url, command=impatient)) for _ in range(2)]
        running, kill_at = list(started), sorted(dice.sample(range(50, 1300), 8))
        deadline = time.monotonic() + 150
        while value(db, unfinished):
            assert time.monotonic() < deadline
            time.sleep(0.2)
            if kill_at and len(fake.requests) > kill_at[0]:
                kill_at.pop(0)
                running.pop(0).kill()
                started.append(stack.enter_context(worker(database_url, command=impatient)))
                running.append(started[-1])
            fake.land()
            db.execute("select tests.payout_clock_on('10 s')")
            operate(db, fake)
        fake.land()
        assert not kill_at
        assert not any(process.log for process in started)

    paid = "select id::text, (tests.payee_telegram_id(user_ref), asset, trim_scale(payout_amount))::text"
    assert dict(db.execute(paid + " from earnest.withdrawals where status = 'paid'")) == {
        id: "({user_id},{asset},{amount})".format(**transfer) for id, transfer in fake.transfers.items()
    }
    gone = sum(amount for id, amount in zip(ids, amounts, strict=True) if id in fake.transfers)
    books = "select account, sum(balance) from earnest.wallet_account_balances group by account"
    balances = dict(db.execute(books))
    assert (balances["paid_out"], balances["fees"]) == (gone - len(fake.transfers), len(fake.transfers))
    assert (balances["withdrawing"], balances["user"]) == (0, sum(amounts) - gone)
    assert len(fake.transfers) == 960
    assert problems(db) == []
    assert db.execute("select * from earnest.list_contradictions()").fetchall() == []
    assert set(value(db, "select array_agg(error) from earnest.message_attempts")) >= {
        *("no answer in 0.3 seconds", "INTERNAL_ERROR", "SPEND_ID_ALREADY_USED"),
        "the worker did not report before its lease ended",
    }


def operate(db, fake):
    """What an operator would do: add funds, refund those whom Crypto Pay does not know, and retry the rest."""
    if value(db, "select count(paused_reason) from earnest.payout_providers"):
        fake.funds = Decimal(10**9)
        db.execute("select earnest.resume_payouts('crypto_pay')")
    dead = db.execute(
        "select m.id, m.last_error, r.public_id, r.version from earnest.list_dead_messages() m"
        " join earnest_private.outbox_messages o on o.public_id = m.id"
        " join earnest_private.withdrawal_requests r on r.id = o.subject_id"
    )
    for message, error, withdrawal, version in dead.fetchall():
        if error == "USER_NOT_FOUND":
            db.execute("select earnest.mark_payout(%s, %s, false)", [withdrawal, version])
        else:
            db.execute("select earnest.retry_message(%s)", [message])
