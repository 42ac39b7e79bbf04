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

create or replace function earnest_private.find_payout_batch(p_batch integer)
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
