"""Plans made when the statistics said one row, or none, read no more than they need once the tables have grown."""

from api import value
from bench.survey import outside
from bench.survey.installation import opened
from installation import READ

ROWS = 2000
CROWD = f"""
    set search_path = earnest_private;
    set session_replication_role = replica;
    create temp table crowd as select n + 1000 as other, md5(n::text)::uuid as id from generate_series(1, {ROWS}) n;
    insert into users (id, user_ref, telegram_id, created_at) overriding system value
    select other, 'z' || other, other, clock() from crowd;
    insert into operators (id, name, role, created_at) overriding system value
    select -other, other, 'viewer', clock() from crowd;
    insert into operator_sign_ins select uuid_send(id), -other, 'infinity' from crowd;
    insert into profiles (user_id) select other from crowd;
    insert into telegram_chats (user_id) select other from crowd;
    insert into wallet_accounts (id, kind, user_id, currency_id, currency, decimals)
    select other, 'user', other, 1, 'PTS', 0 from crowd;
    insert into ledger_memos (transaction_id, memo) select other, 'Thanks' from crowd;
    insert into payout_transactions (withdrawal_id, sent_at, status) select other, clock(), 'paid' from crowd;
    insert into referral_rewards (referral_id, created_at, cause_id, transaction_public_id, status, level, currency,
        amount)
    select other, clock(), id, id, 'paid', 1, 'PTS', 1 from crowd;
"""
MOST_ROWS = {
    "list_users(page_size => 5)": 100,
    "find_transactions(reference => 'rare')": 100,
    "user_withdrawals('heavy-1')": 100,
    "system_balances('PTS')": 100,
    "upsert_user('user-1', telegram_id => 2)": 100,
    "claw_back((claim_task('user-1', 'ad', 'again')).id)": 500,
    "reject_referral((get_referral('referee')).id)": 500,
    "get_sign_in()": 100,
    "count_broadcast('draft')": 5 * ROWS,
}


def rows_read(db, call):
    with db.transaction(force_rollback=True):
        before = value(db, READ)
        db.execute(f"select * from {call}")
        return value(db, READ) - before


def test_no_call_reads_a_whole_table_for_a_few_rows_of_it(db, connect, database_url):
    with outside.faked(), opened(database_url) as site:
        site.furnish()
    db.execute("vacuum analyze")
    db.execute("set search_path = earnest")
    db.execute("""
        select set_config('earnest.sign_in', encode(token_digest, 'hex'), false) from earnest_private.operator_sign_ins
    """)
    for call in MOST_ROWS:
        rows_read(db, call)
    # A change of session_replication_role makes a connection forget its plans.
    connect().execute(CROWD)

    over = [f"{call}: {read}" for call, most in MOST_ROWS.items() if (read := rows_read(db, call)) > most]
    assert not over, "\n".join(over)
