-- A task's terms as they are stored, with their defaults. Creating and editing both come this way.
create or replace function earnest_private.checked_terms(p_task earnest_private.tasks)
returns earnest_private.tasks
language plpgsql
as $$
declare
    v_task tasks := checked_verification(p_task);
    v_currency currencies := find_currency(p_task.currency);
begin
    v_task.amount := checked_money('amount', v_task.amount, v_currency);
    v_task.budget := checked_optional_money('budget', v_task.budget, v_currency);
    v_task.repeats := checked_choice('repeats', v_task.repeats, 'once', 'daily', 'weekly', 'monthly', 'unlimited');
    v_task.description := checked_prose('description', v_task.description, 1000);
    v_task.starts_on := checked_date('starts_on', v_task.starts_on);
    v_task.ends_on := checked_date('ends_on', v_task.ends_on);
    v_task.cooldown := checked_wait('cooldown', v_task.cooldown);
    v_task.pending_for := checked_wait('pending_for', v_task.pending_for);
    v_task.max_per_user := checked_count('max_per_user', v_task.max_per_user);
    v_task.max_completions := checked_count('max_completions', v_task.max_completions);
    v_task.max_per_window := checked_count(
        'max_per_window', coalesce(v_task.max_per_window, case when v_task.repeats <> 'unlimited' then 1 end)
    );
    v_task.streak_bonuses := checked_bonuses(v_task.streak_bonuses, v_currency);

    perform fail('conflicting_arguments', c.message)
    from (values
        (v_task.ends_on < v_task.starts_on, 'ends_on is before starts_on'),
        (v_task.repeats <> 'daily' and v_task.streak_bonuses is not null, 'only a daily task has streak_bonuses'),
        (v_task.repeats = 'once' and v_task.max_per_window > 1
            or v_task.repeats = 'unlimited' and v_task.max_per_window is not null,
            'only a daily, weekly or monthly task has a max_per_window'),
        (v_task.verified_by = 'arrivals' and (v_task.max_per_window is distinct from 1 or v_task.cooldown is not null),
            'a task on arrivals pays once in a window, and has no cooldown')
    ) c (conflicts, message)
    where c.conflicts;
    return v_task;
end;
$$;

create or replace function earnest_private.checked_verification(p_task earnest_private.tasks)
returns earnest_private.tasks
language plpgsql
as $$
declare
    v_task tasks := p_task;
begin
    perform checked_choice('verified_by', v_task.verified_by,
        'back_end', 'nothing', 'link', 'code', 'channel', 'postback', 'review', 'arrivals');
    perform case
        when f.is_given and v_task.verified_by <> all (f.allowed) then fail(
            'conflicting_arguments', format('a task that is verified by "%s" has no %s', v_task.verified_by, f.field))
        when not f.is_given and v_task.verified_by = any (f.required) then fail('missing_argument', f.field)
    end
    from (values
        ('arrival_kind', v_task.arrival_kind is not null, '{arrivals}'::text[], '{arrivals}'::text[]),
        ('measure', v_task.measure is not null, '{arrivals}', '{}'),
        ('min_total', v_task.min_total is not null, '{arrivals}', '{}'),
        ('late_days', v_task.late_days is not null, '{arrivals}', '{}'),
        ('url', v_task.url is not null, '{link, code, channel, postback, review}', '{link}'),
        ('min_time', v_task.min_time is not null, '{link}', '{}'),
        ('secret', v_task.secret_digest is not null, '{code, postback}', '{code, postback}'),
        ('chat', v_task.chat is not null, '{channel}', '{channel}'),
        ('must_stay', v_task.must_stay is not null, '{channel}', '{}')
    ) f (field, is_given, allowed, required);

    if v_task.verified_by = 'arrivals' then
        v_task.arrival_kind := checked_name('arrival_kind', v_task.arrival_kind);
        v_task.measure := checked_choice('measure', coalesce(v_task.measure, 'sum'), 'sum', 'count');
        v_task.min_total := checked_min_total(coalesce(v_task.min_total, 1));
        v_task.late_days := checked_range('late_days', coalesce(v_task.late_days, 1), 1, 366)::integer;
    elsif v_task.verified_by = 'link' then
        v_task.min_time := checked_duration('min_time', coalesce(v_task.min_time, '10 seconds'));
    elsif v_task.chat collate "C" !~ '^(@[A-Za-z]\w{3,31}|-[1-9]\d{0,15})$' then
        perform fail('invalid_argument', 'chat', 'a channel''s @username or its negative id', v_task.chat);
    end if;
    v_task.must_stay := checked_wait('must_stay', v_task.must_stay);
    if length(v_task.url) > 2000
        or v_task.url collate "C" !~* '^https?://[^/@\s[:cntrl:]]+([/?#][^\s[:cntrl:]]*)?$' then
        perform fail('invalid_argument', 'url', 'an http or https address of up to 2,000 characters', v_task.url);
    end if;
    return v_task;
end;
$$;

create or replace function earnest_private.checked_min_total(p_total numeric)
returns numeric
language sql
as $$
    select case
        when p_total > 0 and p_total < 1e38 then p_total
        else fail('invalid_argument', 'min_total', 'above zero, with at most 38 whole digits', p_total::text)::numeric
    end;
$$;

-- A task requires only older ones, so no chain can close on itself.
create or replace function earnest_private.checked_requirements(p_task_id integer, p_names text[])
returns integer[]
language plpgsql
as $$
declare
    v_ids integer[];
begin
    if cardinality(p_names) > 100 then
        perform fail('limit_exceeded', 'requires', '100 tasks');
    end if;
    v_ids := array(select distinct (find_task(n)).id from unnest(p_names) n order by 1);
    if p_task_id <= any (v_ids) then
        perform fail('invalid_argument', 'requires', 'tasks older than this one', array_to_string(p_names, ', '));
    end if;
    return nullif(v_ids, '{}');
end;
$$;
