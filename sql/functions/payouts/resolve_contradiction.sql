create or replace function earnest.resolve_contradiction(id uuid, resolution text)
returns earnest.payout_events
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_text text := coalesce(checked_prose('resolution', resolution, 1000), fail('missing_argument', 'resolution'));
    v_event payout_provider_events;
begin
    select * into v_event from payout_provider_events e
    where e.public_id = resolve_contradiction.id and e.contradiction is not null for update;
    if not found then
        perform refuse_unknown('unknown_contradiction', 'id', id::text);
    elsif v_event.resolved_at is not null then
        perform fail('not_in_review', 'contradiction', id::text, 'resolved');
    end if;

    update payout_provider_events e set resolved_at = clock(), resolved_by = actor(), resolution = v_text
    where e.id = v_event.id;
    perform audit_case('contradiction', id, v_event.user_id, 'open', 'resolved');
    return (select e from earnest.payout_events e where e.id = v_event.public_id);
end;
$$;

comment on function earnest.resolve_contradiction is
    'Notes what was done about a contradiction. It moves no money: mark_payout or a correction does.';
