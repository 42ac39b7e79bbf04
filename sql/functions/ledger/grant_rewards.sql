create or replace function earnest.grant_rewards(grants jsonb)
returns setof earnest.posting
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    c_plain constant text[] := array['user', 'currency', 'amount', 'idempotency_key', 'reason', 'reference'];
    v_grant jsonb;
    v_wallet wallet;
    v_wallets wallet[];
    v_item integer := 0;
    v_hint text;
begin
    perform require_batch('grants', grants);
    -- A copy in memory: a value that came from a table would be fetched and unpacked again for every item.
    grants := grants || '[]';
    v_wallets := lock_first_wallets(grants);

    begin
        foreach v_wallet in array v_wallets loop
            v_grant := grants -> v_item;
            v_item := v_item + 1;
            if v_wallet.account_id is not null and v_grant - c_plain = '{}' then
                return next post(
                    'grant', 'caller', text_field(v_grant, 'idempotency_key'),
                    system_wallet(v_wallet, 'funding'), v_wallet,
                    number_field(v_grant, 'amount'), text_field(v_grant, 'reason'), text_field(v_grant, 'reference')
                );
            else
                v_grant := checked_item(v_grant, c_plain || '{pending, memo, metadata, post_at, void_at}'::text[]);
                -- One whom a rival has created since would be locked out of order.
                perform refuse_unknown('unknown_user', 'user', text_field(v_grant, 'user')) where not exists (
                    select from users u
                    where u.user_ref = v_grant ->> 'user'
                        and u.locked_at = now() and u.locked_by = pg_current_xact_id()
                );
                return next earnest.grant_reward(
                    text_field(v_grant, 'user'), text_field(v_grant, 'currency'), number_field(v_grant, 'amount'),
                    text_field(v_grant, 'idempotency_key'), boolean_field(v_grant, 'pending'),
                    text_field(v_grant, 'reason'), text_field(v_grant, 'reference'), text_field(v_grant, 'memo'),
                    nullif(v_grant -> 'metadata', 'null'),
                    parse_instant('post_at', v_grant ->> 'post_at'), parse_instant('void_at', v_grant ->> 'void_at')
                );
            end if;
        end loop;
    exception when sqlstate 'EA000' then
        get stacked diagnostics v_hint = pg_exception_hint;
        perform fail_item(v_item, sqlstate, sqlerrm, v_hint);
    end;
end;
$$;

comment on function earnest.grant_rewards is
    'Makes up to 10,000 grants, all or none, and returns them in the order given. Each is an object with the '
    'arguments of grant_reward, "user" standing for user_ref.';

-- Locks all the users, then reads their wallets together, which is most of what a batch saves. There is an element for
-- each item, but it is null unless the item is its user's first: a later one must see what the earlier ones paid.
create or replace function earnest_private.lock_first_wallets(p_grants jsonb)
returns earnest_private.wallet[]
language plpgsql
as $$
declare
    v_user_refs text[];
    v_first_items jsonb;
    v_users locked_user[];
    v_wallets wallet[] := array_fill(null::wallet, array[jsonb_array_length(p_grants)]);
    v_first record;
begin
    select array_agg(f.user_ref), jsonb_object_agg(f.user_ref, f.item) into v_user_refs, v_first_items
    from (
        select left(g.value ->> 'user', 256) collate "C" as user_ref, min(g.item) as item
        from jsonb_array_elements(p_grants) with ordinality g (value, item)
        group by 1
    ) f
    where f.user_ref is not null;

    v_users := lock_users(v_user_refs);
    for v_first in
        select f.item, w.wallet
        from (select (v_first_items -> u.user_ref)::integer as item, u.* from unnest(v_users) u offset 0) f
        cross join lateral (
            select w as wallet from wallet_of(f.id, f.user_ref, f.suspended, p_grants -> (f.item - 1) ->> 'currency') w
            offset 0
        ) w
    loop
        v_wallets[v_first.item] := v_first.wallet;
    end loop;
    return v_wallets;
end;
$$;
