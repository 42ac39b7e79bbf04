-- A streak counts the days on which a daily task was completed. A frozen day keeps it, and adds nothing.

-- The days between two completions that the user had, and that no freeze has covered yet. Travelling east shortens a
-- day or skips it, and one of under 12 hours is forgiven. It stops at one more than their freezes cover.
create or replace function earnest_private.missed_days(
    p_user earnest_private.users,
    p_previous earnest_private.task_completions,
    p_day date
)
returns setof date
language sql stable
as $$
    select d.day
    from (select p_previous.period + generate_series(1, p_day - p_previous.period - 1) as day) d
    where day_starts_at(p_user, d.day + 1) - greatest(day_starts_at(p_user, d.day), p_previous.window_ends_at)
            >= interval '12 hours'
        and not exists (
            select from streak_freezes f
            where f.user_id = p_user.id and f.task_id = p_previous.task_id and f.used_on = d.day
        )
    limit held_freezes(p_previous.task_id, p_user.id) + 1;
$$;

-- Each missed day with the freeze that would cover it, if the user held one by then.
create or replace function earnest_private.match_freezes(
    p_user earnest_private.users,
    p_previous earnest_private.task_completions,
    p_day date
)
returns table (day date, freeze_id bigint)
language sql stable
as $$
    select m.day, (
        select f.id from (
            select f.id, f.granted_on from streak_freezes f
            where f.user_id = p_user.id and f.task_id = p_previous.task_id and f.used_on is null
            order by f.granted_on, f.id
            offset m.place - 1 limit 1
        ) f
        where f.granted_on <= m.day
    )
    from missed_days(p_user, p_previous, p_day) with ordinality m (day, place);
$$;

-- The streak that a completion on that day would continue.
create or replace function earnest_private.current_streak(
    p_user earnest_private.users,
    p_previous earnest_private.task_completions,
    p_day date
)
returns integer
language plpgsql stable
as $$
begin
    if p_previous.streak is null then
        return 0;
    elsif p_day - p_previous.period > 1 then
        if exists (select from match_freezes(p_user, p_previous, p_day) m where m.freeze_id is null) then
            return 0;
        end if;
    end if;
    return p_previous.streak;
end;
$$;

create or replace function earnest_private.with_streak(
    p_user earnest_private.users,
    p_previous earnest_private.task_completions,
    p_next earnest_private.task_completions
)
returns earnest_private.task_completions
language plpgsql stable
as $$
declare
    v_next task_completions := p_next;
begin
    v_next.streak := current_streak(p_user, p_previous, p_next.period) + (p_next.turn = 1)::integer;
    v_next.streak_began_on := case when v_next.streak = 1 then p_next.period else p_previous.streak_began_on end;
    v_next.longest_streak := greatest(v_next.streak, p_previous.longest_streak, p_next.longest_streak);
    return v_next;
end;
$$;

-- Only for a gap that they cover whole. A streak that breaks anyway costs no freeze.
create or replace function earnest_private.use_freezes(
    p_user earnest_private.users,
    p_previous earnest_private.task_completions,
    p_day date
)
returns void
language plpgsql
as $$
begin
    update streak_freezes f set used_on = m.day
    from match_freezes(p_user, p_previous, p_day) m where f.id = m.freeze_id;
end;
$$;

-- Late days, from this one on, give back the freezes that covered them, and may join streaks. They never shorten one.
create or replace function earnest_private.mend_streak(
    p_user earnest_private.users,
    p_late earnest_private.task_completions
)
returns void
language plpgsql
as $$
declare
    v_previous task_completions := p_late;
    v_stored task_completions;
    v_mended task_completions;
begin
    update streak_freezes f set used_on = null
    where f.user_id = p_user.id and f.task_id = p_late.task_id and f.used_on >= p_late.period
        and f.used_on = (select c.period from last_completion(p_late.task_id, p_user.id, f.used_on) c);

    for v_stored in
        select * from task_completions c
        where c.task_id = p_late.task_id and c.user_id = p_user.id and c.period > p_late.period
        order by c.period, c.turn
    loop
        v_mended := with_streak(p_user, v_previous, v_stored);
        if v_mended.streak < v_stored.streak then
            v_mended.streak := v_stored.streak;
            v_mended.streak_began_on := v_stored.streak_began_on;
        elsif v_mended.streak > 1 and v_stored.period - 1 > v_previous.period then
            perform use_freezes(p_user, v_previous, v_stored.period);
        end if;
        update task_completions c
        set streak = v_mended.streak, streak_began_on = v_mended.streak_began_on,
            longest_streak = v_mended.longest_streak
        where c.attempt_id = v_stored.attempt_id;
        v_previous := v_mended;
    end loop;
end;
$$;
