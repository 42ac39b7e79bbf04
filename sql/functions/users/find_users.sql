create or replace function earnest.find_users(query text)
returns setof earnest.users
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_text text := btrim(checked_name('query', query));
    v_lower text := lower(v_text);
    v_id uuid := as_uuid(v_text);
begin
    return query
    select d.*
    from (
        (select u.id from users u where u.user_ref >= v_text and u.user_ref < v_text || chr(1114111)
            order by u.user_ref limit 25)
        union
        (select p.user_id from profiles p
            where p.display_name is not null and lower(p.display_name) collate "C" >= v_lower
                and lower(p.display_name) collate "C" < v_lower || chr(1114111)
            order by lower(p.display_name) collate "C" limit 25)
        union
        select u.id from users u where u.user_ref = query
        union
        select u.id from users u where u.telegram_id = case when v_text ~ '^[0-9]{1,18}$' then v_text::bigint end
        union
        select c.user_id from referral_codes c where c.code = any (array[v_text, upper(v_text collate "C")])
        union
        select w.user_id from withdrawal_requests w where w.public_id = v_id
        union
        select a.user_id from ledger_transactions t
        join wallet_accounts a on a.id = any (array[t.from_account_id, t.to_account_id])
        where t.public_id = v_id
    ) found
    join users u on u.id = found.id
    cross join describe_user(u.user_ref) d
    where u.user_ref is not null
    order by u.user_ref not in (query, v_text), u.user_ref;
end;
$$;

comment on function earnest.find_users is
    'Up to 25 users whose name starts with the query and 25 whose display name does, and whoever has that Telegram id, '
    'referral code, withdrawal or transaction.';
