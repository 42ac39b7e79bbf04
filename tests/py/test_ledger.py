"""What the ledger promises across commits, connections and clusters."""

import time

import psycopg
import pytest

from api import value
from installation import problems
from races import attempt, begin, every_isolation


@pytest.fixture
def db(db):
    db.execute("set search_path = earnest, public")
    db.execute("select create_currency('pts', 0), upsert_user('ann'), upsert_user('bob')")
    return db


def accounts(db):
    return dict(db.execute("select coalesce(user_ref, account), balance from earnest.wallet_account_balances"))


def snapshots(db):
    return sorted(balance for (balance,) in db.execute("select balance from earnest_private.wallet_balance_snapshots"))


def fold_until(db, expected):
    """Any open transaction on the server, autovacuum's too, delays the step."""
    deadline = time.monotonic() + 10
    while snapshots(db) != expected and time.monotonic() < deadline:
        db.execute("select earnest.run_step('balance-snapshots')")
    assert snapshots(db) == expected


def test_rebuilding_every_projection_keeps_what_was_spent(db):
    db.execute("select grant_reward('ann', 'pts', 1000, 'earned')")
    fold_until(db, [-1000])
    db.execute("select spend('ann', 'pts', 500, 'spent')")
    for folded in ([-1000], [-1000, 500]):
        fold_until(db, folded)
        db.execute("select rebuild_snapshots()")
        assert snapshots(db) == folded
        assert accounts(db) == {"ann": 500, "funding": -1000, "redemption": 500, "opening": 0}


def test_an_open_posting_delays_the_snapshots_until_it_ends(db, connect):
    abandoned = begin(connect())
    abandoned.execute("select earnest.grant_reward('ann', 'pts', 5, 'abandoned')")
    db.execute("select grant_reward('bob', 'pts', 7, 'kept')")
    for _ in range(3):
        db.execute("select run_step('balance-snapshots')")
    assert (snapshots(db), accounts(db)["funding"]) == ([], -7)
    abandoned.execute("rollback")
    fold_until(db, [-7])


@pytest.mark.parametrize(
    "call",
    [
        "balance('ann', 'pts')",
        "balance('ann', 'pts', (select min(created_at) from currencies))",
        "balances('ann')",
        "system_balances('pts')",
        "statement('ann', page_size => 2)",
        "spend('ann', 'pts', 1, 'k')",
    ],
)
def test_a_long_history_is_not_read(db, call):
    db.execute("select grant_reward('ann', 'pts', 1, n::text) from generate_series(1, 200) n")
    fold_until(db, [-200])
    rows_read = """select sum(pg_stat_get_xact_tuples_returned(oid)) from pg_class
                   where relnamespace = 'earnest_private'::regnamespace and relname like '%ledger%'"""
    with db.transaction():
        before = value(db, rows_read)
        db.execute(f"select {call}")
        assert value(db, rows_read) - before < 30
        db.execute("select from wallet_account_balances, reconcile()")
        assert value(db, rows_read) - before > 200


@every_isolation
def test_an_order_and_its_reward_commit_or_roll_back_together(db, connect, isolation):
    db.execute("create table public.orders (id integer); grant all on orders to earnest_api")
    app = connect(options="-c role=earnest_api")
    for ending, orders, balance in [("rollback", 0, 0), ("commit", 1, 10)]:
        begin(app, isolation).execute("insert into orders values (1)")
        assert value(app, "select replayed from earnest.grant_reward('ann', 'pts', 10, 'order 1')") is False
        assert value(app, "select earnest.balance('ann', 'pts')") == 10
        assert value(db, "select balance('ann', 'pts')") == 0
        app.execute(ending)
        assert value(db, "select count(*) from orders") == orders
        assert value(db, "select balance('ann', 'pts')") == balance


def test_a_call_leaves_the_settings_of_the_apps_transaction_alone(db):
    with db.transaction():
        before = db.execute("show all").fetchall()
        db.execute("select upsert_user('ann', 'Asia/Tokyo'), grant_reward('ann', 'pts', 1, 'k'), erase_user('bob')")
        assert db.execute("show all").fetchall() == before


