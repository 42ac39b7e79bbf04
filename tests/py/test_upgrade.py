"""A database that an earlier release installed and filled, migrated to this one."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from types import SimpleNamespace

import psycopg
import pytest

from api import value, worker
from earnest import catalog
from earnest.installer import install
from foreground import eventually
from installation import problems, skip_ahead
from releases import LATEST, OF_THE_VERSION, OLDEST, RELEASES, Release, approve_a_correction, use_later_domains
from servers import OWNER

PROGRAMME = """
    select earnest.create_currency('USD', 2), earnest.configure(lines_per_day => 7);
    select earnest.upsert_user('ann', 'Europe/Berlin', 4242), earnest.upsert_user('bob'), earnest.upsert_user('eve');
    select earnest.create_webhook('shop', 'https://shop.example/hooks', '\\x0102');
    select earnest.set_referral_policy('USD', 5, 2, 'back_end', commission_percents => '{10}');
    select earnest.attach_referral('bob', earnest.referral_code('ann'));
    select earnest.activate_referral('bob');
    select earnest.create_task('hello', 'USD', 10, budget => 100);
    select earnest.claim_task('bob', 'hello', 'first');
    select earnest.create_box('chest', 'USD', '[{"amount": 1, "weight": 1}]', '1 day');
    select earnest.open_box('bob', 'chest', 'first');
    select earnest.record_opening_balance('ann', 'USD', 100, 'opening');
    select earnest.spend('ann', 'USD', 6, 'order', pending => true), earnest.transfer('ann', 'eve', 'USD', 3, 'gift');
    select earnest.erase_user('eve');
    select earnest.recall_answer('upsert_user', 'again', 'a request');
    select earnest.remember_answer('upsert_user', 'again', '{"user_ref": "ann"}');
    select earnest.recall_answer('attach_referral', 'again', 'a request');
    select earnest.remember_answer('attach_referral', 'again', to_json(earnest.get_referral('bob')));
