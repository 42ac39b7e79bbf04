-- What the cases are written with. Nothing here is timed. Where a public function would take a day to bring a state
-- about, or cannot take one away, these write to the tables.
create schema survey;
set search_path = survey, earnest, earnest_private;
set check_function_bodies = off;

create table floor_rows (id bigint generated always as identity primary key, note text not null);
insert into floor_rows (note) select md5(n::text) from generate_series(1, 10000) n;

create table drawn (place integer primary key, user_ref text not null);
create index on drawn (user_ref);

-- The golden ratio spreads any run of turns evenly over the draw, which is in the order of history's length.
create function drawn_user(turn bigint) returns text language sql as $$
    select d.user_ref from drawn d
    where d.place = (select floor(turn * 0.6180339887 % 1 * (max(place) + 1))::integer from drawn);
$$;

create function id_of(who text) returns bigint language sql as $$
    select u.id from users u where u.user_ref = who;
$$;

create function hashed(secret text) returns bytea language sql as $$ select sha256(convert_to(secret, 'UTF8')) $$;

create function worker() returns uuid language sql as $$ select md5('survey')::uuid $$;

create function newcomer(key text) returns text language sql as $$
    select user_ref from upsert_user(key, telegram_id => ('x' || left(md5(key), 12))::bit(48)::bigint);
$$;

-- For what a user can do only once: one with a history, whom no other case draws.
create function bystander(key text) returns text language sql as $$
    select coalesce((
        select u.user_ref from users u
        where u.id >= (select (random() * max(id) * 0.5)::bigint from users)
            and u.created_at < current_date and u.suspended_at is null and u.user_ref is not null
            and not exists (select from drawn d where d.user_ref = u.user_ref collate "default" offset 0)
            and not exists (select from withdrawal_requests w where w.user_id = u.id and w.finished_at is null offset 0)
            and (task_progress(u.user_ref, 'check-in')).state = 'open'
        order by u.id limit 1
    ), newcomer(key));
$$;

create function fund(who text) returns void language sql as $$
    select grant_reward(who, 'PTS', 100, gen_random_uuid()::text)
    where coalesce((select b.spendable from balances(who) b where b.currency = 'PTS'), 0) < 20;
$$;

create function sample(who text, key text) returns jsonb language sql as $$
    select jsonb_build_object('user', who, 'kind', 'steps', 'occurred_at', now(), 'value', 9000, 'ref', key);
$$;

create function set_aside_arrival(who text, key text) returns void language sql as $$
    select record_arrivals(jsonb_build_array(sample(who, key)));
    update arrival_queue set available_at = null, failures = 5 where user_id = id_of(who) and ref = key;
$$;

create function due_posting(who text, key text) returns boolean language sql as $$
    select grant_reward(who, 'PTS', 1, key, reference => key, post_at => now() + '1 day');
    update pending_postings set post_at = now(), available_at = now()
    where transaction_id = (select t.id from ledger_transactions t where t.reference = key);
    select true;
$$;

-- Or a transaction that is open in any other database of the server would leave the rollups nothing to do.
create function note_watermark() returns void language sql as $$
    update ledger_watermark set noted_entry_id = pg_sequence_last_value('ledger_entry_ids'), noted_xid = '3';
$$;

create function drop_currency(doomed text) returns void language sql set session_replication_role = replica as $$
    delete from wallet_accounts where id < 0 and currency = doomed;
    delete from currencies where code = doomed;
$$;

create function drop_task(key text) returns void language sql set session_replication_role = replica as $$
    delete from tasks where name = key;
$$;

create function end_attempts(who text, task text) returns void language sql as $$
    select end_attempt(a.id, 'expired', null) from task_attempts a
    where a.user_id = (select id_of(who)) and a.task_id = (select id from tasks where name = task)
        and a.state = 'active';
$$;

create function overdue_attempt(key text) returns boolean language sql as $$
    select start_task(newcomer(key), 'visit');
    update task_attempts set expires_at = now() where user_id = (select id_of(key)) and state = 'active';
    select true;
$$;

create function joined_channel(key text) returns boolean language sql as $$
    select claim_task(newcomer(key), 'join', key);
    select note_membership(a.user_id, a.public_id, true) from task_attempts a
    where a.user_id = (select id_of(key)) and a.state = 'active';
    select clear_outbox();
    select true;
$$;

create function drop_freezes(who text) returns void language sql as $$
    delete from streak_freezes where user_id = (select id_of(who)) and used_on is null;
$$;

create function reopen_chest() returns void language sql as $$
    update mystery_boxes set closed_at = now() where active_slot;
    update mystery_boxes set closed_at = null, cooldown = '0' where name = 'chest';
$$;

create function referee(who text, key text, active boolean default false) returns text language sql as $$
    select attach_referral(newcomer(key), referral_code(who));
    select activate_referral(key) where active;
    select key;
$$;

