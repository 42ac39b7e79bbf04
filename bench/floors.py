"""The least that could write a posting's rows: one prepared statement, with no function, no key and no rule.

It reads a balance in the statement that waits for its user, so under a race it writes a wrong one. Give it a
database of its own.
"""


def _wallets(users: str) -> str:
    return f"""
        locked as (
            update earnest_private.users set locked_by = pg_current_xact_id(), locked_at = now()
            where user_ref = any (array[{users}]) returning id
        ), wallets as (
            select w.* from locked u
            cross join lateral (select * from earnest_private.user_wallets where user_id = u.id limit 1) w
        )"""


def _posting(users: str, sides: str, reason: str = "null") -> str:
    return f"""with {_wallets(users)}, sides (from_id, from_balance, to_id, to_balance) as ({sides}), posted as (
            insert into earnest_private.ledger_transactions (
                public_id, kind, state, currency_id, from_account_id, to_account_id, amount, began_pending, clawback,
                created_at, posted_at, actor, reason
            )
            select
                md5(:key)::uuid, 'grant', 'posted', 1, from_id, to_id, 1.25, false, false, now(), now(), 'bench',
                {reason}
            from sides returning id
        ), entries as (
            insert into earnest_private.ledger_entries (transaction_id, created_at, account_id, amount, balance_after)
            select id, now(), from_id, -1.25, from_balance - 1.25 from sides, posted
            union all
            select id, now(), to_id, 1.25, to_balance + 1.25 from sides, posted
        )"""


def _grant(user: str, reason: str = "null") -> str:
    return _posting(user, "select -101, null::numeric, account_id, balance from wallets", reason)


GRANT = f"""{_grant("'user-' || :b")} select id from posted"""

TRANSFER = (
    _posting(
        "'user-' || :a, 'user-' || :b",
        "select account_id, balance, lead(account_id) over (), lead(balance) over () from wallets limit 1",
    )
    + " select id from posted"
)

# It reads the task and the user's last completion, since the rows cannot be written without them.
CLAIM = f"""{_grant("'user-' || :b", reason="'task'")}, attempt as (
        insert into earnest_private.task_attempts (user_id, task_id, state, started_at)
        select id, (select id from earnest_private.tasks where name = 'task'), 'completed', now() from locked
        returning id, user_id, task_id
    )
    insert into earnest_private.task_completions (
        attempt_id, user_id, completed_at, window_ends_at, task_id, period, turn, tally, claim_key_digest
    )
    select id, user_id, now(), now(), task_id, '2030-01-01', id, 1 + coalesce((
        select c.tally from earnest_private.task_completions c where (c.task_id, c.user_id) = (a.task_id, a.user_id)
        order by c.period desc, c.turn desc limit 1
    ), 0), md5(:key)::uuid
    from attempt a"""
