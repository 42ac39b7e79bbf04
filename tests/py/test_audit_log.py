"""Every public function that writes is either shown to leave a row, or is named here as one that does not."""

from api import value
from races import overlap

WITHDRAWAL = "(select id from withdrawals where user_ref = 'ada' and finished_at is null)"
VERSION = "(select version from withdrawals where user_ref = 'ada' and finished_at is null)"
REQUEST = "request_withdrawal('ada', (quote_withdrawal('ada', 'PTS', 10)).id, gen_random_uuid()::text)"
IN_A_BATCH = f"select {REQUEST}; select approve_withdrawal({WITHDRAWAL}, 1); select create_payout_batch('PTS')"
DEAD = "select tests.exhaust_webhooks('app')"
A_MESSAGE = "(select id from list_dead_messages() limit 1)"
ASKED = "(select id from list_corrections() limit 1)"

# In order: the call, the action that it logs, and anything that must come first.
AUDITED = [
    ("create_currency('PTS', 0)", "currency.created"),
    ("configure(lines_per_day => 5)", "settings.changed"),
    ("create_api_key('shop')", "api_key.created"),
    ("revoke_api_key('shop')", "api_key.changed"),
    ("set_sample_kind('steps', 'max')", "sample_kind.created"),
    (r"create_webhook('app', 'http://127.0.0.1/hush', '\x5ec2e7')", "webhook.created"),
    (r"rotate_webhook_secret('app', '\x5ec2e700')", "webhook.changed"),
    (r"reseal('5ec2e700 webhook app', '\x5ec2e701')", "webhook.changed"),
    ("create_task('quiz', 'PTS', 5, verified_by => 'code', secret => 'hush')", "task.created"),
    ("update_task('quiz', secret => 'hush hush')", "task.changed"),
    ("pause_task('quiz')", "task.changed"),
    ("resume_task('quiz')", "task.changed"),
    ("archive_task('quiz')", "task.changed"),
    (
        "approve_proof((select id from list_proofs()))",
        "proof.approved",
        """select create_task('post', 'PTS', 100, verified_by => 'review'), upsert_user('ada', telegram_id => 770077);
        select upsert_user('bob'), claim_task('ada', 'post', 'k', 'hush')""",
    ),
    (
        "reject_proof((select id from list_proofs()), 'hush')",
        "proof.rejected",
        "select tests.prove('bob', 'post', 'x')",
    ),
    (
        "set_referral_policy('PTS', 5, activates_on => 'joining', min_time => '1 hour')",
        "referral_policy.changed",
    ),
    (
        "approve_referral((get_referral('cy')).id, 'hush')",
        "referral.active",
        "select tests.refer_in_turn('bob', 'cy'), tests.settle_rewards()",
    ),
    ("claw_back((select id from transactions where kind = 'referral_bonus'), 'hush')", "reward.taken_back"),
    ("reject_referral((get_referral('cy')).id, 'hush')", "referral.rejected"),
    ("""create_box('chest', 'PTS', '[{"amount": 1, "weight": 1}]', '1 day')""", "box.created"),
    ("close_box('chest')", "box.changed"),
    ("create_leaderboard('top', currency => 'PTS')", "leaderboard.created"),
    ("update_leaderboard('top', hidden => true)", "leaderboard.changed"),
    ("archive_leaderboard('top')", "leaderboard.changed"),
    ("save_template('reward_taken_back', 'Oh')", "template.created"),
    (
        "roll_back_template('reward_taken_back', 1)",
        "template.created",
        "select save_template('reward_taken_back', 'Ah')",
    ),
    ("create_reminder('nudge', '18:00', 'Walk')", "reminder.created"),
    ("stop_reminder('nudge')", "reminder.changed"),
    ("create_broadcast('news', 'Hello')", "broadcast.created"),
    *((f"{verb}_broadcast('news')", "broadcast.changed") for verb in ("start", "pause", "resume", "cancel")),
    (f"retry_message({A_MESSAGE})", "message.retried", DEAD),
    ("retry_dead_messages()", "outbox.retried"),
    ("discard_messages('webhook:app')", "outbox.discarded"),
    (
        "retry_set_aside()",
        "set_aside.retried",
        """select grant_reward('bob', 'PTS', 1, 'timed', pending => true, post_at => '2030-01-01Z');
        update earnest_private.pending_postings set available_at = null, failures = 5""",
    ),
    ("rebuild_snapshots()", "snapshots.rebuilt"),
    ("set_withdrawal_policy('PTS')", "withdrawal_policy.created"),
    (f"cancel_withdrawal({WITHDRAWAL})", "withdrawal.cancelled", f"select {REQUEST}"),
    (f"cancel_own_withdrawal('ada', {WITHDRAWAL})", "withdrawal.cancelled", f"select {REQUEST}"),
    (f"reject_withdrawal({WITHDRAWAL}, 1, 'hush')", "withdrawal.rejected", f"select {REQUEST}"),
    (
        f"""review_withdrawals(jsonb_build_array('{{"version": 1, "decision": "reject"}}'
            || jsonb_build_object('id', {WITHDRAWAL})))""",
        "withdrawal.rejected",
        f"select {REQUEST}",
    ),
    (f"approve_withdrawal({WITHDRAWAL}, 1)", "withdrawal.approved", f"select {REQUEST}"),
    ("create_payout_batch('PTS')", "payout_batch.created"),
    ("payout_batch_lines(1)", "payout_batch.read"),
    (f"mark_payout({WITHDRAWAL}, {VERSION}, false, 'hush', 'hush')", "withdrawal.failed"),
    ("mark_payout_batch(2, true)", "withdrawal.paid", IN_A_BATCH),
    (
        "resolve_contradiction((select id from list_contradictions()), 'hush')",
        "contradiction.resolved",
        "select check_payouts(jsonb_build_array(jsonb_build_object('id', gen_random_uuid())), 'manual')",
    ),
    ("remove_withdrawal_policy('PTS')", "withdrawal_policy.deleted"),
    ("set_payer('app')", "payout_provider.changed"),
    (
        "resume_payouts('webhook')",
        "payout_provider.changed",
        "update earnest_private.payout_providers set paused_reason = 'out of funds'",
    ),
    ("update_webhook('app', enabled => false)", "webhook.changed"),
    ("delete_webhook('app')", "webhook.deleted"),
    ("invite_operator('ann', 'viewer')", "operator.invited"),
    (
        r"enroll_operator(tests.sha('e'), '$argon2id$hush', '\x5ec2e7', 1)",
        "operator.changed",
        """update earnest_private.operator_invitations
        set invitation_digest = null, enrollment_digest = tests.sha('e')""",
    ),
    ("begin_sign_in('ann')", "operator.last_try", "select begin_sign_in('ann') from generate_series(1, 4)"),
    ("finish_sign_in('ann', '$argon2id$hush', 2)", "operator.signed_in"),
    ("set_operator_role('ann', 'admin')", "operator.changed"),
    ("disable_operator('ann')", "operator.changed"),
    ("request_correction('ada', 'PTS', 1, 'hush', 'k')", "correction.requested"),
    (f"reject_correction({ASKED}, 1, 'hush')", "correction.rejected"),
    (
        f"approve_correction({ASKED}, 1, 'hush')",
        "correction.approved",
        "select tests.act_as(tests.enroll('dee')); select request_correction('ada', 'PTS', 1, 'hush', 'l')",
    ),
    ("add_key('till') from tests.act_as(tests.enroll('eli'))", "api_key.created"),
    ("remove_key('till') from tests.act_as(tests.enroll('flo'))", "api_key.changed"),
    ("suspend_user('ada', 'hush')", "user.suspended"),
    ("unsuspend_user('ada')", "user.unsuspended"),
    ("move_telegram_id('bob', 770077)", "user.telegram_id_given"),
    ("erase_user('ada')", "user.erased"),
]

