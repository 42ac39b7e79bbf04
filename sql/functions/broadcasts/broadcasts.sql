create or replace view earnest.broadcasts as
select
    b.name as broadcast,
    b.state,
    b.recipients,
    coalesce(b.listed_user_id >= b.last_user_id, false) as all_listed,
    b.recipients - t.delivered - t.dropped - t.dead - t.unknown as waiting,
    t.delivered,
    t.dropped,
    t.dead,
    t.unknown,
    b.languages,
    b.active_within_days,
    b.inactive_for_days,
    b.currency,
    b.min_balance,
    b.max_balance,
    b.send_at,
    b.finished_at
from earnest_private.broadcasts b
cross join lateral (
    select
        b.delivered + coalesce(sum(t.delivered), 0) as delivered, b.dropped + coalesce(sum(t.dropped), 0) as dropped,
        b.dead + coalesce(sum(t.dead), 0) as dead, b.unknown + coalesce(sum(t.unknown), 0) as unknown
    from earnest_private.broadcast_tallies t where t.broadcast_id = b.id
) t;

comment on view earnest.broadcasts is
    'Every broadcast, with its live progress. recipients grows until all_listed. Its text is the template '
    '"broadcast:NAME".';

create or replace view earnest.broadcast_deliveries as
select
    b.name as broadcast,
    u.user_ref,
    case when b.finished_at is not null and d.status = 'waiting' then 'dropped' else d.status::text end as status
from earnest_private.broadcast_deliveries d
join earnest_private.broadcasts b on b.id = d.broadcast_id
join earnest_private.users u on u.id = d.user_id
where u.user_ref is not null;

comment on view earnest.broadcast_deliveries is 'Each recipient of a broadcast, until 30 days after its end.';

create or replace function earnest_private.broadcast_lane(p_broadcast_id integer)
returns text
language sql immutable
as $$
    select 'telegram:broadcast:' || p_broadcast_id::text;
$$;

create or replace function earnest_private.find_broadcast(p_name text)
returns earnest_private.broadcasts
language plpgsql stable
as $$
declare
    v_broadcast broadcasts;
begin
    select * into v_broadcast from broadcasts b where b.name = p_name;
    if not found then
        perform refuse_unknown('unknown_broadcast', 'broadcast', p_name);
    end if;
    return v_broadcast;
end;
$$;

-- A language matches with or without its region. A user who has none speaks the default one.
create or replace function earnest_private.audience(p_broadcast earnest_private.broadcasts, p_now timestamptz)
returns table (user_id bigint)
language sql stable
as $$
    select l.user_id
    from listeners l
    cross join lateral (
        select coalesce(l.language, (select s.default_language from settings s where s.only_row))
    ) s (language)
    where (p_broadcast.languages is null or p_broadcast.languages && array[s.language, split_part(s.language, '-', 1)])
        and (p_broadcast.active_within_days is null
            or last_active_at(l.user_id, p_now) >= p_now - p_broadcast.active_within_days * interval '24 hours')
        and (p_broadcast.inactive_for_days is null or is_inactive(l.user_id, p_broadcast.inactive_for_days, p_now))
        and (p_broadcast.currency is null
            or numrange(p_broadcast.min_balance, p_broadcast.max_balance, '[]') @> coalesce((
                select w.balance from user_wallets w where w.user_id = l.user_id and w.currency = p_broadcast.currency
            ), 0));
$$;

-- Asking for the state that a broadcast is already in changes nothing.
create or replace function earnest_private.move_broadcast(p_name text, p_to text, variadic p_from text[])
returns earnest.broadcasts
language plpgsql
as $$
declare
    v_id integer := (find_broadcast(p_name)).id;
begin
    update broadcasts b set state = p_to where b.id = v_id and b.state = any (p_from || p_to);
    if not found then
        perform fail('wrong_broadcast_state', p_name, (find_broadcast(p_name)).state);
    end if;
    return earnest.get_broadcast(p_name);
end;
$$;
