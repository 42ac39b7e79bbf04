create or replace function earnest.close_box(box text)
returns earnest.boxes
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_box mystery_boxes := find_box(box);
begin
    update mystery_boxes b set closed_at = clock() where b.id = v_box.id and b.closed_at is null;
    return (select b from earnest.boxes b where b.box = v_box.name);
end;
$$;

comment on function earnest.close_box is 'Closes a box for good, and leaves none active.';
