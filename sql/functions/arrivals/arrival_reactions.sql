create or replace view earnest.arrival_reactions as
select
    r.id, u.user_ref, r.kind, r.local_date, r.occurred_at, r.ref_id as ref, r.created_at as arrived_at,
    earnest_private.sealed('line ' || r.id, r.line_encrypted) as sealed_line
from earnest_private.arrival_reactions r
join earnest_private.users u on u.id = r.user_id;

comment on view earnest.arrival_reactions is
    'The first fresh sample of each user, kind and local day of arrival, for 14 days. Its line, if it has one, is '
    'encrypted: the API reads it.';

create or replace function earnest_private.clean_up_arrival_reactions()
returns integer
language sql
as $$
    select delete_old('arrival_reactions', 'created_at < $1', '336 hours');
$$;
