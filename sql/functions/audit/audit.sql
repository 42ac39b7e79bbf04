create or replace view earnest.audit_log as
select a.id, a.created_at, a.actor, a.action, a.subject, u.user_ref, a.before, a.after, a.login
from earnest_private.audit_log a
left join earnest_private.users u on u.id = a.user_id;

comment on view earnest.audit_log is
    'Who changed which setting or decided which case, with the values that differ. The actor is a database role, then '
    '"/" and an API key or ":" and an operator. The login is who connected, whichever role they then set.';

create or replace function earnest_private.audit(
    p_action text,
    p_subject text,
    p_user_id bigint,
    p_before jsonb,
    p_after jsonb
)
returns void
language plpgsql
as $$
begin
    insert into audit_log (created_at, actor, login, action, subject, user_id, before, after)
    values (clock(), actor(), session_user, p_action, p_subject, p_user_id, p_before, p_after);
end;
$$;

-- Somebody has moved a case from one status to another.
create or replace function earnest_private.audit_case(
    p_kind text,
    p_id uuid,
    p_user_id bigint,
    p_from text,
    p_to text
)
returns void
language sql
as $$
    select audit(
        p_kind || '.' || p_to, p_id::text, p_user_id,
        case when p_from is not null then jsonb_build_object('status', p_from) end, jsonb_build_object('status', p_to)
    );
$$;

create or replace trigger append_only
before update or delete or truncate on earnest_private.audit_log
for each statement execute function earnest_private.refuse_rewrite();
