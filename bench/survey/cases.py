"""How to call each function, read each view and give work to each step. furnish.sql makes what they name."""

from bench.survey.case import Case, by_name

_Cases = dict[str, Case | str]

DEFAULTS = {
    **dict.fromkeys(("user_ref", "from_user", "query"), ":user"),
    **dict.fromkeys(("idempotency_key", "request", "destination"), ":key"),
    **dict.fromkeys(("amount", "min_total", "version", "bot_id", "freezes", "seconds"), "1"),
    **dict.fromkeys(("kind", "arrival_kind"), "'steps'"),
    **dict.fromkeys(("body", "reason", "resolution"), "'Some words'"),
    **dict.fromkeys(("token", "poller"), "worker()"),
    **dict.fromkeys(("paid", "writes"), "true"),
    "to_user": ":other",
    "currency": "'PTS'",
    "task": "'ad'",
    "box": "'chest'",
    "board": "'earners'",
    "broadcast": "'draft'",
    "webhook": "'shop'",
    "template": "'start'",
    "provider": "'webhook'",
    "role": "'viewer'",
    "scope": "'read'",
    "from_date": "current_date - 30",
    "to_date": "current_date",
    "endpoint_id": "(select id from webhook_endpoints where name = 'shop')",
    "key_digest": "hashed(create_api_key(:key))",
    "proof": "json_build_object('token_digest', encode(hashed((create_user_token(:user)).token), 'hex'))",
    "invitation_digest": "hashed((invite_operator(:key, 'viewer')).invitation)",
    "enrollment_digest": "enrollment(:key)",
}
"""For a required argument that a case leaves out. A function that needs no other has no case below."""


def _items(argument: str, fields: str, before: str = "") -> str:
    """A batch of items, each with a `key` of its own and a drawn `who`."""
    return (
        f"{before}; select json_agg(json_build_object({fields})) as {argument}"
        " from generate_series(1, :batch) i, concat(:key, '-', i) key, drawn_user(:turn * 50 + i) who"
    )


def _board(columns: str, reads: str) -> Case:
    return Case(f"select :key as board, 'weekly' as period, {columns}", "select archive_leaderboard(:key)", reads=reads)


_STOP_BROADCAST = "select drop_broadcast(:key)"
_DRAFT = "select create_broadcast(:key, 'Hello')"
_SCHEDULED = f"{_DRAFT}; select start_broadcast(:key, now() + '1 day')"
_NO_MESSAGES = "select clear_outbox()"
_IDLE_BOARD = "select create_leaderboard(:key, 'streak', period => 'daily', task => 'daily')"
_NEW_WEBHOOK = "select create_webhook(:key, :fake, '\\x00', '{payouts.capped}')"
_REPORT = "json_build_object('id', id, 'status', 'paid', 'event_id', :key)"
_ADMIN = "signed_in_admin() as bearer"

_LEDGER: _Cases = {
    "create_currency": Case("select 'C' || :n as code, 2 as decimals", "select drop_currency('C' || :n)"),
    "balance": "",
    "balance: in the past": "select now() - interval '30 days' as as_of",
    "statement": "",
    "statement: by reason": "select 'shop' as reason",
    "statement: by a rare reason": "select 'rare' as reason",
    "statement: by reference": "select 'launch' as reference",
    "find_transactions: by reason": "select 'shop' as reason",
    "find_transactions: by reference": "select 'launch' as reference",
    "find_transactions: by a rare reason": "select 'rare' as reason",
    "find_transactions: by a rare reference": "select 'rare' as reference",
    "find_transactions: by currency": "select 'PTS' as currency",
    "grant_reward": "",
    "grant_reward: pending, with a memo": Case(
        "select true as pending, 'Thanks' as memo, :key as reference",
        "select void_pending(id) from find_transactions(reference => :key)",
    ),
    "spend transfer quote_withdrawal": "select fund(:user), 10 as amount",
    "record_opening_balance": "select newcomer(:key) as user_ref",
    "grant_rewards": _items("grants", "'user', who, 'currency', 'PTS', 'amount', 1, 'idempotency_key', key"),
    "get_transaction refund reverse_transaction": "select id from grant_reward(:user, 'PTS', 5, :key || '.')",
    "post_pending void_pending": "select id from grant_reward(:user, 'PTS', 5, :key, pending => true)",
    "reconcile": Case(reads="ledger_entries", quiet=True),
    "run_reconciliation rebuild_snapshots rerun_rollups": Case(reads="ledger_entries"),
    "period_report": "",
    "period_report: per reason": "select 'reason' as per, 'PTS' as currency",
    "period_report: per user": "select 'user' as per, 'PTS' as currency",
}