@pytest.mark.parametrize(("zone", "style"), [("Pacific/Kiritimati", "SQL, DMY"), ("America/St_Johns", "German")])
def test_no_result_depends_on_the_connections_time_zone_or_date_style(db, zone, style):
    # psycopg parses no timestamptz in these styles, so times are read as seconds.
    calls = [
        "select tests.set_clock('2026-03-04 23:30Z')",
        "select extract(epoch from joined_at), timezone from upsert_user('cy', 'Europe/Berlin')",
        """select id, extract(epoch from created_at) from grant_rewards('[
            {"user": "cy", "currency": "pts", "amount": 1, "idempotency_key": "a", "post_at": "2026-03-05T01:00+01:00"},
            {"user": "cy", "currency": "pts", "amount": 2, "idempotency_key": "b", "void_at": "2026-03-05T00:00Z"}
        ]')""",
        "select extract(epoch from coalesce(post_at, void_at)) from pending_transactions('cy')",
        "select tests.set_clock('2026-03-05 00:00Z')",
        "select post_pending(id) from transactions where amount = 2",
        "select run_step('pending-postings')",
        "select balance('cy', 'pts', '2026-03-04 23:59Z') as before, balance('cy', 'pts', '2026-03-05 00:00Z')",
        "select id, extract(epoch from posted_at) from statement('cy')",
        "select upsert_user('cy', joined_at => '10000-03-04 00:00Z')",
    ]

    def outcomes(zone, style):
        with db.transaction(force_rollback=True):
            db.execute(f"set local timezone = '{zone}'; set local datestyle = '{style}'")
            results = []
            for call in calls:
                db.execute("savepoint call")
                results.append(attempt(db, call))
                if results[-1].error:
                    db.execute("rollback to call")
            return results

    expected = outcomes("UTC", "ISO, MDY")
    assert [outcome.error for outcome in expected if outcome.error] == ["pending_expired", "invalid_time"]
    assert outcomes(zone, style) == expected


def test_a_dump_restored_into_a_new_cluster_goes_on_posting(db, server, database_url, own_server):
    db.execute("select grant_reward('ann', 'pts', 100, 'first'), spend('ann', 'pts', 30, 'sale', reference => 'A-1')")
    fold_until(db, [-100, 30])
    db.execute("select spend('ann', 'pts', 20, 'held', pending => true), grant_reward('bob', 'pts', 5, 'unfolded')")
    # The step's note must hold a transaction id that the new cluster is far from reaching.
    db.execute("do $$ begin for n in 1..5000 loop perform pg_current_xact_id(); commit; end loop; end $$")
    db.execute("select run_step('balance-snapshots')")
    url = own_server.restore(database_url)
    with psycopg.connect(url, autocommit=True, options="-c search_path=earnest") as new:
        assert value(new, "select noted_xid > pg_current_xact_id() from earnest_private.ledger_watermark")
        assert accounts(new) == accounts(db)
        assert value(new, "select replayed from grant_reward('ann', 'pts', 100, 'first')")
        new.execute("select transfer('ann', 'bob', 'pts', 1, 'gift'), grant_reward('bob', 'pts', 7, 'later')")
        new.execute("select post_pending(id) from pending_transactions('ann')")
        new.execute("select refund(id, 10, 'refund') from find_transactions(reference => 'A-1')")
        fold_until(new, [-112, 40])
        assert accounts(new) == {"ann": 59, "bob": 13, "funding": -112, "redemption": 40, "opening": 0}
        assert problems(new) == []
        # The template is as old as the run, and after ten minutes a job that has never run is late.
        new.execute("update earnest_private.installation set installed_at = now() where only_row")
        assert new.execute("select * from status where not ok").fetchall() == []
        may_grant = "select has_function_privilege('{}', 'grant_reward'::regproc, 'execute')"
        assert [value(new, may_grant.format(role)) for role in ("earnest_api", "public")] == [True, False]
