"""What a call reads does not grow with history, even if its plans were made while the tables were tiny."""

import pytest

from api import value
from installation import READ

CALLS = {
    "the first page": "select earnest.user_timeline('ann', page_size => 5)",
    "an old page": "select earnest.user_timeline('ann', '2026-01-16T12:00:00Z z', 5)",
    "find_users": "select earnest.find_users('ann')",
    "overview": "select earnest.overview()",
    "a day per user": "select earnest.period_report('2026-01-10', '2026-01-10', 'GEM', 'user')",
    "the step": "select earnest.run_step('analytics')",
}
A_DAY = """
    select tests.set_clock(at), tests.walk('ann', at::text, 100), grant_reward('ann', 'GEM', 1, 'g' || key),
        void_pending((grant_reward('ann', 'PTS', 1, 'v' || key, pending => true)).id),
        reject_proof((claim_task('ann', 'photo', key, 'here')).attempt_id), open_box('ann', 'chest', key),
        tests.refer_in_turn('ann', key), activate_referral(key),
        mark_payout(tests.send_by_hand(tests.ask_to_withdraw('ann', 1)), 3, true)
    from (select timestamptz '2026-01-01T12:00Z' + n * interval '24 hours' as at, 'k' || n as key
        from generate_series(%s::integer, %s::integer) n) days
"""


def rows_read(db):
    db.execute("select tests.roll_up(), grant_reward('ann', 'PTS', 1, gen_random_uuid()::text)")
    db.execute(
        "update earnest_private.ledger_watermark set safe_entry_id = currval('earnest_private.ledger_entry_ids')"
    )
    db.execute("vacuum")
    read = {}
    for name, call in CALLS.items():
        with db.transaction(force_rollback=True):
            before = value(db, READ)
            db.execute(call)
            read[name] = int(value(db, READ) - before)
    return read


def test_no_call_reads_the_history_of_a_user_or_of_the_ledger(db):
    db.execute("""
        set search_path = earnest;
        select tests.set_clock('2026-01-01T00:00Z'), create_currency('PTS', 0), create_currency('GEM', 0);
        select create_task('walk', 'PTS', 5, 'daily', arrival_kind => 'steps', min_total => 100),
            create_task('hike', 'PTS', 5, 'daily', arrival_kind => 'steps', min_total => 200),
            create_task('photo', 'PTS', 1, verified_by => 'review'),
            create_box('chest', 'PTS', '[{"amount": 1, "weight": 1}]', '1 hour'), set_withdrawal_policy('PTS'),
            set_referral_policy('PTS', referrer_amount => 5, activates_on => 'back_end', budget => 5);
        analyze;
    """)
    db.execute(A_DAY, [0, 19])
    first = rows_read(db)
    db.execute(A_DAY, [20, 119])
    assert rows_read(db) == pytest.approx(first, abs=30)
    db.execute("analyze")
    assert rows_read(db) == pytest.approx(first, abs=60)
