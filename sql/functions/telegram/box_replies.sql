create or replace function earnest_private.box_reply(p_user earnest_private.users, p_profile earnest_private.profiles)
returns jsonb
language plpgsql stable
as $$
declare
    v_offer record;
begin
    select * into v_offer from earnest.user_box(p_user.user_ref);
    if v_offer.opens_at is not null then
        return jsonb_build_object('text', render('box_waiting', p_profile, jsonb_build_object(
            'time', to_char(v_offer.opens_at at time zone coalesce(p_user.timezone, 'UTC'), 'YYYY-MM-DD HH24:MI'),
            'timezone', coalesce(p_user.timezone, 'UTC')
        )));
    elsif not v_offer.can_open then
        return list_reply('box', p_profile, '{}');
    end if;
    return keyboard(action_row(render('box_button', p_profile), 'box', (find_box(v_offer.box)).id))
        || list_reply('box', p_profile, array(
            select render(case when o.amount = 0 then 'box_line_nothing' else 'box_line' end, p_profile,
                to_jsonb(o) || jsonb_build_object('percent', trim_scale(
                    round(o.chance * 100, greatest(1, 1 - floor(log(o.chance * 100))::integer))
                )))
            from earnest.box_odds(v_offer.box) o where o.chance > 0
        ));
end;
$$;

create or replace function earnest_private.opening_reply(
    p_user earnest_private.users,
    p_profile earnest_private.profiles,
    p_box_id integer,
    p_key text
)
returns jsonb
language sql
as $$
    select jsonb_build_object('text', render(
        case when o.amount = 0 then 'box_lost' when o.pending_until is null then 'box_won' else 'box_won_pending' end,
        p_profile, to_jsonb(o)
    ))
    from earnest.open_box(p_user.user_ref, (select b.name from mystery_boxes b where b.id = p_box_id), p_key) o;
$$;