"""


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    return Release.unpacked(request.param, tmp_path_factory.mktemp("old"))


def upgrading_from(commit):
    return pytest.mark.parametrize("release", [commit], indirect=True)


def read_own_views(conn):
    views = [name for (name,) in conn.execute("select viewname from pg_views where schemaname = 'dba'")]
    return {
        name: sorted(conn.execute(f"select v::text from dba.{name} v")) for name in views if name not in OF_THE_VERSION
    }


@pytest.fixture(scope="module")
def upgrade(server, release):
    """The upgraded database, what a DBA's view on each of Earnest's showed before and after, and a sign-in."""
    with server.temporary_database() as name, psycopg.connect(server.url(name, OWNER), autocommit=True) as conn:
        install(server.url(name, OWNER), release.sources)
        conn.execute(PROGRAMME)
        token = use_later_domains(conn) if release.commit != OLDEST else None
        conn.execute("call earnest.work()")
        conn.execute("create schema dba")
        for entry in catalog.read_entries(conn).values():
            if entry.kind == "view":
                conn.execute(f"create view dba.{entry.name} as select * from earnest.{entry.name}")
        before = read_own_views(conn)
        assert install(server.url(name, OWNER))[-1].endswith("is installed")
        yield SimpleNamespace(url=server.url(name, OWNER), before=before, after=read_own_views(conn), token=token)


@pytest.fixture
def db(upgrade):
    with psycopg.connect(upgrade.url) as conn, conn.transaction(force_rollback=True):
        yield conn


def test_a_dba_s_views_survive_and_show_what_they_did(upgrade, release):
    filled = ["settings", "referrals", "transactions", "wallet_account_balances", "outbox"]
    if release.commit != OLDEST:
        filled += ["withdrawals", "payout_batches", "operators", "corrections", "audit_log", "leaderboards"]
    assert [name for name in filled if not upgrade.before[name]] == []
    assert upgrade.after == upgrade.before


def test_keys_from_before_still_get_their_first_answers(db):
    assert value(db, "select replayed from earnest.spend('ann', 'USD', 6, 'order', pending => true)")
    assert value(db, "select replayed from earnest.claim_task('bob', 'hello', 'first')")
    recalled = value(db, "select earnest.recall_answer('upsert_user', 'again', 'a request')")
    assert recalled == {"user_ref": "ann", "replayed": True}


def test_a_referral_s_answer_from_before_names_its_referrer_and_is_erased_with_them(db):
    recall = "select earnest.recall_answer('attach_referral', 'again', 'a request')"
    assert value(db, recall)["referrer"] == "ann"
    db.execute("select earnest.erase_user('ann')")
    assert value(db, recall) is None


@upgrading_from(OLDEST)
def test_a_currency_from_before_can_be_withdrawn(db):
    held = value(db, "select earnest.balance('ann', 'USD')")
    db.execute("""
        select earnest.set_withdrawal_policy('USD', fee => 1);
        select earnest.approve_withdrawal(w.id, 1)
        from earnest.quote_withdrawal('ann', 'USD', 20) q, earnest.request_withdrawal('ann', q.id, 'first') w;
        select earnest.mark_payout_batch(b.batch, true) from earnest.create_payout_batch('USD') b;
    """)
    system = dict(db.execute("select account, balance from earnest.system_balances('USD')"))
    assert [system[account] for account in ("withdrawing", "paid_out", "fees")] == [0, 19, 1]
    assert value(db, "select earnest.balance('ann', 'USD')") == held - 20
    assert problems(db) == []


@pytest.mark.once
@upgrading_from(LATEST)
def test_a_referral_that_commits_during_the_upgrade_is_counted(server, release):
    with server.temporary_database() as name, psycopg.connect(server.url(name, OWNER), autocommit=True) as conn:
        install(server.url(name, OWNER), release.sources)
        conn.execute("select earnest.upsert_user('ann'), earnest.upsert_user('bob')")
        with ThreadPoolExecutor(1) as thread:
            with conn.transaction():
                conn.execute("select earnest.attach_referral('bob', earnest.referral_code('ann'))")
                upgraded = thread.submit(install, server.url(name, OWNER))
                waiting = "select from pg_locks where not granted and pg_backend_pid() = any (pg_blocking_pids(pid))"
                eventually(lambda: conn.execute(waiting).rowcount)
            upgraded.result()
        assert (value(conn, "select invited from earnest.referral_summary('ann')"), problems(conn)) == (1, [])


@pytest.mark.once
@upgrading_from(LATEST)
def test_a_payout_that_was_queued_before_cannot_be_discarded(server, release):
    with server.temporary_database() as name, psycopg.connect(server.url(name, OWNER), autocommit=True) as conn:
        install(server.url(name, OWNER), release.sources)
        conn.execute(PROGRAMME)
        conn.execute("""
            select earnest.set_withdrawal_policy(
                'USD', provider => 'crypto_pay', asset => 'USDT', rate => 1, auto_approve_below => 50
            );
            select earnest.request_withdrawal('ann', id, 'first') from earnest.quote_withdrawal('ann', 'USD', 20);
        """)
        install(server.url(name, OWNER))
        assert value(conn, "select earnest.discard_messages('webhook:shop')") > 0
        with pytest.raises(psycopg.Error, match="hold no money"):
            conn.execute("select earnest.discard_messages('payout:crypto_pay')")


@upgrading_from(LATEST)
def test_what_was_left_open_can_be_finished(db, upgrade):
    assert value(db, "select replayed from earnest.request_correction('paid-0', 'USD', 2, 'A slip', '0 2')")
    db.execute("""
        select earnest.approve_withdrawal(w.id, w.version) from earnest.review_queue() w;
        select earnest.create_payout_batch('USD');
        select earnest.mark_payout_batch(b.batch, true) from earnest.payout_batches b;
        select earnest.grant_reward('cancelled-0', 'USD', 100, 'later'), earnest.refresh_leaderboard('ever');
    """)
    approve_a_correction(db, upgrade.token)

    system = dict(db.execute("select account, balance from earnest.system_balances('USD')"))
    assert [system[account] for account in ("withdrawing", "paid_out", "fees")] == [0, 4 * 19, 4]
    assert value(db, "select earnest.balance('paid-0', 'USD')") == 34 - 20 + 1 + 2
    assert db.execute("select user_ref, score from earnest.leaderboard('ever', 1)").fetchall() == [("cancelled-0", 139)]
    assert problems(db) == []


@upgrading_from(OLDEST)
@pytest.mark.once
def test_a_worker_rolls_up_the_ledger_from_before_each_posting_on_its_day(server, release):
    with server.temporary_database() as name, psycopg.connect(server.url(name, OWNER), autocommit=True) as conn:
        install(server.url(name, OWNER), release.sources)
        skip_ahead(conn, "-960 hours")
        conn.execute(PROGRAMME)
        conn.execute("select earnest.delete_webhook('shop')")
        conn.execute("call earnest.work()")
        install(server.url(name, OWNER))
        assert problems(conn) == []

        # 100 imported, and issued: 5 and 2 for the referral, 10 for the task, 1 from the box, and a tenth of those two.
        days = "select imported, issued, owed from earnest.daily_money order by date"
        first, quiet = (100, Decimal("19.1"), Decimal("119.1")), (0, 0, Decimal("119.1"))
        with worker(server.url(name)) as process:
            eventually(lambda: conn.execute(days).fetchall() == [first, *[quiet] * 40])
            eventually(lambda: value(conn, "select sum(new_users) from earnest.daily_users") == 3)
            assert process.log == ""
        assert problems(conn) == []


def test_the_upgraded_schema_is_that_of_a_new_installation(upgrade, empty_database_url):
    def schema(url):
        text = subprocess.check_output(["pg_dump", "--schema-only", "--schema=earnest*", url], text=True)
        # Newer versions write a random key after a backslash, and grants come in the order in which they were made.
        return sorted(line for line in text.splitlines() if not line.startswith("\\"))

    install(empty_database_url)
    assert schema(upgrade.url) == schema(empty_database_url)
