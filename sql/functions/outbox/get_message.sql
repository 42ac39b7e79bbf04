create or replace function earnest.get_message(id uuid)
returns earnest.outbox
language plpgsql stable security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_message earnest.outbox := (select m from earnest.outbox m where m.id = get_message.id);
begin
    if v_message.id is null then
        perform refuse_unknown('unknown_message', 'id', id::text);
    end if;
    return v_message;
end;
$$;

comment on function earnest.get_message is 'What has become of one message of the outbox.';
