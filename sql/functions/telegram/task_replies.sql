-- Ten tasks a page. Buttons carry a task's id, since its name may be longer than the 64 bytes that they hold.
create or replace function earnest_private.tasks_reply(
    p_user earnest_private.users,
    p_profile earnest_private.profiles,
    p_after text
)
returns jsonb
language plpgsql stable
as $$
declare
    v_progress earnest.progress;
    v_task tasks;
    v_lines text[] := array[]::text[];
    v_buttons jsonb := jsonb_build_array();
begin
    for v_progress in
        select * from earnest.shown_tasks(p_user.user_ref, p_after, 1000) t
        where t.state in ('open', 'started', 'verifying', 'completed', 'cooling_down', 'locked')
    loop
        if cardinality(v_lines) = 10 then
            v_buttons := v_buttons || action_row(render('tasks_more_button', p_profile), 'tasks', v_task.id);
            exit;
        end if;
        v_task := find_task(v_progress.task);
        v_lines := v_lines || render(case
            when v_progress.state in ('completed', 'cooling_down') then 'tasks_completed'
            when v_progress.state in ('verifying', 'locked') then 'tasks_' || v_progress.state
            when v_progress.arrival_kind is not null then 'tasks_progress'
            else 'tasks_open'
        end, p_profile, to_jsonb(v_progress));

        continue when v_progress.state not in ('open', 'started') or v_progress.total < v_progress.min_total;
        v_buttons := v_buttons || case
            when has_attempts(v_task)
                then action_row(render('start_button', p_profile, to_jsonb(v_progress)), 'start', v_task.id)
            else action_row(render('claim_button', p_profile, to_jsonb(v_progress)), 'claim', v_task.id)
        end;
    end loop;
    return list_reply('tasks', p_profile, v_lines) || keyboard(v_buttons);
end;
$$;

-- Starts the task, and says what to do next.
create or replace function earnest_private.start_reply(
    p_user earnest_private.users,
    p_profile earnest_private.profiles,
    p_task text
)
returns jsonb
language plpgsql
as $$
declare
    v_attempt earnest.task_attempts := earnest.start_open_task(p_user.user_ref, p_task);
    v_task tasks := find_task(p_task);
    v_values jsonb := jsonb_build_object(
        'task', v_task.name, 'amount', v_task.amount::text, 'currency', v_task.currency,
        'seconds', ceil(extract(epoch from v_task.min_time))
    );
    v_buttons jsonb := jsonb_build_array();
begin
    if v_attempt.state = 'verifying' then
        return jsonb_build_object('text', escape_html(render('claim_verifying', p_profile)));
    elsif v_attempt.url is not null then
        v_buttons := button_row(render('open_button', p_profile, v_values), 'url', v_attempt.url);
    end if;
    if v_task.verified_by in ('link', 'channel') then
        v_buttons := v_buttons || action_row(render('claim_button', p_profile, v_values), 'claim', v_task.id);
    end if;
    return keyboard(v_buttons) || jsonb_build_object('text', shorten_to_fit(concat_ws(
        E'\n\n', render('start_' || v_task.verified_by, p_profile, v_values), escape_html(v_task.description)
    )));
end;
$$;

-- /answer goes to the code or review task that the user last asked to start.
create or replace function earnest_private.answer_reply(
    p_user earnest_private.users,
    p_profile earnest_private.profiles,
    p_key text,
    p_answer text
)
returns jsonb
language plpgsql
as $$
declare
    v_task text := (
        select t.name from task_attempts a join tasks t on t.id = a.task_id
        where a.user_id = p_user.id and a.state = 'active' and a.submitted_at is null
            and t.verified_by in ('code', 'review')
        order by a.asked_at desc, a.id desc
        limit 1
    );
begin
    if v_task is null or p_answer is null then
        return jsonb_build_object('text', render('answer_help', p_profile));
    end if;
    return jsonb_build_object('text', escape_html(
        claim_answer(p_profile, earnest.claim_open_task(p_user.user_ref, v_task, 'telegram ' || p_key, p_answer))
    ));
exception when sqlstate 'EA000' then
    return jsonb_build_object('text', escape_html(refusal_answer(p_profile, sqlerrm)));
end;
$$;

create or replace function earnest_private.streak_reply(
    p_user earnest_private.users,
    p_profile earnest_private.profiles
)
returns jsonb
language sql stable
as $$
    select list_reply('streak', p_profile, array(
        select render('streak_line', p_profile, to_jsonb(s)) from earnest.shown_streaks(p_user.user_ref) s limit 100
    ));
$$;