_USERS: _Cases = {
    "upsert_user: new": "select :key as user_ref, 'Europe/Paris' as timezone",
    "upsert_user: known": "select :n + 1e12::bigint as telegram_id",
    "upsert_user: returning": "select who as user_ref, erase_user(who) from bystander(:key) who",
    "erase_user": "select bystander(:key) as user_ref",
    "erase_user: who had returned": ("select erase_user(newcomer(:key)); select newcomer(:key) as user_ref"),
    "move_telegram_id": (
        "select newcomer(:key); select newcomer(:key || '.') as user_ref, telegram_id from get_user(:key)"
    ),
    "suspend_user": Case(tidy="select unsuspend_user(:user)"),
    "unsuspend_user": "select suspend_user(:user)::text",
    "set_preferences": "select 'Player ' || :n as display_name",
    "find_users": "",
    "find_users: by the start of a name": "select 'player' as query",
    "list_audit_log": "",
    "list_audit_log: of a user": "select :user as user_ref",
    "list_audit_log: of a subject": "select 'photo' as subject",
    "list_audit_log: of an actor": "select concat_ws(':', session_user, 'clerk') as actor",
    "import_users": _items("users", "'user', key, 'timezone', 'UTC'"),
    "import_balances": _items("balances", "'user', newcomer(key), 'currency', 'PTS', 'amount', 1"),
    "import_completions": _items(
        "completions", "'user', newcomer(key), 'task', 'daily', 'completed_at', now() - interval '3 days'"
    ),
    "import_referral_codes": _items("codes", "'user', newcomer(key), 'code', 'C' || :n || 'X' || i"),
    "import_referrals": _items("referrals", "'referee', newcomer(key), 'referrer', who"),
    "import_streaks": _items(
        "streaks", "'user', newcomer(key), 'task', 'daily', 'current', 3, 'last_day', current_date - 1"
    ),
}

