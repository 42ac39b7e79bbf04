create or replace view earnest.wallet_user_balances as
select
    u.user_ref,
    w.currency,
    round(w.balance, w.decimals) as balance,
    round(greatest(w.balance - p.spends, 0), w.decimals) as spendable,
    round(p.spends, w.decimals) as pending_spends,
    round(p.grants, w.decimals) as pending_grants
from earnest_private.user_wallets w
join earnest_private.users u on u.id = w.user_id
cross join lateral (
    select coalesce(sum(-least(p.change, 0)), 0) as spends, coalesce(sum(greatest(p.change, 0)), 0) as grants
    from earnest_private.pending_postings p
    where p.account_id = w.account_id
) p
where u.user_ref is not null;

comment on view earnest.wallet_user_balances is
    'What each user holds in each currency they have used. Pending transactions are shown apart from the balance.';

create or replace view earnest.wallet_account_balances as
select
    'user' as account,
    u.user_ref,
    w.currency,
    round(w.balance, w.decimals) as balance
from earnest_private.user_wallets w
join earnest_private.users u on u.id = w.user_id
union all
select
    a.kind::text as account,
    null::text as user_ref,
    a.currency,
    round(coalesce(s.balance, 0) + (
        select coalesce(sum(e.amount), 0)
        from earnest_private.ledger_entries e
        where e.account_id = a.id and e.balance_after is null and e.id > coalesce(s.last_entry_id, 0)
    ), a.decimals) as balance
-- The offset keeps a filter by currency from reading every user's account.
from (select * from earnest_private.wallet_accounts a where a.id < 0 offset 0) a
left join earnest_private.wallet_balance_snapshots s on s.account_id = a.id;

comment on view earnest.wallet_account_balances is
    'Every account: users'' (with no user_ref once erased) and each currency''s system accounts. '
    'The balances of a currency add up to zero.';
