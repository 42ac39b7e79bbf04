create or replace function earnest.payout_batch_lines(batch integer)
returns table (
    id uuid, user_ref text, sealed_destination text, asset text, payout_amount numeric, currency text, amount numeric,
    fee numeric, status text, version integer
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_number integer := (find_payout_batch(batch)).batch;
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
