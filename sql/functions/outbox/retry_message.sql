create or replace function earnest.retry_message(id uuid)
returns earnest.outbox
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_message earnest.outbox := earnest.get_message(id);
begin
    if requeue(array(select m.id from outbox_messages m where m.public_id = v_message.id)) = 0 then
        perform fail('not_retryable', id::text, v_message.status);
    end if;
    perform audit(
        'message.retried', id::text, null, jsonb_build_object('status', v_message.status), '{"status": "pending"}'
    );
    return earnest.get_message(id);
end;
$$;

comment on function earnest.retry_message is
    'Queues a dead message again. It also takes one whose outcome is unknown, which the user may then get twice.';

create or replace function earnest_private.requeue(p_ids bigint[], out requeued integer)
language plpgsql
as $$
begin
    update outbox_messages m set status = 'pending', failures = 0, available_at = clock(), finished_at = null
    where m.id = any (p_ids) and m.status in ('dead', 'unknown');
    get diagnostics requeued = row_count;
end;
$$;
