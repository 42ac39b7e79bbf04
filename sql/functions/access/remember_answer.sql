create or replace function earnest.remember_answer(
    scope text,
    idempotency_key text,
    answer json,
    user_ref text default null
)
returns json
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_key uuid := digest('request', idempotency_key);
    v_named text[] := users_named_by(answer);
    v_user_refs text[] := case when v_named = '{}' then array[user_ref] else v_named end;
    -- The lock keeps an erasure from passing by before the answer is there to delete.
    v_ids bigint[] := array(
        select u.id from users u where u.user_ref = any (v_user_refs) order by u.user_ref for key share
    );
begin
    if cardinality(v_ids) < cardinality(v_named) then
        -- One of them has been erased since the answer was made.
        delete from idempotency_records r
        where (r.scope, r.actor, r.key_digest) = (remember_answer.scope, actor(), v_key) and r.response is null;
    else
        update idempotency_records r set response = answer, user_id = v_ids[1], other_user_id = v_ids[2]
        where (r.scope, r.actor, r.key_digest) = (remember_answer.scope, actor(), v_key) and r.response is null;
    end if;
    return answer;
end;
$$;

comment on function earnest.remember_answer is
    'For the API: keeps the answer for the key that recall_answer found new, for 30 days, and returns it. It is erased '
    'with either of the users whom it names or, if it names none, with user_ref.';

-- A result names a user only in these columns, and in two at most.
create or replace function earnest_private.users_named_by(p_answer json)
returns text[]
language sql immutable
as $$
    select array(
        select distinct p_answer ->> c from unnest('{user_ref, from_user, to_user, referrer, referee}'::text[]) c
        where p_answer ->> c is not null
    );
$$;
