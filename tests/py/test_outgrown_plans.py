"""Plans made when the statistics said one row, or none, read no more than they need once the tables have grown."""

from api import value

ROWS = 2000
READ = """
    select sum(pg_stat_get_xact_tuples_returned(oid)) from pg_class where relnamespace = 'earnest_private'::regnamespace
"""
SET_UP = """
    set search_path = earnest;
    select tests.set_clock('2026-06-10T12:00Z'), create_currency('PTS', 0), set_withdrawal_policy('PTS');
    select upsert_user('ann', telegram_id => 1), upsert_user('bob'), upsert_user('cat');
    select grant_reward('ann', 'PTS', 50, 'first', reference => 'one');
    select request_withdrawal('ann', (quote_withdrawal('ann', 'PTS', 10)).id, 'first');
    select create_task('hello', 'PTS', 10, verified_by => 'nothing');
    select set_referral_policy('PTS', 5, 2, 'back_end'), attach_referral('bob', referral_code('ann'));
    select activate_referral('bob'), claim_task('cat', 'hello', 'first');
    select create_reminder('evening', '19:00', 'Hi'), create_broadcast('news', 'Hi');
    analyze;
"""
CROWD = f"""
    set search_path = earnest_private;
    set session_replication_role = replica;
    create temp table crowd as select n + 100 as other, md5(n::text)::uuid as id from generate_series(1, {ROWS}) n;
    insert into users (id, user_ref, telegram_id, created_at) overriding system value
    select other, 'z' || other, other, clock() from crowd;
    insert into profiles (user_id) select other from crowd;
    insert into telegram_chats (user_id) select other from crowd;
    insert into wallet_accounts (id, kind, user_id, currency_id, currency, decimals)
    select other, 'user', other, 1, 'PTS', 0 from crowd;
    insert into ledger_memos (transaction_id, memo) select other, 'Thanks' from crowd;
    insert into payout_transactions (withdrawal_id, sent_at, status) select other, clock(), 'paid' from crowd;
    insert into referral_rewards (referral_id, created_at, cause_id, transaction_public_id, status, level, currency,
        amount)
    select other, clock(), id, id, 'paid', 1, 'PTS', 1 from crowd;
    reset session_replication_role;
    set search_path = earnest;
"""
MOST_ROWS = {
    "list_users(page_size => 5)": 100,
    "find_transactions(reference => 'one')": 100,
    "user_withdrawals('ann')": 100,
    "system_balances('PTS')": 100,
    "upsert_user('ann', telegram_id => 2)": 100,
    "claw_back((select id from statement('cat')))": 200,
    "reject_referral((get_referral('bob')).id)": 200,
    "count_broadcast('news')": 5 * ROWS,
}


def rows_read(db, call):
    with db.transaction(force_rollback=True):
        before = value(db, READ)
        db.execute(f"select * from {call}")
        return value(db, READ) - before


def test_no_call_reads_a_whole_table_for_a_few_rows_of_it(db):
    db.execute(SET_UP)
    for call in MOST_ROWS:
        rows_read(db, call)
    db.execute(CROWD)

    assert {call: read for call, most in MOST_ROWS.items() if (read := rows_read(db, call)) > most} == {}
