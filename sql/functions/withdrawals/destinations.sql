create or replace function earnest_private.sealed_destination(p_id uuid)
returns text
language sql stable
as $$
    select sealed('destination ' || d.id, d.encrypted) from payout_destinations d where d.id = p_id;
$$;

-- Whether another user has saved it too, or has withdrawn to it.
create or replace function earnest_private.is_shared_destination(p_destination_id uuid)
returns boolean
language plpgsql stable strict
as $$
begin
    return exists (
        select from payout_destinations d
        join payout_destinations other on other.keyed_hash = d.keyed_hash
        where d.id = p_destination_id and other.user_id <> d.user_id and (other.replaced_at is null or other.was_used)
    );
end;
$$;

-- The caller holds the user. Their withdrawals stay, without where they went or what was written about them.
create or replace function earnest_private.erase_destinations(p_user_id bigint)
returns void
language sql
as $$
    update withdrawal_requests w set telegram_id = null, destination_id = null, destination = null, reason = null
    where w.user_id = p_user_id and coalesce(w.destination, w.reason) is not null;
    delete from withdrawal_quotes q where q.user_id = p_user_id and q.destination is not null;
    delete from payout_destinations d where d.user_id = p_user_id and d.replaced_at is null;
    delete from payout_destinations d where d.user_id = p_user_id and d.replaced_at is not null;
$$;
