-- A user can send any data as a button's, so it is only a request: claim_open_task() decides.
create or replace function earnest_private.answer_button(p_user earnest_private.users, p_key text, p_button jsonb)
returns void
language plpgsql
as $$
declare
    v_profile profiles := profile_of(p_user.id);
    v_action text[] := regexp_match((p_button ->> 'data') collate "C", '^earnest:(claim|tasks):(\d{1,9})$');
    v_task text := (select t.name from tasks t where t.id = v_action[2]::integer);
    v_answer text;
begin
    if v_action[1] = 'tasks' then
        perform reply(p_user, p_key, tasks_reply(p_user, v_profile, v_task));
    else
        v_answer := claim_by_button(p_user, v_profile, v_task, 'telegram ' || p_key);
    end if;

    -- Telegram takes 200 characters, and only while the button is still spinning.
    perform enqueue(
        'telegram:answers', p_key, p_user.id,
        jsonb_strip_nulls(jsonb_build_object('callback_query_id', p_button -> 'id', 'text', cut_text(v_answer, 200))),
        clock() + interval '1 minute'
    );
end;
$$;

create or replace function earnest_private.claim_by_button(
    p_user earnest_private.users,
    p_profile earnest_private.profiles,
    p_task text,
    p_key text
)
returns text
language plpgsql
as $$
begin
    return render('claim_paid', p_profile, to_jsonb(earnest.claim_open_task(p_user.user_ref, p_task, p_key)));
exception when sqlstate 'EA000' then
    return render(
        case when starts_with(sqlerrm, 'already_claimed:') then 'claim_repeated' else 'claim_refused' end, p_profile
    );
end;
$$;
