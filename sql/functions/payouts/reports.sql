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
    v_event payout_provider_events := read_report(p_provider, p_report);
    v_telegram_id bigint := case when is_telegram_id(p_report -> 'telegram_id')
        then (p_report -> 'telegram_id')::bigint end;
    v_request withdrawal_requests := (
        select r from withdrawal_requests r where r.public_id = v_event.withdrawal_public_id
    );
    v_first payout_provider_events;
    v_reuse text;
begin
    if v_request.id is not null then
        v_request := lock_withdrawal(v_request.public_id);
    end if;
    v_event.user_id := coalesce(v_request.user_id, (select u.id from users u where u.telegram_id = v_telegram_id));
    v_event.contradiction := contradiction_of(v_event, v_request, v_telegram_id);

    v_first := store_report(v_event);
    v_reuse := contradiction_of_repeat(v_first, v_event, v_request);
    if v_reuse is not null then
        v_event.event_id := v_event.event_id || ' again ' || digest('payout event', row(
            v_event.withdrawal_public_id, v_event.paid, upper(v_event.asset), trim_scale(v_event.amount),
            v_event.reference
        )::text);
        v_event.contradiction := v_reuse;
        v_first := store_report(v_event);
    end if;
    if v_first.id is not null then
        return v_first;
    end if;

    v_event := (
        select e from payout_provider_events e where e.provider = v_event.provider and e.event_id = v_event.event_id
    );
    if v_event.contradiction is not null then
        perform raise_contradiction(v_event, v_request);
    elsif v_request.finished_at is null and v_event.paid then
        perform pay_withdrawal(v_request, v_event.reference);
    elsif v_request.finished_at is null then
        perform refund_withdrawal(v_request, 'failed', checked_optional_name('reason', text_field(p_report, 'reason')));
    end if;
    perform audit_case(
        'withdrawal', v_request.public_id, v_request.user_id, v_request.status::text,
        case when v_event.paid then 'paid' else 'failed' end
    )
    where p_audit and v_event.contradiction is null and v_request.finished_at is null;
    return v_event;
end;
$$;

create or replace function earnest_private.read_report(p_provider text, p_report jsonb)
returns earnest_private.payout_provider_events
language plpgsql
as $$
declare
    v_event payout_provider_events;
begin
    perform checked_item(
        coalesce(p_report, 'null'), '{event_id, id, status, reference, reason, asset, amount, telegram_id}'
    );
    v_event.provider := p_provider;
    v_event.withdrawal_public_id := as_uuid(p_report ->> 'id');
    v_event.paid := checked_choice('status', text_field(p_report, 'status'), 'paid', 'not_paid') = 'paid';
    v_event.reference := checked_optional_name('reference', text_field(p_report, 'reference'));
    v_event.asset := checked_optional_name('asset', text_field(p_report, 'asset'));
    v_event.amount := number_field(p_report, 'amount');
    v_event.event_id := coalesce(
        checked_optional_name('event_id', text_field(p_report, 'event_id')),
        concat_ws(' ', v_event.withdrawal_public_id, p_report ->> 'status', v_event.reference)
    );
    return v_event;
end;
$$;

-- Returns the event that already has this one's id, if any does.
create or replace function earnest_private.store_report(p_event earnest_private.payout_provider_events)
returns earnest_private.payout_provider_events
language plpgsql
as $$
begin
    insert into payout_provider_events (
        public_id, provider, event_id, withdrawal_public_id, user_id, paid, asset, amount, reference, contradiction,
        received_at
    ) values (
        gen_random_uuid(), p_event.provider, p_event.event_id, p_event.withdrawal_public_id, p_event.user_id,
        p_event.paid, p_event.asset, p_event.amount, p_event.reference, p_event.contradiction, clock()
    )
    on conflict (provider, event_id) do nothing;
    if found then
        return null;
    end if;
    return (
        select e from payout_provider_events e where e.provider = p_event.provider and e.event_id = p_event.event_id
    );
end;
$$;
