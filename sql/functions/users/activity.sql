-- The last time that a user used the bot or /v1/me, had their balance change, or, to within a day, took a sample.
create or replace function earnest_private.last_active_at(p_user_id bigint, p_now timestamptz)
returns timestamptz
language plpgsql stable
as $$
declare
    v_tomorrow date := (p_now at time zone 'UTC')::date + 1;
begin
    return greatest(
        (select p.last_seen_at from profiles p where p.user_id = p_user_id),
        (select max(w.last_entry_at) from user_wallets w where w.user_id = p_user_id),
        (
            -- One probe of idx_samples_user_kind_day for each kind, however long the history.
            with recursive newest (kind, occurred_at) as (
                (
                    select s.kind, s.occurred_at from samples s
                    where s.user_id = p_user_id and s.local_date <= v_tomorrow
                    order by s.kind desc, s.local_date desc limit 1
                )
                union all
                select s.* from newest n cross join lateral (
                    select s.kind, s.occurred_at from samples s
                    where s.user_id = p_user_id and s.kind < n.kind and s.local_date <= v_tomorrow
                    order by s.kind desc, s.local_date desc limit 1
                ) s
            )
            select max(n.occurred_at) from newest n
        ),
        '-infinity'
    );
end;
$$;

-- Nobody has been away for longer than Earnest has known them.
create or replace function earnest_private.is_inactive(p_user_id bigint, p_days integer, p_now timestamptz)
returns boolean
language plpgsql stable
as $$
begin
    return greatest(last_active_at(p_user_id, p_now), (select u.created_at from users u where u.id = p_user_id))
        < p_now - p_days * interval '24 hours';
end;
$$;