create function held_referral(who text, key text) returns uuid language sql as $$
    select set_referral_policy(min_time => '1 day');
    select referee(who, key, true);
    select set_referral_policy(clear => '{min_time}');
    select id from get_referral(key);
$$;

create function make_board_due() returns void language sql as $$
    update leaderboard_schedules set builds_at = now()
    where board_id = (select id from leaderboards where name = 'earners');
$$;

create function make_reconciliation_due() returns void language sql as $$
    update reconciliations set ran_at = ran_at - interval '2 days';
$$;

create function unswept_erasure(key text) returns void language sql as $$
    with doomed as materialized (select id_of(who) as id, who from bystander(key) who)
    insert into unswept_erasures select id from doomed where erase_user(who) is not null;
$$;

create function withdraw(who text, key text, currency text default 'PTS') returns uuid language sql as $$
    select fund(who);
    select id from request_withdrawal(who, (quote_withdrawal(who, currency, 10)).id, key);
$$;

create function approved(who text, key text) returns uuid language sql as $$
    select id from approve_withdrawal(withdraw(who, key), 1);
$$;

create function batched(who text, key text) returns integer language sql as $$
    select approved(who, key);
    select batch from create_payout_batch('PTS');
$$;

create function pay_by_hand() returns void language sql as $$
    select create_payout_batch('PTS') from list_withdrawals('approved', page_size => 1) w where w.currency = 'PTS';
    select mark_payout_batch(b.batch, true) from list_payout_batches(page_size => 1) b where b.open > 0;
$$;

-- Only Python can seal one. It leaves a new one in that setting before each case.
create function give_destination(who text) returns void language sql as $$
    select save_destination(who, current_setting('survey.destination')::jsonb)
    where (get_destination(who)).destination is null;
$$;

create function cash_out(who text, key text) returns uuid language sql as $$
    select give_destination(who), grant_reward(who, 'CASH', 10, key);
    select withdraw(who, key, 'CASH');
$$;

create function sent(who text, key text) returns uuid language sql as $$
    select cash_out(who, key);
    select id from claim_payout('webhook', worker());
$$;

create function report(id uuid, status text) returns void language sql as $$
    select record_payout_report('webhook', jsonb_build_object('id', id, 'status', status, 'event_id', id || status));
$$;

create function pay_by_webhook() returns void language sql as $$
    select report(w.id, 'paid') from list_withdrawals('paying') w where w.provider = 'webhook';
$$;

create function contradiction(who text, key text) returns uuid language sql as $$
    select report(id, 'not_paid'), report(id, 'paid') from sent(who, key) id;
    select public_id from payout_provider_events order by id desc limit 1;
$$;

create function clear_outbox() returns void language sql as $$
    update outbox_messages set status = 'dropped', finished_at = now(), attempt_token = null, locked_until = null
    where status = 'pending';
    update outbox_messages set status = 'dropped' where status in ('dead', 'unknown');
    update line_writer set seen_at = null;
$$;

create function reachable(who text) returns bigint language sql as $$
    select upsert_user(who, telegram_id => 1e13::bigint + id_of(who)) where (get_user(who)).telegram_id is null;
    select telegram_id from get_user(who);
$$;

create function due_message(who text, key text) returns uuid language sql as $$
    select clear_outbox(), reachable(who);
    update telegram_bots set next_send_at = '-infinity', resting_until = null;
    update telegram_chats set next_send_at = '-infinity' where user_id = (select id_of(who));
    select id from send_message(who, 'Hello', key);
$$;

create function dead_message(who text, key text) returns uuid language sql as $$
    select due_message(who, key);
    update outbox_messages set status = 'dead', finished_at = now() where status = 'pending' returning public_id;
$$;

create function telegram_update(who text, n bigint) returns jsonb language sql as $$
    select jsonb_build_object('update_id', n, 'message', jsonb_build_object(
        'from', jsonb_build_object('id', id), 'chat', jsonb_build_object('id', id, 'type', 'private'),
        'date', extract(epoch from now())::bigint, 'text', '/balance'
    ))
    from reachable(who) id;
$$;

create function departure(who text, n bigint) returns jsonb language sql as $$
    select jsonb_build_object('update_id', n, 'chat_member', jsonb_build_object(
        'from', u, 'chat', jsonb_build_object('id', -1, 'username', 'channel'),
        'date', extract(epoch from now())::bigint,
        'new_chat_member', jsonb_build_object('user', u, 'status', 'left')
    ))
    from jsonb_build_object('id', reachable(who)) u;
$$;

create function due_line(key text) returns void language sql as $$
    select offer_line_writer();
    select record_arrivals(jsonb_build_array(sample(newcomer(key), key)));
    select react(array(select q.id from arrival_queue q where q.user_id = (select id_of(key))));
$$;

create function due_events(key text, size integer) returns integer language sql as $$
    select enqueue(webhook_lane(e.id), key || n, null, '{}')
    from webhook_endpoints e, generate_series(1, size) n where e.name = 'shop';
    select id from webhook_endpoints where name = 'shop';
