create or replace function earnest.list_dead_messages(cursor text default null, page_size integer default 100)
returns setof earnest.outbox
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_before_id bigint := 9223372036854775807;
begin
    if cursor is not null then
        select m.id into v_before_id from outbox_messages m where m.public_id = as_uuid(cursor);
        if not found then
            perform fail('invalid_cursor', cursor);
        end if;
    end if;

    return query
    select d.*
    from (
        select m.id, m.public_id from outbox_messages m
        where m.status in ('dead', 'unknown') and m.id < v_before_id
        order by m.id desc
        limit checked_page_size(page_size)
    ) m
    cross join earnest.get_message(m.public_id) d
    order by m.id desc;
end;
$$;

comment on function earnest.list_dead_messages is
    'A page of the messages that are dead or whose outcome is unknown, newest first. The cursor is the last id of the '
    'page before.';
