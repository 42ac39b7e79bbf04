-- depends: 0015_subtotals

alter table idempotency_records add column other_user_id bigint;
comment on column idempotency_records.other_user_id is 'Of an answer that names two users. Erasing either deletes it.';
-- For erasure.
create index idx_idempotency_records_other_user on idempotency_records (other_user_id) where other_user_id is not null;

-- A referral's answer was stored without its referrer.
update idempotency_records r
set response = (r.response::jsonb || jsonb_build_object('referrer', u.user_ref))::json, other_user_id = u.id
from referrals f
join users u on u.id = f.referrer_id
where r.scope in ('attach_referral', 'activate_referral', 'approve_referral', 'reject_referral')
    and f.public_id::text = r.response ->> 'id';

alter table outbox_messages add column droppable boolean not null default true;
comment on column outbox_messages.droppable is 'False if only what queued it may end it: no discard, and no clean-up.';
update outbox_messages set droppable = false where lane ^@ 'payout:';
