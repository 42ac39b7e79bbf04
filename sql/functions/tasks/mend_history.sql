-- Puts right what follows a completion that was added before the user's latest, by a late sample or by an import.
create or replace function earnest_private.mend_history(
    p_user earnest_private.users,
    p_from earnest_private.task_completions
)
returns void
language plpgsql
as $$
begin
    perform renumber_completions(p_from);
    perform mend_streak(p_user, p_from) where p_from.streak is not null;
end;
$$;

-- Puts turns in the order of time, since a cooldown runs from the last, and counts the tallies again. No window's
-- highest turn falls, so no later reward gets the key of an earlier one.
create or replace function earnest_private.renumber_completions(p_from earnest_private.task_completions)
returns void
language plpgsql
as $$
declare
    v_before integer := (
        select coalesce(max(c.tally), 0) from last_completion(p_from.task_id, p_from.user_id, p_from.period - 1) c
        where c.period < p_from.period
    );
    v_right record;
begin
    for v_right in
        select * from (
            select c.attempt_id, c.turn as old_turn, c.tally as old_tally,
                row_number() over (partition by c.period order by c.completed_at, c.turn) as turn,
                row_number() over (order by c.period, c.completed_at, c.turn) + v_before as tally
            from task_completions c
            where c.task_id = p_from.task_id and c.user_id = p_from.user_id and c.period >= p_from.period
        ) n
        where (n.turn, n.tally) <> (n.old_turn, n.old_tally)
    loop
        -- Negative at first, because the unique index is checked row by row.
        update task_completions c
        set tally = v_right.tally, turn = case when v_right.turn = c.turn then c.turn else -v_right.turn end
        where c.attempt_id = v_right.attempt_id;
    end loop;
    update task_completions c set turn = -c.turn
    where c.task_id = p_from.task_id and c.user_id = p_from.user_id and c.period >= p_from.period and c.turn < 0;
end;
$$;
