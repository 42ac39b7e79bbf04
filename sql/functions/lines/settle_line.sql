create or replace function earnest.settle_line(
    token uuid,
    message_id bigint,
    line_encrypted bytea default null,
    status_code integer default null,
    error text default null,
    connected boolean default true,
    out settled boolean
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_message outbox_messages := (select m from outbox_messages m where m.id = message_id);
    v_reaction_id uuid := (v_message.payload ->> 'reaction_id')::uuid;
    -- The provider deduplicates nothing, so only a request that never left is made again.
    v_outcome attempt_outcome := case
        when line_encrypted is not null then 'delivered'::attempt_outcome
        when not connected then 'failed'
        when status_code is null then 'unknown'
        else 'rejected'
    end;
begin
    settled := settle(
        token, array[row(message_id, v_outcome, status_code, error)::attempt_result], '{10 s, 1 min, 10 min}'
    ) > 0;
    if settled and v_outcome = 'failed' then
        update line_writer w set requests = w.requests - 1
        where w.only_row and w.day = (v_message.attempted_at at time zone 'UTC')::date;
    elsif settled and v_outcome = 'delivered' then
        update arrival_reactions r set line_encrypted = settle_line.line_encrypted, generated_at = clock()
        where r.id = v_reaction_id and r.line_encrypted is null;
        perform notify(
            v_message.user_id, 'line ' || v_reaction_id,
            jsonb_build_object('template', 'reaction_line', 'reaction_id', v_reaction_id),
            v_message.expires_at - clock()
        ) where found;
    end if;
end;
$$;

comment on function earnest.settle_line is
    'For the worker: stores the encrypted line and queues it for the user, or records why there is none.';
