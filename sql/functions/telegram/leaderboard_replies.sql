-- The top ten of the board that is named, or of the first, with a button for each of the others.
create or replace function earnest_private.top_reply(
    p_user earnest_private.users,
    p_profile earnest_private.profiles,
    p_board text
)
returns jsonb
language plpgsql stable
as $$
declare
    v_board text := (
        select b.name from open_boards b
        order by b.name = p_board desc, lower(b.name) = lower(btrim(p_board) collate "C") desc, b.id limit 1
    );
    v_lines text[];
    v_is_listed boolean;
    v_own record;
begin
    if v_board is null then
        return list_reply('top', p_profile, '{}');
    end if;
    select
        array_agg(render(
            case when r.is_you then 'top_line_you' else 'top_line' end, p_profile,
            to_jsonb(r) || jsonb_build_object('player', coalesce(r.display_name, render('top_no_name', p_profile)))
        ) order by r.rank),
        bool_or(r.is_you)
    into v_lines, v_is_listed
    from earnest.shown_ranks(p_user.user_ref, v_board) r;
    v_own := earnest.leaderboard_rank(p_user.user_ref, v_board);
    if v_own.rank is not null and not v_is_listed then
        v_lines := v_lines || render('top_own', p_profile, to_jsonb(v_own));
    end if;
    return jsonb_build_object('text', shorten_to_fit(render(
        'top', p_profile, jsonb_build_object('board', v_board),
        jsonb_build_object('lines', coalesce(array_to_string(v_lines, E'\n'), render('top_empty', p_profile)))
    ))) || keyboard((
        select coalesce(jsonb_agg(action_row(b.name, 'top', b.id) -> 0), '[]')
        from (select * from open_boards b where b.name <> v_board order by b.id limit 10) b
    ));
end;
$$;