_EARNING: _Cases = {
    "record_arrivals: one": "select json_build_array(sample(:user, :key)) as samples",
    "record_arrivals: batch": _items("samples", "'user', who, 'kind', 'steps', 'occurred_at', now(), 'ref', key"),
    "record_arrivals: by a local time": (
        "select json_build_array(json_build_object('user', :user, 'kind', 'other', 'occurred_at',"
        " current_date - 1 + :n % 86400 * interval '1 second')) as samples"
    ),
    "retract_sample": "select :key as ref from record_arrivals(jsonb_build_array(sample(:user, :key)))",
    "set_sample_kind": "select 'other' as kind, (array['max', 'sum'])[:n % 2 + 1] as combine_sources",
    "preview_task_cost": Case(reads="users"),
    "create_task": Case("select :key as task", "select drop_task(:key)"),
    "archive_task": Case("select task from create_task(:key, 'PTS', 1)", "select drop_task(:key)"),
    "update_task": "select 'Ad ' || :n as description",
    "pause_task": Case(tidy="select resume_task('ad')"),
    "resume_task": "select task from pause_task('ad')",
    "task_progress": "select 'walk' as task",
    "claim_task claim_open_task": "",
    "claim_task: daily": "select bystander(:key) as user_ref, 'check-in' as task",
    "start_task start_open_task": Case("select 'visit' as task", "select end_attempts(:user, 'visit')"),
    "get_attempt own_attempt approve_proof reject_proof": Case(
        "select attempt_id as id from claim_task(:user, 'photo', :key, 'A photo')",
        "select end_attempts(:user, 'photo')",
    ),
    "record_postback": "select 'offer' as task, 'the secret of the network' as secret, :user user_ref, :key event_id",
    "claw_back": "select id from claim_task(:user, 'ad', :key)",
    "grant_streak_freezes": Case("select 'check-in' as task", "select drop_freezes(:user)"),
    "create_box": Case(
        """select :key as box, 'P1D' as cooldown, '[{"amount": 1, "weight": 1}]'::json as prizes""",
        "select reopen_chest()",
    ),
    "close_box": Case(tidy="select reopen_chest()"),
    "set_referral_policy": "select 100000 - :n % 2 as max_per_day",
    "attach_referral": "select newcomer(:key) as user_ref, referral_code(:user) as code",
    "get_referral activate_referral": "select referee(:user, :key) as user_ref",
    "approve_referral reject_referral": "select held_referral(:user, :key) as id",
    "create_leaderboard: earned": _board("'PTS' as currency", reads="ledger_entries"),
    "create_leaderboard: samples": _board("'samples' as metric, 'steps' as arrival_kind", reads="users"),
    "create_leaderboard: referrals": _board("'referrals' as metric", reads="referrals"),
    "create_leaderboard: streak": _board("'streak' as metric", reads="task_completions"),
    "refresh_leaderboard": Case(reads="ledger_entries"),
    "update_leaderboard": Case(f"{_IDLE_BOARD}; select :key board, true hidden", "select archive_leaderboard(:key)"),
    "archive_leaderboard": f"{_IDLE_BOARD}; select :key as board",
}

_PAYING: _Cases = {
    "set_withdrawal_policy": "select 'SPARE' as currency, :n as min_amount",
    "remove_withdrawal_policy": "select currency from set_withdrawal_policy('SPARE')",
    "get_destination forget_destination": "select give_destination(:user)",
    "request_withdrawal": Case(
        "select fund(:user); select id as quote_id from quote_withdrawal(:user, 'PTS', 10)",
        "select cancel_withdrawal(id) from user_withdrawals(:user, page_size => 1)",
    ),
    "get_withdrawal cancel_withdrawal cancel_own_withdrawal reject_withdrawal": "select withdraw(:user, :key) as id",
    "approve_withdrawal": Case("select withdraw(:user, :key) as id", "select pay_by_hand()"),
    "review_withdrawals": Case(
        _items("reviews", "'id', withdraw(who, key), 'version', 1, 'decision', 'reject', 'reason', 'No'"),
    ),
    "list_withdrawals": "",
    "list_withdrawals: by status": "select 'paid' as status",
    "create_payout_batch": Case("select approved(:user, :key)", "select pay_by_hand()"),
    "payout_batch_lines mark_payout_batch": Case("select batched(:user, :key) as batch", "select pay_by_hand()"),
    "mark_payout": "select batched(:user, :key); select id, version from user_withdrawals(:user, page_size => 1)",
    "claim_payout": Case("select cash_out(:user, :key)", "select pay_by_webhook()"),
    "settle_payout": f"select id, 'reported' as outcome, {_REPORT} as report from sent(:user, :key) id",
    "record_payout_report": f"select {_REPORT} as report from sent(:user, :key) id",
    "check_payouts": "select json_build_array(json_build_object('id', sent(:user, :key))) as payouts",
    "resolve_contradiction": "select contradiction(:user, :key) as id",
    "set_payer": "select 'payer' as webhook",
    "resume_payouts": "update payout_providers set paused_reason = 'A test' where provider = 'webhook';",
    "request_correction": f"select {_ADMIN}",
    "get_correction approve_correction reject_correction": (
        f"select id, {_ADMIN} from request_correction(:user, 'PTS', 5, 'A slip', :key)"
    ),
}

