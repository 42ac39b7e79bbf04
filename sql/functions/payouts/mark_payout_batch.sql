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
    v_number integer := (find_payout_batch(batch)).batch;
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
    return find_payout_batch(v_number);
end;
$$;

comment on function earnest.mark_payout_batch is
    'mark_payout for each payout of a batch that is still open. Mark the exceptions first, and any that a check has '
    'put in doubt.';
