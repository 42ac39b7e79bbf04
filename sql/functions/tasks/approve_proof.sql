create or replace function earnest.approve_proof(id uuid)
returns earnest.task_attempts
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_attempt task_attempts := lock_proof_for_review(id, 'completed');
    v_task tasks := (select t from tasks t where t.id = v_attempt.task_id);
    v_user users := (select u from users u where u.id = v_attempt.user_id);
begin
    if v_attempt.state = 'active' and (complete_task(
        v_task, v_user, open_standing(v_task, v_user, v_attempt.local_date, clock()), v_attempt,
        v_attempt.claim_key_digest
    )).id is null then
        perform refuse_shortage(v_task);
    end if;
    return earnest.get_attempt(id);
end;
$$;

comment on function earnest.approve_proof is
    'Pays an attempt that waits for a review, for the day on which it was submitted. Repeating the call changes '
    'nothing.';

-- Locks the attempt's user and notes who reviews. An attempt that has ended as this review would end it passes too.
create or replace function earnest_private.lock_proof_for_review(
    p_public_id uuid,
    p_verdict earnest_private.attempt_state
)
returns earnest_private.task_attempts
language plpgsql
as $$
declare
    v_attempt task_attempts;
begin
    perform lock_holders((find_attempt(p_public_id)).user_id);
    update task_attempts a set reviewer = actor()
    where a.public_id = p_public_id and a.state = 'active' and a.expires_at is null;
    perform audit_case(
        'proof', p_public_id, (find_attempt(p_public_id)).user_id, 'verifying',
        case p_verdict when 'completed' then 'approved' else 'rejected' end
    ) where found;

    v_attempt := find_attempt(p_public_id);
    if v_attempt.reviewer is null or v_attempt.state not in ('active', p_verdict) then
        perform fail('not_in_review', 'attempt', p_public_id::text, (earnest.get_attempt(p_public_id)).state);
    end if;
    return v_attempt;
end;
$$;