_MESSAGES: _Cases = {
    "send_message test_broadcast": Case("select reachable(:user)", _NO_MESSAGES),
    "get_message retry_message": Case("select dead_message(:user, :key) as id", _NO_MESSAGES),
    "list_dead_messages retry_dead_messages": Case("select dead_message(:user, :key)", _NO_MESSAGES),
    "discard_messages": "select dead_message(:user, :key), 'telegram:messages' as lane",
    "retry_set_aside": "select set_aside_arrival(:user, :key)",
    "claim_telegram_call": Case("select due_message(:user, :key)", _NO_MESSAGES),
    "settle_telegram_call": (
        "select due_message(:user, :key); select message_id, 200 as status_code from claim_telegram_call(1, worker())"
    ),
    "record_telegram_update": "select telegram_update(:user, :n) as update",
    "claim_line": Case("select due_line(:key)", _NO_MESSAGES),
    "settle_line": Case(
        "select due_line(:key); select message_id, 400 as status_code from claim_line(worker())", _NO_MESSAGES
    ),
    "offer_line_writer": Case(tidy=_NO_MESSAGES),
    "due_webhooks": Case("select due_events(:key, 1)", _NO_MESSAGES),
    "claim_webhooks": Case("select due_events(:key, :batch), :batch as batch_size", _NO_MESSAGES),
    "settle_webhooks": (
        "select array_agg(message_id) as message_ids, array_agg(200) as status_codes"
        " from claim_webhooks(due_events(:key, :batch), worker(), :batch)"
    ),
    "create_webhook": Case("select :key as webhook, :fake as url", "select delete_webhook(:key)"),
    "delete_webhook": Case(f"{_NEW_WEBHOOK}; select :key as webhook", quiet=True),
    "update_webhook": "select :fake || '/' || :n as url",
    "preview_template save_template": "select 'Hello {name}, ' || :n as body",
    "create_reminder": Case("select :key as reminder, '12:00' as at_time", "select stop_reminder(:key)"),
    "stop_reminder": "select reminder from create_reminder(:key, '12:00', 'Hello')",
    "create_broadcast": Case("select :key as broadcast", _STOP_BROADCAST),
    "count_broadcast": Case(reads="users"),
    "start_broadcast": Case(f"{_DRAFT}; select :key as broadcast", _STOP_BROADCAST),
    "pause_broadcast cancel_broadcast": Case(f"{_SCHEDULED}; select :key as broadcast", _STOP_BROADCAST),
    "resume_broadcast": Case(f"{_SCHEDULED}; select broadcast from pause_broadcast(:key)", _STOP_BROADCAST),
}

_RUNNING: _Cases = {
    "configure": "select 1000000 - :n % 2 as lines_per_day",
    "create_api_key": "select :key as name",
    "add_key": f"select :key as name, {_ADMIN}",
    "revoke_api_key": "select :key as name from create_api_key(:key)",
    "remove_key": f"select :key as name, {_ADMIN} from create_api_key(:key)",
    "invite_operator": f"select :key as operator, {_ADMIN}",
    "set_operator_role disable_operator": f"select :key as operator, {_ADMIN} from enrolled(:key, 'reviewer')",
    "enroll_operator": "select '$argon2id$' as password_hash, '\\x00' as totp_encrypted, 1 as totp_step",
    "begin_sign_in": "select :key as operator from enrolled(:key)",
    "finish_sign_in": "select :key as name, '$argon2id$' as password_hash, 2 as totp_step from enrolled(:key)",
    "get_sign_in sign_out list_keys": f"select {_ADMIN}",
    "recall_answer": Case(quiet=True),
    "remember_answer": "select json_build_object('user_ref', :user) as answer, recall_answer('read', :key, '')",
    "reseal": Case(
        f"{_NEW_WEBHOOK}; select '00 webhook ' || :key as sealed, '\\x01' as encrypted", "select delete_webhook(:key)"
    ),
    "run_step": "select 'arrivals' as name from record_arrivals(jsonb_build_array(sample(:user, :key)))",
    "work": "call work(); select",
}

FUNCTIONS = by_name(_LEDGER | _USERS | _EARNING | _PAYING | _MESSAGES | _RUNNING)

