-- A user's balance is the running sum on their last entry, so reading it costs the same at any length of history.
create or replace view earnest_private.user_wallets as
select
    a.id as account_id, a.user_id, a.currency_id, a.currency, a.decimals,
    coalesce(e.balance_after, 0) as balance, e.created_at as last_entry_at
from earnest_private.wallet_accounts a
left join lateral (
    select e.balance_after, e.created_at
    from earnest_private.ledger_entries e
    where e.account_id = a.id
    order by e.created_at desc, e.id desc
    limit 1
) e on true;

-- No row until the user's first posting in the currency.
create or replace function earnest_private.wallet_of(
    p_user_id bigint,
    p_user_ref text,
    p_suspended boolean,
    p_currency text
)
returns setof earnest_private.wallet
language sql stable
as $$
    select w.account_id, w.currency_id, w.currency collate "default", w.decimals, p_user_id, p_user_ref, p_suspended,
        w.balance, w.last_entry_at
    from user_wallets w
    where w.user_id = p_user_id and w.currency = p_currency;
$$;

-- The caller holds the user's lock, so the balance stays true until it posts.
create or replace function earnest_private.open_wallet(p_user earnest_private.users, p_currency text)
returns earnest_private.wallet
language plpgsql
as $$
declare
    v_wallet wallet;
begin
    select * into v_wallet from wallet_of(p_user.id, p_user.user_ref, p_user.suspended_at is not null, p_currency);
    if not found then
        insert into wallet_accounts (kind, user_id, currency_id, currency, decimals)
        select 'user', p_user.id, c.id, c.code, c.decimals from find_currency(p_currency) c;
        return open_wallet(p_user, p_currency);
    end if;
    return v_wallet;
end;
$$;

-- Computed, so that a posting neither reads nor locks the account that all postings share.
create or replace function earnest_private.system_account_id(
    p_currency_id smallint,
    p_kind earnest_private.account_kind
)
returns integer
language sql immutable
as $$
    select -100 * p_currency_id - case p_kind
        when 'funding' then 1 when 'redemption' then 2 when 'opening' then 3
        when 'withdrawing' then 4 when 'paid_out' then 5 when 'fees' then 6
    end;
$$;

create or replace function earnest_private.open_system_accounts(
    p_currency earnest_private.currencies,
    p_kinds earnest_private.account_kind[]
)
returns void
language sql
as $$
    insert into wallet_accounts (id, kind, currency_id, currency, decimals)
    select system_account_id(p_currency.id, k), k, p_currency.id, p_currency.code, p_currency.decimals
    from unnest(p_kinds) k
    on conflict do nothing;
$$;

-- The other side of a posting to a user's wallet.
create or replace function earnest_private.system_wallet(
    p_facing earnest_private.wallet,
    p_kind earnest_private.account_kind
)
returns earnest_private.wallet
language sql immutable
as $$
    select row(
        system_account_id(p_facing.currency_id, p_kind), p_facing.currency_id, p_facing.currency, p_facing.decimals,
        null, null, false, null, null
    )::wallet;
$$;

-- A side of a transaction that exists. The caller holds the lock of the account's user, if it has one.
create or replace function earnest_private.reopen_wallet(p_account_id integer)
returns earnest_private.wallet
language plpgsql
as $$
declare
    v_account wallet_accounts := (select a from wallet_accounts a where a.id = p_account_id);
begin
    if v_account.user_id is null then
        return row(
            v_account.id, v_account.currency_id, v_account.currency, v_account.decimals, null, null, false, null, null
        )::wallet;
    end if;
    return open_wallet((select u from users u where u.id = v_account.user_id), v_account.currency);
end;
$$;

create or replace function earnest_private.is_erased(p_wallet earnest_private.wallet)
returns boolean
language sql immutable
as $$
    select p_wallet.user_id is not null and p_wallet.user_ref is null;
$$;

-- Whether the account is this wallet's, or was its user's before they were erased.
create or replace function earnest_private.is_or_was(p_wallet earnest_private.wallet, p_account_id integer)
returns boolean
language sql stable
as $$
    select p_wallet.account_id = p_account_id or exists (
        select from wallet_accounts a, users u
        where a.id = p_account_id and a.currency_id = p_wallet.currency_id
            and u.id = p_wallet.user_id and a.user_id = any (u.former_ids)
    );
$$;
