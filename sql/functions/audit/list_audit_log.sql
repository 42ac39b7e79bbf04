create or replace function earnest.list_audit_log(
    subject text default null,
    user_ref text default null,
    actor text default null,
    cursor bigint default null,
    page_size integer default 100
)
returns setof earnest.audit_log
language plpgsql stable security definer set search_path = earnest_private, pg_temp
set plan_cache_mode = force_custom_plan
as $$
declare
    v_user_id bigint := case when user_ref is not null then (find_user(user_ref)).id end;
    v_limit bigint := checked_page_size(page_size);
begin
    return query
    select d.*
    from (
        select a.id from audit_log a
        where (list_audit_log.subject is null or a.subject = list_audit_log.subject)
            and (v_user_id is null or a.user_id = v_user_id)
            and (list_audit_log.actor is null or a.actor = list_audit_log.actor)
            and (cursor is null or a.id < cursor)
        order by a.id desc
        limit v_limit
    ) a
    join earnest.audit_log d on d.id = a.id
    order by a.id desc;
end;
$$;

comment on function earnest.list_audit_log is
    'A page of the audit log, newest first. The subject is a setting''s name or a case''s id. The cursor is the last '
    'id of the page before.';