# What users, the back end, providers and the worker do. The ledger and the tables of each domain are its record.
UNAUDITED = """
    authorize authorize_user admit_user recall_answer remember_answer create_user_token upsert_user set_preferences
    accept_invitation read_enrollment sign_out
    grant_reward grant_rewards spend transfer record_opening_balance post_pending void_pending refund
    reverse_transaction record_arrivals retract_sample
    start_task start_open_task claim_task claim_open_task record_postback grant_streak_freezes open_box
    referral_code rotate_referral_code attach_referral activate_referral
    save_destination forget_destination quote_withdrawal request_withdrawal
    payer_secrets record_payout_report check_payouts claim_payout settle_payout
    send_message test_broadcast record_telegram_update hold_telegram_polling claim_telegram_call settle_telegram_call
    claim_webhooks settle_webhooks offer_line_writer claim_line settle_line run_step work
    refresh_leaderboard rerun_rollups run_reconciliation
    import_users import_balances import_completions import_streaks import_referral_codes import_referrals
"""


def last_row(db):
    return value(db, "select coalesce(max(id), 0) from earnest.audit_log")


def test_every_function_that_writes_is_on_one_of_the_lists(db):
    writing = "select proname from pg_proc where pronamespace = 'earnest'::regnamespace and provolatile = 'v'"
    listed = [call.partition("(")[0] for call, *_ in AUDITED] + UNAUDITED.split()
    assert sorted(listed) == sorted(name for (name,) in db.execute(writing))


