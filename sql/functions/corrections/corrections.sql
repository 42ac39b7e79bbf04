create or replace view earnest.corrections as
select
    c.public_id as id,
    (select u.user_ref from earnest_private.users u where u.id = c.user_id) as user_ref,
    c.status::text, c.version, c.currency, c.amount, c.clawback, c.reason, c.requested_by, c.requested_at,
    c.reviewed_by, c.reviewed_at, c.review_note, c.transaction_public_id as transaction_id
from earnest_private.wallet_corrections c;

comment on view earnest.corrections is
    'Every correction of a balance: "pending", "approved" or "rejected". An amount below zero takes money away.';

create or replace function earnest.get_correction(id uuid)
returns earnest.corrections
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_correction earnest.corrections := (select c from earnest.corrections c where c.id = get_correction.id);
begin
    if v_correction.id is null then
        perform refuse_unknown('unknown_correction', 'id', id::text);
    end if;
    return v_correction;
end;
$$;

comment on function earnest.get_correction is 'One correction.';

create or replace function earnest.list_corrections(
    status text default 'pending',
    cursor uuid default null,
    page_size integer default 100
)
returns setof earnest.corrections
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_status correction_status := checked_choice(
        'status', coalesce(status, 'pending'), variadic enum_range(null::correction_status)::text[]
    )::correction_status;
    v_after wallet_corrections := (select c from wallet_corrections c where c.public_id = cursor);
    v_limit bigint := checked_page_size(page_size);
begin
    if cursor is not null and v_after.id is null then
        perform fail('invalid_cursor', cursor::text);
    end if;
    return query
    select d.*
    from (
        select c.public_id from wallet_corrections c
        where c.status = v_status
            and (c.requested_at, c.id) > (coalesce(v_after.requested_at, '-infinity'), coalesce(v_after.id, 0))
        order by c.requested_at, c.id
        limit v_limit
    ) c, earnest.get_correction(c.public_id) d;
end;
$$;

comment on function earnest.list_corrections is
    'A page of the corrections in one status, oldest first. The cursor is the last id of the page before.';

create or replace function earnest_private.announce_correction(p_type text, p_id uuid, p_user_id bigint)
returns void
language sql
as $$
    select emit_event(p_type, c.id::text, p_user_id, jsonb_build_object(
        'id', c.id, 'user_ref', c.user_ref, 'status', c.status, 'currency', c.currency, 'amount', c.amount::text,
        'reason', c.reason, 'requested_by', c.requested_by, 'reviewed_by', c.reviewed_by,
        'transaction_id', c.transaction_id
    ))
    from earnest.get_correction(p_id) c;
$$;
