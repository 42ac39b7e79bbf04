create or replace function earnest.reject_correction(id uuid, version integer, note text default null)
returns earnest.corrections
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    return close_correction(lock_correction_for_review(id, version), 'rejected', note, null);
end;
$$;

comment on function earnest.reject_correction is 'Closes a correction without posting it. Whoever asked for it may.';
