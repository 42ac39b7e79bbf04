create or replace view earnest.payout_events as
select
    e.public_id as id, e.provider, e.event_id, e.withdrawal_public_id as withdrawal_id,
    (select u.user_ref from earnest_private.users u where u.id = e.user_id) as user_ref,
    e.paid, e.asset, e.amount, e.reference, e.contradiction, e.received_at, e.resolved_at, e.resolved_by, e.resolution
from earnest_private.payout_provider_events e;

comment on view earnest.payout_events is
    'Each time that a provider said a payout was paid or not; paid is null where it was out of funds. One that '
    'contradicts the ledger says how, and waits for resolve_contradiction.';

-- The one way that a provider's word reaches the ledger, whether as an answer, a callback or a check.
-- Only an answer is not audited: the others can be given by hand.
create or replace function earnest_private.take_report(p_provider text, p_report jsonb, p_audit boolean)
returns earnest_private.payout_provider_events
language plpgsql
as $$
declare
    v payout_provider_events := read_report(p_provider, p_report);
    v_telegram_id bigint := case when is_telegram_id(p_report -> 'telegram_id')
        then (p_report -> 'telegram_id')::bigint end;
    w withdrawal_requests := (select r from withdrawal_requests r where r.public_id = v.withdrawal_public_id);
    v_first payout_provider_events;
    v_reuse text;
begin
    if w.id is not null then
        w := lock_withdrawal(w.public_id);
    end if;
    v.user_id := coalesce(w.user_id, (select u.id from users u where u.telegram_id = v_telegram_id));
    v.contradiction := contradiction_of(v, w, v_telegram_id);

    v_first := store_report(v);
    v_reuse := contradiction_of_repeat(v_first, v, w);
    if v_reuse is not null then
        v.event_id := v.event_id || ' again ' || digest(
            'payout event', row(v.withdrawal_public_id, v.paid, upper(v.asset), trim_scale(v.amount), v.reference)::text
        );
        v.contradiction := v_reuse;
        v_first := store_report(v);
    end if;
    if v_first.id is not null then
        return v_first;
    end if;

    v := (select e from payout_provider_events e where e.provider = v.provider and e.event_id = v.event_id);
    if v.contradiction is not null then
        perform raise_contradiction(v, w);
    elsif w.finished_at is null and v.paid then
        perform pay_withdrawal(w, v.reference);
    elsif w.finished_at is null then
        perform refund_withdrawal(w, 'failed', checked_optional_name('reason', text_field(p_report, 'reason')));
    end if;
    perform audit_case(
        'withdrawal', w.public_id, w.user_id, w.status::text, case when v.paid then 'paid' else 'failed' end
    )
    where p_audit and v.contradiction is null and w.finished_at is null;
    return v;
end;
$$;

create or replace function earnest_private.read_report(p_provider text, p_report jsonb)
returns earnest_private.payout_provider_events
language plpgsql
as $$
declare
    v payout_provider_events;
begin
    perform checked_item(
        coalesce(p_report, 'null'), '{event_id, id, status, reference, reason, asset, amount, telegram_id}'
    );
    v.provider := p_provider;
    v.withdrawal_public_id := as_uuid(p_report ->> 'id');
    v.paid := checked_choice('status', text_field(p_report, 'status'), 'paid', 'not_paid') = 'paid';
    v.reference := checked_optional_name('reference', text_field(p_report, 'reference'));
    v.asset := checked_optional_name('asset', text_field(p_report, 'asset'));
    v.amount := number_field(p_report, 'amount');
    v.event_id := coalesce(
        checked_optional_name('event_id', text_field(p_report, 'event_id')),
        concat_ws(' ', v.withdrawal_public_id, p_report ->> 'status', v.reference)
    );
    return v;
end;
$$;

-- Returns the event that already has this one's id, if any does.
create or replace function earnest_private.store_report(v earnest_private.payout_provider_events)
returns earnest_private.payout_provider_events
language plpgsql
as $$
begin
    insert into payout_provider_events (
        public_id, provider, event_id, withdrawal_public_id, user_id, paid, asset, amount, reference, contradiction,
        received_at
    ) values (
        gen_random_uuid(), v.provider, v.event_id, v.withdrawal_public_id, v.user_id, v.paid, v.asset, v.amount,
        v.reference, v.contradiction, clock()
    )
    on conflict (provider, event_id) do nothing;
    if found then
        return null;
    end if;
    return (select e from payout_provider_events e where e.provider = v.provider and e.event_id = v.event_id);
end;
$$;
