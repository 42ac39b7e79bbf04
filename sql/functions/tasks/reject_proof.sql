create or replace function earnest.reject_proof(id uuid, reason text default null)
returns earnest.task_attempts
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_reason text := checked_optional_name('reason', reason);
    v_attempt task_attempts := lock_proof_for_review(id, 'failed');
begin
    perform end_attempt(v_attempt.id, 'failed', v_reason) where v_attempt.state = 'active';
    return earnest.get_attempt(id);
end;
$$;

comment on function earnest.reject_proof is
    'Fails an attempt that waits for a review. The user is told the reason, and may submit again.';
