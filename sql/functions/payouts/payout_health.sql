-- The rows of earnest.status about money on its way out.
create or replace view earnest_private.payout_health (item, ok, detail) as

select 'hold', not s.hold_payouts, case when s.hold_payouts then 'all payouts are held' else 'off' end
from earnest_private.settings s

union all
select 'provider ' || p.provider, false, p.paused_reason || '; see earnest.resume_payouts()'
from earnest_private.payout_providers p where p.paused_reason is not null

union all
select 'daily cap of ' || r.currency, false, 'it is reached, and payouts wait'
from earnest_private.payout_room r
where exists (
    select from earnest_private.withdrawal_requests w
    where w.status = 'approved' and w.currency = r.currency and w.amount > r.room
)

union all
-- A look-up usually settles an unknown outcome within seconds, and a batch or a payer may take days.
select 'unsettled', count(*) filter (
        where p.sent_at < earnest_private.clock()
            - case p.status when 'unknown' then interval '10 minutes' else interval '168 hours' end
    ) = 0,
    format('%s sent, %s of them with an unknown outcome', count(*), count(*) filter (where p.status = 'unknown'))
from earnest_private.payout_transactions p where p.status in ('sent', 'unknown')

union all
-- Other dead messages stop being news after a day. These hold a user's money.
select 'given up', count(*) = 0,
    format('%s payouts', count(*)) || case when count(*) > 0 then '; see earnest.list_dead_messages()' else '' end
from earnest_private.outbox_messages m where m.status = 'dead' and m.lane ^@ 'payout:'
    and (select w.finished_at is null from earnest_private.withdrawal_requests w where w.id = m.subject_id)

union all
select 'contradictions', count(*) = 0,
    format('%s open', count(*)) || case when count(*) > 0 then '; see earnest.list_contradictions()' else '' end
from earnest_private.payout_provider_events e where e.contradiction is not null and e.resolved_at is null;
