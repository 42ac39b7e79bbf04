create or replace view earnest.arrival_reactions as
select r.id, u.user_ref, r.kind, r.local_date, r.occurred_at, r.ref_id as ref, r.created_at as arrived_at
from earnest_private.arrival_reactions r
join earnest_private.users u on u.id = r.user_id;

comment on view earnest.arrival_reactions is
    'The first fresh sample of each user, kind and local day of arrival, for 14 days.';

create or replace function earnest_private.clean_up_arrival_reactions()
returns integer
language plpgsql
as $$
declare
    v_before timestamptz := clock() - interval '336 hours';
    v_count integer;
begin
    delete from arrival_reactions r
    where r.id = any (array(
        select o.id from arrival_reactions o where o.created_at < v_before order by o.created_at limit 1000
        for update skip locked
    ));
    get diagnostics v_count = row_count;
    return v_count;
end;
$$;
