"""The work of a payout does not grow with the others, even under plans that were made while there were few."""

import pytest

from api import value

ROWS_READ = """
select sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) from pg_stat_xact_user_tables where schemaname = 'earnest_private'
"""
ROUND = {
    "manual": "select earnest.mark_payout_batch((earnest.create_payout_batch('PTS', 10)).batch, true)",
    "crypto_pay": """
        select earnest.settle_payout(md5(n::text)::uuid, c.id, 'reported', report => '{"status": "paid"}')
        from generate_series(1, 10) n, earnest.claim_payout('crypto_pay', md5(n::text)::uuid) c
    """,
}


@pytest.mark.parametrize("provider", ROUND)
def test_ten_payouts_read_as_many_rows_after_hundreds_as_at_first(db, provider):
    db.execute("select tests.pay_out_by(%s), earnest.set_withdrawal_policy('PTS', daily_cap => 1e9)", [provider])
    read = []
    for turn in range(20):
        db.execute("select tests.cash_out(%s || '-' || n) from generate_series(1, 10) n", [str(turn)])
        with db.transaction():
            before = value(db, ROWS_READ)
            db.execute(ROUND[provider])
            read.append(value(db, ROWS_READ) - before)
    assert value(db, "select count(*) from earnest.withdrawals where status = 'paid'") == 200
    assert read[-1] < 1.2 * int(read[1])
