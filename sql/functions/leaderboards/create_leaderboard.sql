create or replace function earnest.create_leaderboard(
    board text,
    metric text default 'earned',
    currency text default null,
    period text default 'all_time',
    arrival_kind text default null,
    task text default null,
    prizes numeric[] default null,
    prize_currency text default null,
    refresh_every interval default null,
    settles_after interval default null,
    hidden boolean default false
)
returns earnest.leaderboards
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v leaderboards;
    v_old leaderboards;
    v_zone text := reporting_zone();
begin
    v.name := checked_name('board', board);
    v.metric := checked_choice('metric', coalesce(metric, 'earned'), 'earned', 'samples', 'referrals', 'streak');
    v.period := checked_choice('period', coalesce(period, 'all_time'), 'daily', 'weekly', 'monthly', 'all_time');
    v.currency := case when v.metric = 'earned' then (find_currency(currency)).code end;
    v.prize_currency := coalesce(prize_currency, currency);
    v.arrival_kind := case when v.metric = 'samples' then checked_name('arrival_kind', arrival_kind) end;
    v.task_id := case when task is not null then (find_task(task)).id end;
    if (arrival_kind is not null and v.metric <> 'samples') or (task is not null and v.metric <> 'streak') then
        perform fail('conflicting_arguments', 'arrival_kind goes with the metric "samples", and task with "streak"');
    elsif v.metric <> 'earned' and currency <> prize_currency then
        perform fail('conflicting_arguments', 'currency and prize_currency differ, and only "earned" has use for both');
    elsif task is not null and (find_task(task)).repeats <> 'daily' then
        perform fail('invalid_argument', 'task', 'daily, to have a streak', task);
    end if;
    v.prizes := prizes;
    v.refresh_every := coalesce(refresh_every, '1 minute');
    v.settles_after := coalesce(settles_after, '0');
    v.hidden := hidden is true;
    v := checked_leaderboard(v);
    v.id := nextval('leaderboards_id_seq')::integer;
    v.created_at := clock();

    insert into leaderboards overriding system value select (v).*
    on conflict on constraint uq_leaderboards_name do nothing;
    if found then
        insert into leaderboard_schedules (board_id, builds_at, unsettled_period)
        values (v.id, v.created_at, current_period(v, v_zone));
        perform refresh_board(v, v_zone);
    else
        v_old := find_leaderboard(board);
        perform fail('leaderboard_archived', board) where v_old.archived_at is not null;
        v.id := v_old.id;
        v.created_at := v_old.created_at;
        perform fail('leaderboard_exists', board) where v is distinct from v_old;
    end if;
    return describe_leaderboard(board);
end;
$$;

comment on function earnest.create_leaderboard is
    'Ranks users by what they "earned" in a currency, their total of "samples" of a kind, their active "referrals" or '
    'their "streak", over a "daily", "weekly", "monthly" or "all_time" period. prizes are by rank, from the first, and '
    'are paid settles_after a period has closed. Repeating the call changes nothing.';
