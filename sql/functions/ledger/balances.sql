create or replace function earnest.balances(user_ref text)
returns setof earnest.wallet_user_balances
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := find_user(user_ref);
begin
    return query
    select
        v_user.user_ref, c.code, coalesce(b.balance, z.zero), coalesce(b.spendable, z.zero),
        coalesce(b.pending_spends, z.zero), coalesce(b.pending_grants, z.zero)
    from currencies c
    cross join round(0, c.decimals) z (zero)
    left join earnest.wallet_user_balances b on b.currency = c.code and b.user_ref = v_user.user_ref
    order by c.code;
end;
$$;

comment on function earnest.balances is 'What a user holds, can spend and has pending, in every currency.';
