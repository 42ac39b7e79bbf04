-- The provider is a setting of the worker, and this is how the database learns of it.
create or replace function earnest.offer_line_writer()
returns void
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_now timestamptz := clock();
begin
    update line_writer w set seen_at = v_now where w.only_row and (w.seen_at > v_now - interval '1 hour') is not true;
end;
$$;

comment on function earnest.offer_line_writer is
    'For a worker that has a provider: for the next day, new reactions ask for their line.';

-- A line is news only while its reaction is just in. claim_line() holds the cap; the look at it here only saves rows.
create or replace function earnest_private.request_lines(p_reactions earnest_private.arrival_reactions[])
returns void
language plpgsql
as $$
declare
    v_now timestamptz := clock();
begin
    perform enqueue(
        'line', r.id::text, r.user_id, jsonb_build_object('reaction_id', r.id), r.created_at + interval '3 hours'
    )
    from line_writer w, unnest(p_reactions) r
    where w.only_row and w.seen_at > v_now - interval '25 hours' and lines_left(w, v_now) > 0
        and r.created_at + interval '3 hours' > v_now;
end;
$$;

create or replace function earnest_private.lines_left(p_writer earnest_private.line_writer, p_now timestamptz)
returns integer
language sql stable
as $$
    select (current_settings()).lines_per_day
        - case when p_writer.day = (p_now at time zone 'UTC')::date then p_writer.requests else 0 end;
$$;
