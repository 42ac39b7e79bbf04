"""What a call reads does not grow with a user's own history, nor with what others share with it."""

import pytest

from api import value

READ = """
    select sum(pg_stat_get_xact_tuples_returned(oid)) from pg_class where relnamespace = 'earnest_private'::regnamespace
"""


@pytest.fixture(autouse=True)
def _programme(db):
    db.execute("""
        set search_path = earnest;
        select tests.set_clock('2026-01-01T12:00Z'), create_currency('PTS', 0), upsert_user('ann'), upsert_user('bob');
        analyze;
    """)


def rows_read(db, call):
    db.execute("vacuum")
    with db.transaction(force_rollback=True):
        before = value(db, READ)
        db.execute(call)
        return int(value(db, READ) - before)


def grant(db, user, count, reason="'common'", reference="null"):
    db.execute(f"""
        select count(grant_reward('{user}', 'PTS', 1, gen_random_uuid()::text, reason => {reason},
            reference => {reference}))
        from generate_series(1, {count}) n""")


def test_a_one_time_task_does_not_add_up_past_weeks_again(db):
    db.execute("""
        select create_task('far', 'PTS', 5, arrival_kind => 'steps', min_total => 1e6);
        select tests.set_clock('2026-06-01T12:00Z');
        select tests.report(variadic array_agg(tests.sample('ann', '2026-03-01', 1, n::text)))
        from generate_series(1, 2000) n;
        select tests.walk('ann', '2026-06-01T12:00Z', 1);
    """)
    assert rows_read(db, "select tests.walk('ann', '2026-06-02T12:00Z', 1), task_progress('ann', 'far')") < 200
    assert value(db, "select total from task_progress('ann', 'far')") == 2001


def test_a_pending_referral_does_not_read_what_its_referee_was_granted(db):
    db.execute("""
        select set_referral_policy('PTS', 5, activates_on => 'earnings', min_earned => 100);
        select create_task('ad', 'PTS', 1, 'unlimited'), attach_referral('bob', referral_code('ann'));
    """)
    grant(db, "bob", 500)
    assert rows_read(db, "select claim_task('bob', 'ad', 'k'), tests.drain('referrals')") < 200


def test_a_referrers_summary_does_not_read_their_referees(db):
    db.execute("""
        select set_referral_policy('PTS', 5, activates_on => 'back_end');
        select attach_referral((upsert_user('u' || n)).user_ref, referral_code('ann')) from generate_series(1, 300) n;
        select activate_referral('u' || n) from generate_series(1, 5) n;
        select tests.drain('referral-counts');
        select reject_referral((get_referral(u)).id) from unnest('{u1, u300}'::text[]) u;
    """)
    assert rows_read(db, "select referral_summary('ann')") < 20
    assert db.execute("select invited, active from referral_summary('ann')").fetchone() == (300, 4)


def test_a_page_of_the_report_per_reason_reads_its_own_reasons(db):
    grant(db, "ann", 1000, reason="lpad(n::text, 4, '0')")
    db.execute("""
        select reverse_transaction(t.id, t.reason) from transactions t where t.reason between '0502' and '0520';
        update earnest_private.ledger_watermark set safe_entry_id = currval('earnest_private.ledger_entry_ids');
        select tests.drain('analytics'), tests.set_clock('2026-01-02T12:00Z');
        analyze;
    """)
    page = "select array_agg(reason) from period_report('2026-01-02', '2026-01-02', 'PTS', 'reason', '=0500', 3)"
    assert value(db, page) == ["0501", "0521", "0522"]
    assert rows_read(db, page) < 400


def test_a_filtered_statement_takes_the_shorter_way(db):
    grant(db, "ann", 2, "'rare'", "'order'")
    grant(db, "bob", 2, reference="'campaign'")
    grant(db, "ann", 1000, reference="'campaign'")
    grant(db, "ann", 1, "'rare'", "'order'")
    for arguments, balances in {
        "'bob', reference => 'campaign'": [2, 1],
        "'ann', reference => 'campaign', page_size => 2": [1002, 1001],
        "'ann', reference => 'order'": [1003, 2, 1],
        "'ann', reason => 'rare', page_size => 2": [1003, 2],
        "'ann', reason => 'common', reference => 'order'": None,
    }.items():
        call = f"select array_agg(balance) from statement({arguments})"
        assert value(db, call) == balances
        assert rows_read(db, call) < 200, arguments


def test_transactions_filtered_by_user_look_the_name_up_once(db):
    grant(db, "ann", 1000)
    grant(db, "bob", 1)
    db.execute("analyze")
    assert rows_read(db, "select * from transactions where to_user = 'bob'") < 1100
