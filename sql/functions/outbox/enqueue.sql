-- The only way into the outbox, in the transaction that causes the effect. The same key in the same lane is queued
-- once. Whoever puts something personal in the payload holds that user's lock, so that an erasure cannot miss it.
create or replace function earnest_private.enqueue(
    p_lane text,
    p_key text,
    p_user_id bigint,
    p_payload jsonb,
    p_expires_at timestamptz default null,
    p_subject_id bigint default null,
    p_other_user_id bigint default null,
    p_available_at timestamptz default null,
    p_droppable boolean default true
)
returns boolean
language plpgsql
as $$
declare
    v_now timestamptz := clock();
begin
    insert into outbox_messages (
        public_id, lane, user_id, other_user_id, subject_id, payload, created_at, available_at, expires_at, droppable
    ) values (
        message_id(p_lane, p_key), p_lane, p_user_id, p_other_user_id, p_subject_id, p_payload, v_now,
        coalesce(p_available_at, v_now), p_expires_at, p_droppable
    )
    on conflict (public_id) do nothing;
    return found;
end;
$$;

create or replace function earnest_private.message_id(p_lane text, p_key text)
returns uuid
language sql stable
as $$
    select digest('outbox', p_lane || ' ' || p_key);
$$;
