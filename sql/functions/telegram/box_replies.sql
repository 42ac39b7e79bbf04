create or replace function earnest_private.box_reply(p_user earnest_private.users, p_profile earnest_private.profiles)
returns jsonb
language plpgsql stable
as $$
declare
    v_zone text := coalesce(p_user.timezone, 'UTC');
    v_offer record;
begin
    select * into v_offer from earnest.user_box(p_user.user_ref);
    if v_offer.opens_at is not null then
        -- Rounded up, so that whoever comes at that minute finds it open.
        return jsonb_build_object('text', render('box_waiting', p_profile, jsonb_build_object(
            'time', to_char((v_offer.opens_at + '59.999999 seconds') at time zone v_zone, 'YYYY-MM-DD HH24:MI'),
            'timezone', v_zone
        )));
    elsif not v_offer.can_open then
        return list_reply('box', p_profile, '{}');
    end if;
    return keyboard(action_row(render('box_button', p_profile), 'box', (find_box(v_offer.box)).id))
        || list_reply('box', p_profile, array(
            select render(case when o.amount = 0 then 'box_line_nothing' else 'box_line' end, p_profile,
                to_jsonb(o) || jsonb_build_object('percent', as_percent(o.chance)))
            from earnest.box_odds(v_offer.box) o where o.chance > 0
        ));
end;
$$;

-- With enough decimals that no chance reads as 0 or as 100 unless it is that.
create or replace function earnest_private.as_percent(p_chance numeric)
returns numeric
language sql immutable
as $$
    select trim_scale(round(
        p_chance * 100, greatest(1, 1 - floor(log(nullif(least(p_chance, 1 - p_chance), 0) * 100))::integer)
    ));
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
