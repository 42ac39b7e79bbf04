create or replace function earnest.recall_answer(scope text, idempotency_key text, request text)
returns json
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_scope text := checked_name('scope', scope);
    v_key uuid := digest('request', checked_name('idempotency_key', idempotency_key));
    v_request uuid := digest('request', coalesce(request, ''));
    v_first idempotency_records;
begin
    -- The row is the claim on the key: a rival waits here until this request has committed or failed.
    insert into idempotency_records (scope, actor, key_digest, request_digest, created_at)
    values (v_scope, actor(), v_key, v_request, clock())
    on conflict on constraint uq_idempotency_scope_actor_key do nothing;
    if found then
        return null;
    end if;

    select * into v_first from idempotency_records r where (r.scope, r.actor, r.key_digest) = (v_scope, actor(), v_key);
    if v_first.request_digest <> v_request then
        perform fail('idempotency_mismatch', idempotency_key);
    end if;
    return (v_first.response::jsonb || '{"replayed": true}')::json;
end;
$$;

comment on function earnest.recall_answer is
    'For the API, around a write that takes no key of its own: the answer that this key first got, or null if it is '
    'new.';

create or replace function earnest_private.clean_up_idempotency_records()
returns integer
language sql
as $$
    select delete_old('idempotency_records', 'created_at < $1', '720 hours');
$$;
