create or replace function earnest.get_correction(id uuid)
returns earnest.corrections
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_correction earnest.corrections := (select c from earnest.corrections c where c.id = get_correction.id);
begin
    if v_correction.id is null then
        perform refuse_unknown('unknown_correction', 'id', id::text);
    end if;
    return v_correction;
end;
$$;

comment on function earnest.get_correction is 'One correction.';
