create or replace view earnest.sealed_values as
select earnest_private.sealed('webhook ' || e.name, s.encrypted) as sealed
from earnest_private.webhook_endpoints e
cross join lateral (
    values (e.secret_encrypted),
        (case when e.old_secret_until > earnest_private.clock() then e.old_secret_encrypted end)
) s (encrypted)
where s.encrypted is not null
union all
select r.sealed_line from earnest.arrival_reactions r where r.sealed_line is not null
union all
select earnest_private.sealed('destination ' || d.id, d.encrypted) from earnest_private.payout_destinations d
union all
select earnest_private.sealed('operator ' || o.name, o.totp_encrypted) from earnest_private.operators o
where o.totp_encrypted is not null;

comment on view earnest.sealed_values is
    'Every encrypted value in use, for "earnest encryption rotate": the bytes in hex, a space, and their context.';
