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
