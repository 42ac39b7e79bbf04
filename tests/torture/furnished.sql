-- One thing of each kind, in each state that a function needs to find it in. furnished.py has the calls.
set search_path = earnest;
select tests.set_clock('2026-03-04 12:00Z');
select configure(user_writes_per_minute => 100000);
select create_currency('PTS', 0), create_currency('SPARE', 2);
select create_webhook('shop', 'http://127.0.0.1:1/shop', '\x00'), offer_line_writer();
select set_withdrawal_policy('PTS'), set_withdrawal_policy('SPARE');
select upsert_user(u, telegram_id => 1000 + n), grant_reward(u, 'PTS', 1000, u, reference => 'order')
from unnest('{ann, bob, cat, dan, eve, fay, gus}'::text[]) with ordinality u (u, n);
select upsert_user('new'), suspend_user('cat');
select grant_reward('ann', 'PTS', 5, 'pending', pending => true);

select create_task('hello', 'PTS', 5, 'daily', verified_by => 'nothing');
select create_task('walk', 'PTS', 5, 'daily', arrival_kind => 'steps', min_total => 10);
select create_task('visit', 'PTS', 5, verified_by => 'link', url => 'http://127.0.0.1:1/');
select create_task('photo', 'PTS', 5, verified_by => 'review');
select create_task('quiz', 'PTS', 5, verified_by => 'code', secret => 'open sesame');
select create_task('ad', 'PTS', 5, 'daily', verified_by => 'postback', secret => 'the network''s own secret');
select create_task('join', 'PTS', 5, verified_by => 'channel', chat => '@channel');
select claim_task('bob', 'hello', 'first'), claim_task('ann', 'photo', 'first', 'a photo');
select record_arrivals('[{"user": "ann", "kind": "steps", "occurred_at": "2026-03-04", "value": 20, "ref": "r"}]');
select create_box('chest', 'PTS', '[{"amount": 1, "weight": 1}]', '1 day');
select create_leaderboard('top', 'earned', 'PTS', 'daily');

select set_referral_policy('PTS', 5, 5, activates_on => 'joining', min_time => '1 day');
select attach_referral('dan', referral_code('ann'));
select run_step(s.name) from steps s;
select set_referral_policy(activates_on => 'back_end');
select attach_referral('eve', referral_code('ann'));

select request_withdrawal(u, (quote_withdrawal(u, 'PTS', 10)).id, 'first') from unnest('{bob, dan, eve}'::text[]) u;
select approve_withdrawal(w.id, w.version) from user_withdrawals('dan') w;
select create_payout_batch('PTS');
select approve_withdrawal(w.id, w.version) from user_withdrawals('eve') w;
select tests.pay_out_by('webhook', 'CASH');
select tests.cash_out('payee', 101, 'CASH'), tests.claim_payout('webhook');
select tests.cash_out('disputed', 101, 'CASH'), tests.claim_payout('webhook');
select tests.call_back('disputed', 'not_paid', 'one'), tests.call_back('disputed', 'paid', 'two');
select tests.cash_out('waiting', 101, 'CASH');
select request_correction('ann', 'PTS', 5, 'a slip', 'first');

select create_reminder('evening', '18:00', 'Hello'), save_template('start', 'Hello');
select create_broadcast(b, 'Hello') from unnest('{news, running, paused}'::text[]) b;
select start_broadcast(b, '2026-03-05Z') from unnest('{running, paused}'::text[]) b;
select pause_broadcast('paused');
select create_api_key('spare'), invite_operator('spare', 'viewer');
select run_step(s.name) from steps s;
select send_message('fay', 'Hello', 'dead'), send_message('gus', 'Hello', 'waiting');
update earnest_private.outbox_messages m set status = 'dead', finished_at = earnest_private.clock()
where m.lane = 'telegram:messages' and m.user_id = (select u.id from earnest_private.users u where u.user_ref = 'fay');
reset search_path;
