create or replace function earnest.remember_answer(scope text, idempotency_key text, answer json)
returns json
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_key uuid := digest('request', idempotency_key);
    -- An answer with a user's id or code is erased with them. A referral names two, so its referrer is left out.
    v_user_ref text := coalesce(
        answer ->> 'user_ref', answer ->> 'from_user', answer ->> 'to_user', answer ->> 'referee'
    );
    v_kept json := case when answer ->> 'referrer' is null then answer else (answer::jsonb - 'referrer')::json end;
begin
    update idempotency_records r
    set response = v_kept, user_id = coalesce(
        (select u.id from users u where u.user_ref = v_user_ref),
        (select c.user_id from referral_codes c where c.code = answer ->> 'referral_code')
    )
    where (r.scope, r.actor, r.key_digest) = (remember_answer.scope, actor(), v_key) and r.response is null;
    return answer;
end;
$$;

comment on function earnest.remember_answer is
    'For the API: keeps the answer for the key that recall_answer found new, for 30 days, and returns it.';
