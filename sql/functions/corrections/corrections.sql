create or replace view earnest.corrections as
select
    c.public_id as id,
    u.user_ref,
    c.status::text, c.version, c.currency, c.amount, c.clawback, c.reason, c.requested_by, c.requested_at,
    c.reviewed_by, c.reviewed_at, c.review_note, c.transaction_public_id as transaction_id
from earnest_private.wallet_corrections c
left join earnest_private.users u on u.id = c.user_id;

comment on view earnest.corrections is
    'Every correction of a balance: "pending", "approved" or "rejected". An amount below zero takes money away.';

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

create or replace function earnest_private.lock_correction_for_review(p_public_id uuid, p_version integer)
returns earnest_private.wallet_corrections
language plpgsql
as $$
declare
    v_correction wallet_corrections;
begin
    perform acting_person(), earnest.get_correction(p_public_id);
    perform lock_holders(c.user_id) from wallet_corrections c where c.public_id = p_public_id;
    select * into v_correction from wallet_corrections c where c.public_id = p_public_id for update;
    perform require_version('correction', p_public_id, v_correction.status::text, v_correction.version, p_version);
    if v_correction.status <> 'pending' then
        perform fail('not_in_review', 'correction', p_public_id::text, v_correction.status::text);
    end if;
    return v_correction;
end;
$$;

create or replace function earnest_private.close_correction(
    p_correction earnest_private.wallet_corrections,
    p_status earnest_private.correction_status,
    p_note text,
    p_transaction_public_id uuid
)
returns earnest.corrections
language plpgsql
as $$
begin
    update wallet_corrections c
    set status = p_status, version = c.version + 1, reviewed_by = acting_person(), reviewed_at = clock(),
        review_note = checked_prose('note', p_note, 1000), transaction_public_id = p_transaction_public_id
    where c.id = p_correction.id;
    perform audit_case('correction', p_correction.public_id, p_correction.user_id, 'pending', p_status::text);
    perform announce_correction(
        case p_status when 'approved' then 'correction.approved' else 'correction.rejected' end,
        p_correction.public_id, p_correction.user_id
    );
    return earnest.get_correction(p_correction.public_id);
end;
$$;
