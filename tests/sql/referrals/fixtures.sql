-- Each of these users, who are created, refers the next. Returns the last referral.
create function tests.refer_in_turn(variadic user_refs text[])
returns uuid
language plpgsql
as $$
declare
    v_id uuid;
begin
    perform earnest.upsert_user(u) from unnest(user_refs) u;
    for n in 2..cardinality(user_refs) loop
        v_id := (earnest.attach_referral(user_refs[n], earnest.referral_code(user_refs[n - 1]))).id;
    end loop;
    return v_id;
end;
$$;

-- The status of the referral by which the user came, with its reason if it has one.
create function tests.referral_state(user_ref text)
returns text
language sql
as $$
    select concat_ws(': ', r.status, r.reason) from earnest.get_referral(user_ref) r;
$$;