def test_each_setting_and_decision_leaves_a_row_that_says_who_and_holds_nothing_secret_or_personal(db):
    db.execute("set search_path = earnest; select tests.set_clock('2026-06-10T12:00Z')")
    for call, action, *first in AUDITED:
        db.execute("".join(first))
        since = last_row(db)
        db.execute(f"select {call}")
        logged = "select actor, before, after from audit_log where id > %s and action = %s"
        rows = db.execute(logged, [since, action]).fetchall()
        assert rows, call
        for actor, before, after in rows:
            assert actor.partition(":")[0] == db.info.user, call
            assert not action.endswith(".changed") or (before and before.keys() == after.keys()), call
    telling = r"select a::text from earnest_private.audit_log a where a::text ~ 'hush|5ec2e7|770077|\m(ada|bob|cy)\M'"
    assert db.execute(telling).fetchall() == []


def test_earning_spending_and_withdrawing_write_nothing_to_the_log(db):
    db.execute("""
        set search_path = earnest;
        select tests.set_clock('2026-06-10T12:00Z'), create_currency('PTS', 0), tests.subscribe('app');
        select create_task('work', 'PTS', 50, 'daily', budget => 1000),
            create_task('walk', 'PTS', 5, arrival_kind => 'steps', min_total => 1, requires => '{work}'),
            create_box('chest', 'PTS', '[{"amount": 1, "weight": 1, "stock": 5}]', '1 day'),
            set_referral_policy('PTS', 5, commission_percents => '{10}'), create_reminder('nudge', '18:00', 'Walk'),
            set_withdrawal_policy('PTS', auto_approve_below => 100, daily_cap => 1000), tests.enroll('ann');
    """)
    key, before = value(db, "select create_api_key('shop')"), last_row(db)
    db.execute(f"""
        select tests.act_as('{key}'), tests.refer_in_turn('bob', 'ada'), tests.earn('ada', 'work');
        select tests.walk('ada', '2026-06-10T12:00Z', 9), open_box('ada', 'chest', 'k'), tests.settle_rewards();
        select grant_reward('ada', 'PTS', 1, 'a'), spend('ada', 'PTS', 1, 'b'), transfer('ada', 'bob', 'PTS', 1, 'c');
        select {REQUEST}, tests.bot_ask(7, '/start'), tests.answer_webhooks('app', 200);
    """)
    db.execute("call work()")
    assert (last_row(db), value(db, "select status from withdrawals")) == (before, "approved")
    assert value(db, "select tests.referral_state('ada')") == "active"


def test_a_reward_taken_back_twice_at_once_is_logged_once(connect, db):
    db.execute("select earnest.create_currency('PTS', 0), earnest.create_task('work', 'PTS', 5)")
    reward = value(db, "select tests.earn(user_ref, 'work') from earnest.upsert_user('ada')")
    _, late = overlap(connect, *[f"select earnest.claw_back('{reward}')"] * 2)
    assert (late.waited, late.error) == (True, None)
    assert value(db, "select before from earnest.list_audit_log(%s)", str(reward)) == {"status": "posted"}
