create or replace function earnest.approve_correction(id uuid, version integer, note text default null)
returns earnest.corrections
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_correction wallet_corrections := lock_correction_for_review(id, version);
    v_user users := (select u from users u where u.id = v_correction.user_id);
    v_wallet wallet := open_wallet(v_user, v_correction.currency);
    v_funding wallet := system_wallet(v_wallet, 'funding');
begin
    if v_correction.requested_by = acting_person() then
        perform fail('own_correction', v_correction.requested_by);
    elsif v_user.erased_at is not null then
        perform fail('not_in_review', 'correction', id::text, 'for a user who was erased');
    end if;

    -- A balance is often corrected while its user is suspended.
    v_wallet.suspended := false;
    return close_correction(v_correction, 'approved', note, (post(
        'correction', 'correction', id::text,
        case when v_correction.amount > 0 then v_funding else v_wallet end,
        case when v_correction.amount > 0 then v_wallet else v_funding end,
        abs(v_correction.amount), p_reference => id::text, p_clawback => v_correction.clawback
    )).id);
end;
$$;

comment on function earnest.approve_correction is
    'Posts a correction that someone else has asked for. The version is the one that the reviewer saw.';

create or replace function earnest.reject_correction(id uuid, version integer, note text default null)
returns earnest.corrections
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    return close_correction(lock_correction_for_review(id, version), 'rejected', note, null);
end;
$$;

comment on function earnest.reject_correction is 'Closes a correction without posting it. Whoever asked for it may.';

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
