-- A currency in which a point pays 0.01 USDT, after a fee of 1, with no review.
create function tests.pay_out_by(provider text, currency text default 'PTS')
returns void
language plpgsql
as $$
begin
    if provider = 'webhook' and (select p.webhook is null from earnest.payout_providers p where p.provider = 'webhook')
    then
        perform earnest.create_webhook('payer', 'http://127.0.0.1/payer', '\x00', '{payout.requested}');
        perform earnest.set_payer('payer');
    end if;
    perform earnest.create_currency(currency, 0);
    perform earnest.set_withdrawal_policy(
        currency, provider => provider, fee => 1, asset => 'USDT', rate => 0.01, auto_approve_below => 1000000
    );
end;
$$;

create function tests.payee_telegram_id(user_ref text)
returns bigint
language sql
as $$
    select ('x' || left(md5(user_ref), 12))::bit(48)::bigint;
$$;

-- The user earns that much, and withdraws it. One with no destination gets one that no worker can open.
create function tests.cash_out(user_ref text, amount numeric default 101, currency text = 'PTS', key text = 'first')
returns text
language plpgsql
as $$
begin
    perform earnest.upsert_user(user_ref, telegram_id => tests.payee_telegram_id(user_ref));
    perform earnest.grant_reward(user_ref, currency, amount, user_ref || ' ' || key);
    perform earnest.save_destination(user_ref, jsonb_build_object(
        'id', gen_random_uuid(), 'masked', '…', 'hash', repeat(md5(user_ref), 2), 'encrypted', '00'
    ))
    from earnest.withdrawal_policies p
    where p.currency = cash_out.currency and p.provider = 'webhook'
        and (earnest.get_destination(user_ref)).destination is null;
    return (earnest.request_withdrawal(user_ref, (earnest.quote_withdrawal(user_ref, currency, amount)).id, key)).id;
end;
$$;

-- The one withdrawal of a user.
create function tests.payout_of(user_ref text)
returns earnest.withdrawals
language sql
as $$
    select (select w from earnest.withdrawals w where w.user_ref = payout_of.user_ref);
$$;

-- Such as "paying unknown" or "approved suspension".
create function tests.payout_state(user_ref text)
returns text
language sql
as $$
    select concat_ws(' ', w.status, w.payout_status, w.waits_for) from tests.payout_of(user_ref) w;
$$;

-- What a worker of that name is told to do: "send ann", "look up ann", or null.
create function tests.claim_payout(provider text default 'crypto_pay', worker text default 'any')
returns text
language sql
as $$
    select case when c.look_up then 'look up ' else 'send ' end || c.user_ref
    from earnest.claim_payout(provider, md5(worker)::uuid) c;
$$;

-- The outcomes "paid" and "not_paid" are reports. Returns "true" if the worker still held the lease.
create function tests.settle_payout(user_ref text, outcome text, worker text default 'any', report jsonb default '{}')
returns text
language sql
as $$
    select earnest.settle_payout(
        md5(worker)::uuid, (tests.payout_of(user_ref)).id,
        case when outcome like '%paid' then 'reported' else outcome end, 400, upper(outcome),
        report || jsonb_build_object('status', outcome)
    )::text;
$$;

-- The next call, which has that outcome. Returns what the call was.
create function tests.call_provider(outcome text, provider text default 'crypto_pay', report jsonb default '{}')
returns text
language plpgsql
as $$
declare
    v_call text := tests.claim_payout(provider);
begin
    perform tests.settle_payout(substring(v_call from '\S+$'), outcome, report => report) where v_call is not null;
    return v_call;
end;
$$;

-- The payer's callback. Returns the withdrawal's status, and the error.
create function tests.call_back(user_ref text, status text, event_id text, rest jsonb default '{}')
returns text
language sql
as $$
    select concat_ws(' ', r.status, r.error) from earnest.record_payout_report(
        'webhook',
        jsonb_build_object('id', (tests.payout_of(user_ref)).id, 'status', status, 'event_id', event_id) || rest
    ) r;
$$;

create function tests.mark_payout(user_ref text, paid boolean)
returns text
language sql
as $$
    select (earnest.mark_payout(w.id, w.version, paid)).status from tests.payout_of(user_ref) w;
$$;

create function tests.reject_payout(user_ref text)
returns text
language sql
as $$
    select (earnest.reject_withdrawal(w.id, w.version)).status from tests.payout_of(user_ref) w;
$$;

create function tests.payout_clock_on(duration interval)
returns void
language sql
as $$
    select tests.set_clock(earnest_private.clock() + duration);
$$;

create function tests.payout_alarms()
returns text[]
language sql
as $$
    select array(select s.item::text from earnest.status s where s.section = 'payouts' and not s.ok order by 1);
$$;