VIEWS = by_name(
    {
        "api_keys boxes broadcasts currencies errors event_types installation jobs leaderboards metrics": "select",
        "operator_roles operators payout_providers queues reconciliations referral_policy reminders": "select",
        "sample_kinds settings status steps templates webhooks withdrawal_policies": "select",
        "set_aside_rows": Case("select", quiet=True),
        "sealed_values": Case("select", reads="arrival_reactions"),
        "daily_money daily_movements daily_referrals daily_tasks daily_users": "select current_date as date",
        "task_attempts": "select attempt_id as id from claim_task(newcomer(:key), 'photo', :key, 'A photo')",
        "task_attempts: by user": Case("select :user as user_ref", quiet=True),
        "tasks": "select 'ad' as task",
        "template_versions": "select 'start' as template",
        "transactions: by id": "select id from grant_reward(:user, 'PTS', 1, :key)",
        "transactions: by user": "select 'user-1' as to_user",
        "transactions: by reference": "select 'launch' as reference",
        "referrals": "select :user as referrer",
        "referral_history referral_rewards": "select id as referral_id from activate_referral(referee(:user, :key))",
        "payout_batches": "select 1 as batch",
        "payout_events": "select contradiction(:user, :key) as id",
        "postbacks": "select 'offer' as task",
        "leaderboard_prizes": Case("select 'earners' as board", quiet=True),
        "message_attempts": (
            "select public_id as message_id from outbox_messages"
            " where id = (select max(message_id) from message_attempts)"
        ),
        "broadcast_deliveries": "select 'sent' as broadcast, :user as user_ref",
        "reminder_deliveries": "select 'evening' as reminder, :user as user_ref",
    }
)
"""The row that a case selects is the key. A view with a user_ref and no case is read by that."""

_BATCH = "from generate_series(1, :batch) i, concat(:key, '-', i) key, drawn_user(:turn * 50 + i) who"
_GRANTS = f"select grant_reward(who, 'PTS', 1, key) {_BATCH}; select note_watermark()"

STEPS = by_name(
    {
        "arrivals": f"select record_arrivals(jsonb_agg(sample(who, key)))::text {_BATCH}",
        "pending-postings": f"select count(due_posting(who, key)) {_BATCH}",
        "memberships": f"select count(joined_channel(key)) {_BATCH} where i <= 10",
        "referrals": f"select count(claim_task(referee(who, key, true), 'ad', key)) {_BATCH} where i <= 10",
        "referral-counts": f"select count(referee(who, key)) {_BATCH}",
        "task-attempts": f"select count(overdue_attempt(key)) {_BATCH}",
        "balance-snapshots": f"{_GRANTS}; select :batch as rows",
        "analytics": f"{_GRANTS}; select run_step('balance-snapshots'); select :batch as rows",
        "leaderboards": Case("select make_board_due()", reads="ledger_entries"),
        "reconciliation": Case("select make_reconciliation_due()", reads="ledger_entries"),
        "erasures": "select unswept_erasure(:key)",
        "telegram-updates": Case(
            f"select count(record_telegram_update(telegram_update(who, :n * 50 + i + 1e9::int8), 1)) {_BATCH}"
            " where i <= 25",
            _NO_MESSAGES,
        ),
        "telegram-updates: a departure": "select record_telegram_update(departure(:user, :n), 1)",
        "reminders": Case(f"select count(due_reminder(key)) {_BATCH}", _NO_MESSAGES),
        "broadcasts": Case(f"{_DRAFT}; select send_halfway(:key)", _STOP_BROADCAST),
        "activity-rollup": Case("select", reads="users"),
        "activity-recount": Case("select", reads="task_attempts"),
        "reminder-enrolment": Case("select 1 as rows", "update reminders set enrolled_user_id = null"),
        **{
            f"{name}-cleanup": f"select leave_old_rows('{name}', :key)"
            for name in (
                *("leaderboard", "arrival-reaction", "idempotency", "job-run", "outbox", "telegram-update"),
                *("user-token", "sign-in", "quote", "reminder", "broadcast"),
            )
        },
    }
)
"""A step is run until it is idle before its case is arranged, and a job is made due."""
