create or replace view earnest.leaderboards as
select
    b.name as board, b.metric, b.period, b.currency, b.arrival_kind,
    (select t.name from earnest_private.tasks t where t.id = b.task_id) as task,
    b.prizes, b.prize_currency, b.refresh_every, b.settles_after, b.hidden, s.players, s.generation, s.built_at,
    (select d.last_error from earnest_private.leaderboard_schedules d where d.board_id = b.id) as last_error,
    b.created_at, b.archived_at
from earnest_private.leaderboards b
left join lateral (
    select * from earnest_private.leaderboard_snapshots s where s.board_id = b.id
    order by s.period_start desc, s.generation desc limit 1
) s on true;

comment on view earnest.leaderboards is 'Every leaderboard, with its newest generation.';

create or replace view earnest.leaderboard_prizes as
select
    b.name as board, p.period_start, p.rank,
    (select u.user_ref from earnest_private.users u where u.id = p.user_id) as user_ref, p.score,
    (select c.code from earnest_private.currencies c where c.id = t.currency_id) as currency,
    t.amount::numeric, t.public_id as transaction_id, t.posted_at, t.state = 'reversed' as taken_back
from earnest_private.leaderboard_prizes p
join earnest_private.leaderboards b on b.id = p.board_id
join earnest_private.ledger_transactions t on t.public_id = p.transaction_public_id;

comment on view earnest.leaderboard_prizes is 'Every prize that a closed period has paid.';

create or replace function earnest_private.find_leaderboard(p_name text)
returns earnest_private.leaderboards
language plpgsql stable
as $$
declare
    v_board leaderboards;
begin
    select * into v_board from leaderboards b where b.name = p_name;
    if not found then
        perform refuse_unknown('unknown_leaderboard', 'board', p_name);
    end if;
    return v_board;
end;
$$;

-- A real update, so that a REPEATABLE READ caller cannot build from before a rival's generation.
create or replace function earnest_private.lock_leaderboard(p_name text)
returns earnest_private.leaderboards
language plpgsql
as $$
declare
    v_board leaderboards := find_leaderboard(p_name);
begin
    update leaderboard_schedules s set builds_at = s.builds_at where s.board_id = v_board.id;
    if not found then
        perform fail('leaderboard_archived', p_name);
    end if;
    return find_leaderboard(p_name);
end;
$$;

create or replace function earnest_private.describe_leaderboard(p_name text)
returns earnest.leaderboards
language sql stable
as $$
    select * from earnest.leaderboards b where b.board = p_name;
$$;

create or replace trigger audited
after insert or update on earnest_private.leaderboards
for each row execute function earnest_private.audit_setting('leaderboard', 'name');

create or replace function earnest_private.checked_leaderboard(p_board earnest_private.leaderboards)
returns earnest_private.leaderboards
language plpgsql
as $$
declare
    v leaderboards := p_board;
    v_currency currencies;
begin
    v.prize_currency := optional_currency(v.prize_currency);
    v.refresh_every := checked_duration('refresh_every', v.refresh_every);
    v.settles_after := checked_duration('settles_after', v.settles_after);
    perform checked_range('refresh_every, in seconds,', extract(epoch from v.refresh_every)::bigint, 1, 86400);
    perform checked_range('settles_after, in seconds,', extract(epoch from v.settles_after)::bigint, 0, 30 * 86400);
    if coalesce(cardinality(v.prizes), 0) = 0 then
        v.prizes := null;
    elsif v.period = 'all_time' then
        perform fail('conflicting_arguments', 'an all_time board never closes, so it pays no prizes');
    elsif cardinality(v.prizes) > 1000 then
        perform fail('limit_exceeded', 'prizes', '1,000 ranks');
    else
        v_currency := find_currency(coalesce(v.prize_currency, fail('missing_argument', 'prize_currency')));
        v.prizes := array(select checked_money('a prize', p, v_currency) from unnest(v.prizes) p);
    end if;
    return v;
end;
$$;
