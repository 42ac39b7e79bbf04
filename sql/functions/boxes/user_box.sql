create or replace function earnest.user_box(
    user_ref text,
    out box text,
    out currency text,
    out cooldown interval,
    out can_open boolean,
    out opens_at timestamptz
)
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_user users := find_user(user_ref);
    v_box mystery_boxes := (select b from mystery_boxes b where b.active_slot);
    v_opens_at timestamptz := (last_opening(v_box.id, v_user)).claimed_at + v_box.cooldown;
begin
    box := v_box.name;
    currency := v_box.currency;
    cooldown := v_box.cooldown;
    opens_at := case when v_opens_at > clock() then v_opens_at end;
    can_open := v_box.id is not null and opens_at is null and v_user.suspended_at is null
        and exists (select from earnest.box_odds(v_box.name) o where o.chance > 0);
end;
$$;

comment on function earnest.user_box is
    'The active box, and whether the user can open it now or else when. box is null if none is active.';
