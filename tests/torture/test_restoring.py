"""A dump of the oldest PostgreSQL, restored into a new cluster of the newest as docs/operations.md says."""

import subprocess
from contextlib import closing, contextmanager
from datetime import timedelta

import aged
import psycopg
import pytest

from api import serving, value, worker
from carriers import subscribe
from earnest import postgresql
from earnest.cluster import SETTINGS
from earnest.installer import install
from earnest.keyring import new_key
from fake_crypto_pay import CryptoPay
from fake_receiver import Receiver
from foreground import eventually
from installation import problems, stop_clock
from servers import OWNER, Server, scratch_directory
from staff import enrolled

pytestmark = pytest.mark.once

NEWEST = max(postgresql.SUPPORTED)
XID = "select pg_current_xact_id()::text::bigint"
NOTES = """
    select w.noted_xid::text::bigint, s.noted_xid::text::bigint
    from earnest_private.ledger_watermark w, earnest_private.leaderboard_schedules s
"""
REPLAYS = [
    "select id, replayed from earnest.grant_reward('ann', 'GEM', 500, 'welcome')",
    "select id, replayed from earnest.transfer('ann', 'bob', 'GEM', 1, 'gift')",
    "select amount, replayed from earnest.claim_task('ann', 'visit', 'first')",
    "select amount, replayed from earnest.open_box('ann', 'chest', 'first')",
]


@contextmanager
def newest_server():
    if not postgresql.find([NEWEST]):
        pytest.skip(f"PostgreSQL {NEWEST} is not installed")
    with scratch_directory() as directory:
        server = Server(directory, NEWEST, SETTINGS | {"fsync": "off"})
        server.start()
        try:
            server.execute(f"create role {OWNER} login createrole")
            yield server
        finally:
            server.stop()


def use_up_transaction_ids(conn, count):
    conn.execute(f"do $$ begin for n in 1 .. {count} loop perform pg_current_xact_id(); commit; end loop; end $$")


@pytest.fixture
def outside(monkeypatch):
    monkeypatch.setenv("EARNEST_ENCRYPTION_KEYS", new_key())
    monkeypatch.setenv("EARNEST_ALLOW_PRIVATE_WEBHOOKS", "true")
    with Receiver() as receiver, CryptoPay() as crypto_pay:
        for name, setting in crypto_pay.settings.items():
            monkeypatch.setenv(name, setting)
        yield receiver, crypto_pay


def leave_work_of_every_kind(db, now):
    """With both notes of a transaction id taken, and neither yet acted on."""
    db.execute("""
        select tests.pay_out_by('crypto_pay', 'GEM'), earnest.upsert_user('ann'), earnest.upsert_user('bob');
        select earnest.create_leaderboard('top', 'earned', 'GEM', 'daily', prizes => '{30}', prize_currency => 'USD',
            settles_after => '1 hour');
        select tests.cash_out('eve', 101, 'GEM');
    """)
    first = [db.execute(call).fetchone()[0] for call in REPLAYS]
    db.execute("call earnest.work()")
    stop_clock(db, now + timedelta(hours=14))
    use_up_transaction_ids(db, 20_000)
    db.execute("select earnest.grant_reward('bob', 'GEM', 7, 'last')")
    for step in ("balance-snapshots", "leaderboards"):
        db.execute("select earnest.run_step(%s)", [step])
    return first


@pytest.mark.parametrize("ids", ["behind", pytest.param("ahead", marks=pytest.mark.full)])
def test_work_of_every_kind_goes_on_in_a_new_cluster_whose_transaction_ids_are(
    ids, db, database_url, outside, tmp_path, seed, scale, report
):
    receiver, crypto_pay = outside
    now = aged.live(db, seed, days=scale(2, 10), users=scale(6, 100), actions=scale(45, 300))
    subscribe(db, "shop", receiver.url)
    db.execute("select earnest.update_webhook('shop', event_types => '{leaderboard.won}')")
    first = leave_work_of_every_kind(db, now)
    operator, key = enrolled(db, "root"), value(db, "select earnest.create_api_key('shop', '{admin}')")
    cursor = value(db, "select max(cursor::bigint)::text from earnest.posting_feed(page_size => 20)")
    notes, queries = db.execute(NOTES).fetchone(), aged.readings(db)
    before = aged.figures(db, queries)
    assert not before["earnest.leaderboard_prizes"]

    with newest_server() as server:
        name, dump = server.create_database(), tmp_path / "earnest.dump"
        subprocess.run(["pg_dump", "--format=custom", "--schema=earnest*", f"--file={dump}", database_url], check=True)
        options = ["--no-owner", "--no-privileges", "--single-transaction", f"--dbname={server.url(name, OWNER)}"]
        subprocess.run([server.bin / "pg_restore", *options, dump], check=True)

        with closing(psycopg.connect(server.url(name), autocommit=True)) as new:
            new.execute("select set_config('timezone', %s, false)", [value(db, "show timezone")])
            assert aged.figures(new, queries) == before
            install(server.url(name, OWNER))
            assert abs(value(new, "select earnest_private.clock() - now()")) < timedelta(minutes=1)
            if ids == "ahead":
                use_up_transaction_ids(new, max(notes))
            assert [value(new, XID) > note for note in notes] == [ids == "ahead"] * 2

            assert [new.execute(call).fetchone() for call in REPLAYS] == [(answer, True) for answer in first]
            with serving(server.url(name)) as api, worker(server.url(name)) as process:
                assert api.ok(
                    "GET", "/v1/sign-in", key=api.ok("POST", "/v1/sign-in", operator.credentials(new))["token"]
                )
                api.ok("POST", "/v1/users/bob/grants", {"currency": "GEM", "amount": "3"}, once="new", key=key)
                wait_for_all_work(new, cursor)
                assert eventually(lambda: receiver.bodies)[0]["data"]["user_ref"] == "ann"
                assert process.log == ""

            assert [transfer["amount"] for transfer in crypto_pay.transfers.values()] == ["1"]
            assert value(new, "select bool_and(ok) from earnest.status where section in ('functions', 'set aside')")
            assert problems(new) == []
            assert (xid := value(new, XID)) < min(notes) or ids == "ahead", f"{xid} has passed the notes by itself"
    report(f"restore from {db.info.server_version // 10000} to {NEWEST}: {sum(map(len, before.values())):,} rows equal")


def wait_for_all_work(db, cursor):
    last_entry = "(select max(id) from earnest_private.ledger_entries)"
    for condition in (
        "select array_agg(amount) = '{30}' from earnest.leaderboard_prizes where user_ref = 'ann'",
        "select status = 'paid' from earnest.withdrawals",
        "select sum(due) = 0 from earnest.queues where queue in ('arrivals', 'referrals', 'pending-postings')",
        f"select safe_entry_id = {last_entry} from earnest_private.ledger_watermark",
        "select sum(issued) = 101 + 500 + 7 + 3 from earnest.daily_money where currency = 'GEM'",
    ):
        eventually(lambda condition=condition: value(db, condition), 30)

    fed = [id for (id,) in db.execute("select id from earnest.posting_feed(page_size => 20)")]
    posted = "select array_agg(id order by id) from earnest.transactions where posted_at is not null"

    # The worker may still be posting. The cursor only moves on, so a posting that it skipped would never come.
    def has_fed_each_posting_once():
        nonlocal cursor
        while page := db.execute("select id, cursor from earnest.posting_feed(%s, 1000)", [cursor]).fetchall():
            fed.extend(id for id, _ in page)
            cursor = page[-1][1]
        return sorted(fed) == value(db, posted)

    eventually(has_fed_each_posting_once, 30)
