create or replace view earnest.payout_batches as
select
    b.number as batch, b.currency, b.payouts::bigint,
    (
        select count(*) from earnest_private.payout_transactions p
        where p.batch = b.number and p.status in ('sent', 'unknown')
    ) as open,
    b.amount, b.created_at, b.actor
from earnest_private.payout_batches b;

comment on view earnest.payout_batches is 'Every batch of manual payouts. open counts those not yet marked.';

create or replace function earnest.list_payout_batches(cursor integer default null, page_size integer default 100)
returns setof earnest.payout_batches
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_limit bigint := checked_page_size(page_size);
begin
    return query
    select * from earnest.payout_batches b where b.batch < coalesce(cursor, 2147483647)
    order by b.batch desc limit v_limit;
end;
$$;

comment on function earnest.list_payout_batches is
    'A page of the batches, newest first. The cursor is the last batch of the page before.';

create or replace function earnest_private.describe_batch(p_batch integer)
returns earnest.payout_batches
language plpgsql stable
as $$
declare
    v_batch earnest.payout_batches := (select b from earnest.payout_batches b where b.batch = p_batch);
begin
    if v_batch.batch is null then
        perform refuse_unknown('unknown_batch', 'batch', p_batch::text);
    end if;
    return v_batch;
end;
$$;

create or replace function earnest.payout_batch_lines(batch integer)
returns table (
    id uuid, user_ref text, sealed_destination text, asset text, payout_amount numeric, currency text, amount numeric,
    fee numeric, status text, version integer
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_number integer := (describe_batch(batch)).batch;
begin
    perform audit('payout_batch.read', v_number::text, null, null, null);
    return query
    select
        w.public_id, (select u.user_ref from users u where u.id = w.user_id) collate "default",
        sealed_destination(w.destination_id),
        w.asset, w.payout_amount, w.currency collate "default", w.amount, w.fee, w.status::text, w.version
    from payout_transactions p
    join withdrawal_requests w on w.id = p.withdrawal_id
    where p.batch = v_number
    order by p.withdrawal_id;
end;
$$;

comment on function earnest.payout_batch_lines is
    'Whom a batch pays, and what. It alone gives destinations in full, so each call goes into the audit log.';

create or replace function earnest.mark_payout_batch(
    batch integer,
    paid boolean,
    reference text default null,
    reason text default null
)
returns earnest.payout_batches
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_number integer := (describe_batch(batch)).batch;
    v_ids bigint[] := array(select p.withdrawal_id from payout_transactions p where p.batch = v_number);
begin
    if paid is null then
        perform fail('missing_argument', 'paid');
    end if;
    perform lock_holders(variadic array(select w.user_id from withdrawal_requests w where w.id = any (v_ids)));
    perform fail('payout_in_doubt', w.public_id::text)
    from payout_transactions p join withdrawal_requests w on w.id = p.withdrawal_id
    where p.batch = v_number and p.status = 'unknown';
    perform earnest.mark_payout(w.public_id, w.version, paid, reference, mark_payout_batch.reason)
    from withdrawal_requests w where w.id = any (v_ids) and w.finished_at is null;
    return describe_batch(v_number);
end;
$$;

comment on function earnest.mark_payout_batch is
    'mark_payout for each payout of a batch that is still open. Mark the exceptions first, and any that a check has '
    'put in doubt.';
