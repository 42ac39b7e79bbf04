create or replace view earnest.outbox as
select
    m.public_id as id,
    coalesce(
        (select 'webhook:' || e.name from earnest_private.webhook_endpoints e where m.lane = 'webhook:' || e.id),
        (select 'telegram:broadcast:' || b.name from earnest_private.broadcasts b
            where b.id = m.subject_id and starts_with(m.lane, 'telegram:broadcast:')),
        m.lane
    ) as lane,
    u.user_ref,
    case when m.attempt_token is null then m.status::text else 'sending' end as status,
    m.attempts,
    coalesce(m.drop_reason, (
        select f.error from earnest_private.outbox_failures f
        where f.message_id = m.id and f.attempt_number = m.attempts
    )) as last_error,
    m.created_at,
    case when m.status = 'pending' then m.available_at end as next_try_at,
    m.finished_at
from earnest_private.outbox_messages m
left join earnest_private.users u on u.id = m.user_id;

comment on view earnest.outbox is
    'Every effect of the last 30 days. The status is pending, sending, delivered, dropped (no longer wanted), dead '
    '(it failed for good) or unknown (it may have arrived).';

create or replace view earnest.message_attempts as
select m.public_id as message_id, a.number, a.outcome::text, a.status_code, f.error, a.started_at, a.finished_at
from earnest_private.message_attempts a
join earnest_private.outbox_messages m on m.id = a.message_id
left join earnest_private.outbox_failures f on f.message_id = a.message_id and f.attempt_number = a.number;

comment on view earnest.message_attempts is 'Each call that was made for a message of the outbox.';
