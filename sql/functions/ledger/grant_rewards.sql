create or replace function earnest.grant_rewards(grants jsonb)
returns setof earnest.posting
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    c_fields constant text[] := array[
        'user', 'currency', 'amount', 'idempotency_key', 'pending', 'reason', 'reference', 'memo', 'metadata',
        'post_at', 'void_at'
    ];
    v_grant jsonb;
    v_item bigint;
    v_postings earnest.posting[];
    v_hint text;
begin
    perform require_batch('grants', grants);

    begin
        -- In lock order, and each user's grants in the order given.
        for v_grant, v_item in
            select g.value, g.item from jsonb_array_elements(grants) with ordinality g (value, item)
            order by left(g.value ->> 'user', 256) collate "C", g.item
        loop
            v_grant := checked_item(v_grant, c_fields);
            v_postings[v_item] := earnest.grant_reward(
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
    return query select * from unnest(v_postings);
end;
$$;

comment on function earnest.grant_rewards is
    'Makes up to 10,000 grants, all or none, and returns them in the order given. Each is an object with the '
    'arguments of grant_reward, "user" standing for user_ref.';