$$;

create function due_reminder(key text) returns boolean language sql as $$
    select newcomer(key);
    insert into reminder_deliveries (user_id, scheduled_for, reminder_id, local_date)
    select id_of(key), now(), id, current_date from reminders where name = 'evening'
    -- Before the evening, a new user already has today's.
    on conflict (reminder_id, user_id, local_date) do update set scheduled_for = now()
    returning true;
$$;

-- The first ids of a copied history are far apart.
create function send_halfway(key text) returns void language sql as $$
    update broadcasts
    set state = 'sending', send_at = now(), last_user_id = u.id, listed_user_id = u.id / 2, queued_user_id = u.id / 2
    from (select max(id) as id from users) u where name = key;
$$;

create function drop_broadcast(key text) returns void language sql as $$
    select clear_outbox();
    delete from broadcast_deliveries where broadcast_id = (select id from broadcasts where name = key);
    delete from broadcasts where name = key;
$$;

create function enrollment(key text, role text default 'viewer') returns bytea language sql as $$
    select hashed(enrollment) from accept_invitation(hashed((invite_operator(key, role)).invitation));
$$;

create function enrolled(key text, role text default 'viewer') returns text language sql as $$
    select token from enroll_operator(enrollment(key, role), '$argon2id$', '\x00', 1);
$$;

create function signed_in_admin() returns text language sql as $$
    select enrolled(left('a' || gen_random_uuid(), 20), 'admin');
$$;

-- For a retention job: a hundred rows from long ago, or one ranking.
create function leave_old_rows(job text, key text) returns void language plpgsql as $$
declare
    c_then constant timestamptz := '2001-01-01Z';
    v_users bigint[] := array(select id_of(drawn_user(n)) from generate_series(1, 100) n);
begin
    case job
    when 'leaderboard' then
        insert into leaderboard_snapshots (built_at, board_id, period_start, generation, players, is_final)
        values (c_then, (select id from leaderboards where name = 'earners'), c_then, 1, 0, true);
    when 'arrival-reaction' then
        insert into arrival_reactions (user_id, kind, local_date, occurred_at, created_at)
        select u, key || n, c_then, c_then, c_then from unnest(v_users) with ordinality u (u, n);
    when 'idempotency' then
        insert into idempotency_records (scope, actor, key_digest, request_digest, user_id, created_at)
        select 'old', 'old', gen_random_uuid(), worker(), u, c_then from unnest(v_users) u;
    when 'job-run' then
        insert into job_runs (job, run_key, started_at) select key || n, c_then, c_then from generate_series(1, 100) n;
    when 'outbox' then
        insert into outbox_messages (
            id, public_id, lane, user_id, payload, status, created_at, available_at, finished_at
        ) overriding system value
        select -n, gen_random_uuid(), 'telegram:messages', u, '{}', 'delivered', c_then, c_then, c_then
        from unnest(v_users) with ordinality u (u, n);
    when 'telegram-update' then
        insert into telegram_updates (bot_id, update_id, received_at, processing_status)
        select 2, n, c_then, 'processed' from generate_series(1, 100) n;
    when 'user-token' then
        insert into user_tokens select hashed(gen_random_uuid()::text), u, c_then from unnest(v_users) u;
    when 'sign-in' then
        insert into sign_in_tries select gen_random_uuid(), 1, c_then from unnest(v_users);
    when 'quote' then
        insert into withdrawal_quotes (
            id, user_id, expires_at, provider, currency, amount, fee, asset, rate, payout_amount
        )
        select gen_random_uuid(), u, c_then, 'manual', 'PTS', 1, 0, 'PTS', 1, 1 from unnest(v_users) u;
    when 'reminder' then
        insert into reminder_deliveries (user_id, scheduled_for, reminder_id, local_date, status)
        select u, c_then, r.id, c_then::date + n::integer, 'delivered'
        from unnest(v_users) with ordinality u (u, n), reminders r where r.name = 'evening';
    when 'broadcast' then
        insert into broadcast_deliveries (user_id, broadcast_id)
        select n, (select id from broadcasts where name = 'ancient') from generate_series(1, 100) n;
    end case;
end;
$$;

create procedure drain(step text) language plpgsql as $$
begin
    while run_step(step) > 0 loop
        commit;
    end loop;
end;
$$;

create function failure(step text) returns text language sql as $$
    select last_error from job_runs where job = step and last_error is not null
    union all select last_error from arrival_queue where step = 'arrivals' and last_error is not null
    union all select last_error from follow_ups where queue = step and last_error is not null
    union all select last_error from leaderboard_schedules where step = 'leaderboards' and last_error is not null
    union all select last_error from pending_postings where step = 'pending-postings' and failures > 0
        and available_at between now() - interval '1 minute' and now() + interval '1 minute'
    union all select last_error from telegram_updates
        where step = 'telegram-updates' and processing_status = 'pending' and last_error is not null;
$$;
