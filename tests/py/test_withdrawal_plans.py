"""What a call reads does not grow with the withdrawals, even if its plans were made while there were few."""

from api import value
from installation import SCANS

READ = """
    select sum(pg_stat_get_xact_tuples_returned(indexrelid)) + pg_stat_get_xact_tuples_returned(indrelid)
    from pg_index where indrelid = 'earnest_private.withdrawal_requests'::regclass group by indrelid
"""
CALLS = {
    "select earnest.review_queue(page_size => 5)": "idx_withdrawal_requests_queue",
    "select earnest.list_withdrawals('pending', page_size => 5)": "idx_withdrawal_requests_queue",
    "select earnest.withdrawal_terms('ann')": "idx_withdrawal_requests_user_day",
    "select earnest.user_withdrawals('ann', page_size => 5)": "idx_withdrawal_requests_user_day",
    "select tests.ask_to_withdraw('ann', 1)": "idx_withdrawal_requests_user_day",
}


def rows_read(db, call):
    with db.transaction(force_rollback=True):
        rows, scans = value(db, READ), value(db, SCANS, CALLS[call])
        db.execute(call)
        assert value(db, SCANS, CALLS[call]) > scans, call
        return value(db, READ) - rows


def test_the_queue_and_the_day_are_read_by_their_indexes(db):
    db.execute("""
        select tests.set_clock('2026-06-10T12:00Z'), earnest.create_currency('PTS', 0), tests.fund_users('ann');
        select earnest.set_withdrawal_policy('PTS', daily_limit => 100);
        select tests.ask_to_withdraw('ann', n) from generate_series(1, 6) n;
        analyze;
    """)
    first = {call: rows_read(db, call) for call in CALLS}
    # The user's own past, and a long queue of others behind theirs.
    db.execute("""
        insert into earnest_private.withdrawal_requests (
            user_id, requested_at, day_ends_at, status, public_id, quote_id, key_digest, fingerprint, hold_id,
            automatic, provider, currency, amount, fee, asset, rate, payout_amount
        )
        select
            w.user_id + n % 2 * n, w.requested_at + shift, w.day_ends_at + shift,
            (array['approved', 'pending'])[1 + n % 2]::earnest_private.withdrawal_status,
            t.id, t.id, t.id, t.id, t.id,
            false, 'manual', 'PTS', 1, 0, 'PTS', 1, 1
        from earnest_private.withdrawal_requests w, generate_series(1, 20000) n,
            lateral (select md5(n::text)::uuid, make_interval(hours => n % 2 * 30000 - n - 24)) t (id, shift)
        where w.amount = 1
    """)

    for planned in ("before", "after"):
        for call in CALLS:
            assert rows_read(db, call) <= first[call] + 40, f"{call}, planned {planned} the table grew"
        db.execute("analyze earnest_private.withdrawal_requests")
