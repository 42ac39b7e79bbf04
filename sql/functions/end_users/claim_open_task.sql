create or replace function earnest.claim_open_task(
    user_ref text,
    task text,
    idempotency_key text,
    proof text default null
)
returns earnest.claim
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_claim earnest.claim := earnest.claim_task(user_ref, ask_as_user(task), idempotency_key, proof);
begin
    perform end_asking();
    return v_claim;
end;
$$;

comment on function earnest.claim_open_task is
    'claim_task for a user''s own request: not for a task that the back end verifies.';
