create or replace function earnest.grant_rewards(grants jsonb)
returns setof earnest.posting
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    c_fields constant text[] := array[
        'user', 'currency', 'amount', 'idempotency_key', 'reason', 'reference',
        'pending', 'memo', 'metadata', 'post_at', 'void_at'
    ];
    v_postings earnest.posting[];
    v_grant jsonb;
    v_item integer := 0;
    v_hint text;
begin
    perform require_batch('grants', grants);
    perform lock_users(array(select distinct left(g ->> 'user', 256) collate "C" from jsonb_array_elements(grants) g));

    v_postings := post_plain_grants(grants);
    if v_postings is not null then
        return query select * from unnest(v_postings);
        return;
    end if;

    begin
        for v_grant in select jsonb_array_elements(grants) loop
            v_item := v_item + 1;
            v_grant := checked_item(v_grant, c_fields);
            -- One whom a rival has created since would be locked out of order.
            perform refuse_unknown('unknown_user', 'user', text_field(v_grant, 'user'))
            where not exists (select from users u where u.user_ref = v_grant ->> 'user' and is_held(u));
            return next earnest.grant_reward(
                text_field(v_grant, 'user'), text_field(v_grant, 'currency'), number_field(v_grant, 'amount'),
                text_field(v_grant, 'idempotency_key'), boolean_field(v_grant, 'pending'),
                text_field(v_grant, 'reason'), text_field(v_grant, 'reference'), text_field(v_grant, 'memo'),
                nullif(v_grant -> 'metadata', 'null'),
                parse_instant('post_at', v_grant ->> 'post_at'), parse_instant('void_at', v_grant ->> 'void_at')
            );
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
