-- What each currency with a daily cap may still pay out on this UTC day.
create or replace view earnest_private.payout_room as
select p.currency, p.daily_cap - coalesce((
    select d.sent from earnest_private.payout_days d
    where d.currency = p.currency and d.day = (select (earnest_private.clock() at time zone 'UTC')::date)
), 0) as room
from earnest_private.withdrawal_policies p
where p.daily_cap is not null;

-- False, counting nothing, if the cap has no room. Either way the day's row stays locked.
create or replace function earnest_private.count_payouts(p_currency text, p_amount numeric)
returns boolean
language plpgsql
as $$
declare
    v_today date := (clock() at time zone 'UTC')::date;
begin
    insert into payout_days as d values (p_currency, v_today, 0)
    on conflict (currency, day) do update set sent = d.sent;
    update payout_days d set sent = d.sent + p_amount
    where d.currency = p_currency and d.day = v_today
        and (d.sent + p_amount > (select p.daily_cap from withdrawal_policies p where p.currency = p_currency))
            is not true;
    return found;
end;
$$;

-- Once a day for each currency.
create or replace function earnest_private.announce_cap(p_currency text)
returns void
language sql
as $$
    select emit_event('payouts.capped', left(rfc3339(clock()), 10) || ' ' || p.currency, null, jsonb_build_object(
        'currency', p.currency, 'daily_cap', p.daily_cap::text
    ))
    from withdrawal_policies p where p.currency = p_currency;
$$;

-- Those that the cap put off until tomorrow, and that now fit.
create or replace function earnest_private.wake_payouts(p_currency text)
returns void
language sql
as $$
    update outbox_messages m set available_at = clock()
    where m.id in (
        select d.id from outbox_messages d
        where d.status = 'pending' and d.lane in ('payout:crypto_pay', 'payout:webhook')
            and d.available_at = (select midnight((clock() at time zone 'UTC')::date + 1, 'UTC'))
            and (select w.currency = p_currency and payout_obstacle(w.id) is distinct from 'daily_cap'
                from withdrawal_requests w where w.id = d.subject_id)
        for update skip locked
    );
$$;
