-- Gives an installation, new or old, all that the cases name. heavy-1 is its heaviest user, and has one of everything.
select create_currency('PTS', 0) where not exists (select from currencies where code = 'PTS');
select create_currency('CASH', 0), create_currency('SPARE', 2);
select configure(user_writes_per_minute => 100000, lines_per_day => 1000000);
select upsert_user(u), grant_reward(u, 'PTS', 1000, 'furnished ' || u)
from unnest('{heavy-1, user-1, user-2}'::text[]) u;

-- Entries are picked at random, so a user is drawn as often as they have been active.
select setseed(0.25);
insert into drawn
select row_number() over (order by h.length, u.id) - 1, u.user_ref
from (select array(select (random() * m.id)::bigint from generate_series(1, 2000)) from (
    select max(id) as id from ledger_transactions
) m) picks (ids)
cross join unnest(picks.ids) pick
cross join lateral (select * from ledger_transactions t where t.id >= pick order by t.id limit 1) t
cross join lateral (
    select * from wallet_accounts a where a.id = greatest(t.from_account_id, t.to_account_id) offset 0
) a
cross join lateral (select * from users u where u.id = a.user_id offset 0) u
cross join lateral (
    select count(*) from (select from ledger_entries e where e.account_id = a.id limit 500) e
) h (length)
where u.suspended_at is null and u.erased_at is null;

select create_task('walk', 'PTS', 20, 'daily', arrival_kind => 'steps', min_total => 8000)
where not exists (select from tasks where name = 'walk');
select create_task('check-in', 'PTS', 5, 'daily', verified_by => 'nothing')
where not exists (select from tasks where name = 'check-in');
select create_task('ad', 'PTS', 10, 'unlimited', verified_by => 'nothing')
where not exists (select from tasks where name = 'ad');
select create_task('daily', 'PTS', 1, 'daily');
select create_task('photo', 'PTS', 1, 'unlimited', verified_by => 'review');
select create_task('visit', 'PTS', 1, 'unlimited', verified_by => 'link', url => :fake);
select create_task('join', 'PTS', 1, verified_by => 'channel', chat => '@channel');
select create_task('offer', 'PTS', 1, 'unlimited', verified_by => 'postback', secret => 'the secret of the network');
select create_box('chest', 'PTS', '[{"amount": 1, "weight": 1}]', '1 hour')
where not exists (select from boxes where box = 'chest');
select reopen_chest(), set_sample_kind('other', 'max');
select set_referral_policy(
    'PTS', 50, 25, 'back_end', commission_percents => '{100}', max_per_hour => 100000, max_per_day => 100000,
    clear => '{min_time}'
);
select create_webhook('shop', :fake, :shop_secret) where not exists (select from webhooks where webhook = 'shop');
update webhook_endpoints set url = :fake, secret_encrypted = :shop_secret, event_types = '{payouts.capped}';
select create_webhook('payer', :fake, :payer_secret, '{payout.requested}');
select set_payer('payer'), set_withdrawal_policy('PTS');
select set_withdrawal_policy('CASH', provider => 'webhook', asset => 'USDT', rate => 1, auto_approve_below => 1000);
select create_broadcast(b, 'Hello') from unnest('{draft, sent, ancient}'::text[]) b;
select create_reminder('evening', '18:00', 'Hello'), save_template('start', 'Hello');
update reminders set enrolled_user_id = null;
update broadcasts set state = 'finished', finished_at = case name when 'sent' then now() else '2001-01-01Z' end
where name in ('sent', 'ancient');

select set_preferences('heavy-1', display_name => 'Player 1');
select invite_operator('spare', 'viewer'), create_api_key('spare');
select grant_reward('heavy-1', 'PTS', 5, 'order', reason => 'shop', reference => 'launch');
select grant_reward('heavy-1', 'PTS', 5, 'rare', reason => 'rare', reference => 'rare'), enrolled('clerk');
select grant_reward('heavy-1', 'PTS', 5, 'pending', pending => true);
select record_arrivals(jsonb_build_array(sample('heavy-1', 'first'))), open_box('heavy-1', 'chest', 'first');
select claw_back((claim_task('heavy-1', 'ad', 'first')).id), claim_task(newcomer('applicant'), 'photo', 'a', 'A photo');
select record_postback('offer', hashed('the secret of the network'), 'heavy-1', event_id => 'first');
select referee('heavy-1', 'referee', true), held_referral('heavy-1', 'held referee');
select give_destination('heavy-1'), approved('heavy-1', 'paid');
select pay_by_hand(), withdraw('heavy-1', 'waiting'), contradiction('heavy-1', 'disputed');
select request_correction('heavy-1', 'PTS', 5, 'A slip', 'first'), due_message('heavy-1', 'first');
select settle_telegram_call(1, worker(), message_id, 200) from claim_telegram_call(1, worker());

-- A history of the ledger leaves these tables nearly empty, where no bad plan would show. One user in ten gets a row.
create temporary table tenth as select id from users where id % 10 = 5 or user_ref = 'heavy-1';
insert into idempotency_records (scope, actor, key_digest, request_digest, user_id, created_at)
select 'upsert_user', 'app', gen_random_uuid(), gen_random_uuid(), id, now() from tenth;
insert into user_tokens select hashed(gen_random_uuid()::text), id, now() + '1 day' from tenth;
insert into telegram_updates (bot_id, update_id, received_at, processing_status)
select 3, id, now(), 'processed' from tenth;
insert into broadcast_deliveries (user_id, broadcast_id, status)
select id, (select id from broadcasts where name = 'sent'), 'delivered' from tenth;
insert into reminder_deliveries (user_id, scheduled_for, reminder_id, local_date, status)
select t.id, now() - interval '1 day', r.id, current_date - 1, 'delivered'
from tenth t, reminders r where r.name = 'evening';
insert into follow_ups (queue, user_id, available_at) select 'referrals', id, 'infinity' from tenth limit 200;
drop table tenth;

-- Nothing that reads everything may fall due in the middle of another's timing.
insert into reconciliations values (now(), 0, '[]');
select create_leaderboard('earners', currency => 'PTS', period => 'weekly')
where not exists (select from leaderboards where name = 'earners');
select update_leaderboard('earners', refresh_every => '1 day');
select make_board_due();
select clear_outbox(), note_watermark();
delete from job_runs where job = 'activity-rollup';
call work();
