-- Creates the users, each with 1,000 PTS.
create function tests.fund_users(variadic user_refs text[])
returns void
language plpgsql
as $$
begin
    perform earnest.upsert_user(u) from unnest(user_refs) u;
    perform earnest.grant_reward(u, 'PTS', 1000, gen_random_uuid()::text) from unnest(user_refs) u;
end;
$$;

-- Quotes and requests. Returns the withdrawal's id.
create function tests.ask_to_withdraw(user_ref text, amount numeric, currency text default 'PTS')
returns uuid
language sql
as $$
    select (earnest.request_withdrawal(
        user_ref, (earnest.quote_withdrawal(user_ref, currency, amount)).id, gen_random_uuid()::text
    )).id;
$$;

create function tests.new_withdrawal(user_ref text, amount numeric, currency text default 'PTS')
returns earnest.withdrawals
language plpgsql
as $$
declare
    v_id uuid := tests.ask_to_withdraw(user_ref, amount, currency);
begin
    return earnest.get_withdrawal(v_id);
end;
$$;

-- Approves a manual withdrawal, and puts it in a batch.
create function tests.send_by_hand(id uuid)
returns uuid
language sql
as $$
    select earnest.create_payout_batch((earnest.approve_withdrawal(id, 1)).currency);
    select id;
$$;

-- In place of what earnest.destinations.seal() makes.
create function tests.mock_sealed(destination text)
returns jsonb
language sql
as $$
    select jsonb_build_object(
        'id', gen_random_uuid(), 'masked', '…' || right(destination, 4),
        'hash', encode(sha256(convert_to(destination, 'UTF8')), 'hex'), 'encrypted', md5(gen_random_uuid()::text)
    );
$$;

create function tests.tables_matching(pattern text)
returns setof text
language plpgsql
as $$
declare
    v_table regclass;
begin
    for v_table in select oid from pg_class where relnamespace = 'earnest_private'::regnamespace and relkind = 'r' loop
        return query execute format('select %L::text from %1$s t where t::text ~ $1 limit 1', v_table) using pattern;
    end loop;
end;
$$;
