begin;
set local search_path = earnest, public;
select plan(13);

do $$ begin
    perform tests.set_clock('2026-03-10 12:00Z'), create_currency('pts', 0), create_task('join', 'pts', 5);
    perform create_task('day', 'pts', 1, 'daily', streak_bonuses => '[{"days": 1, "amount": 9, "freezes": 1}]');
    perform create_task('walk', 'pts', 1, arrival_kind => 'steps', min_total => 1, requires => '{join}');
    perform set_referral_policy('pts', 7, 3, activates_on => 'joining', commission_percents => '{10}',
        max_per_hour => 1);
    perform create_webhook('all', 'https://example.com/hook', 'secret');
end $$;

set local role earnest_admin;
select is(tests.import_refusal('import_' || kind, '[]'), null, format('an empty batch of %s is no error', kind))
from unnest('{users, balances, referral_codes, referrals, completions, streaks}'::text[]) kind;
do $$ begin
    perform import_users('[{"user": "ann", "telegram_id": 1}, {"user": "bob", "telegram_id": 2}, {"user": "cy"},
        {"user": "dee"}]');
    perform import_referral_codes('[{"user": "ann", "code": "ann"}]');
    perform import_referrals('[{"referee": "bob", "referrer": "ann"}, {"referee": "cy", "referrer": "ann"},
        {"referee": "dee", "referrer": "ann", "status": "pending"}]');
    perform import_balances('[{"user": "bob", "currency": "pts", "amount": 100}]');
    perform import_completions('[{"user": "bob", "task": "join"}, {"user": "dee", "task": "join"},
        {"user": "bob", "task": "day", "completed_at": "2026-03-10"}]');
    perform import_streaks('[{"user": "ann", "task": "day", "current": 1, "last_day": "2026-03-10"}]');
end $$;
reset role;

select is_empty('select from earnest_private.outbox_messages', 'an import causes no event and no notice');
select is_empty('select from earnest_private.follow_ups union all select from earnest_private.arrival_queue',
    'leaves the worker nothing to do');
select is_empty($$select from earnest_private.streak_milestones union all select from earnest_private.streak_freezes
    union all select from referral_rewards union all select from referrals where status = 'held'$$,
    'reaches no milestone, and holds nothing for review');
select is(array_agg(kind), '{opening_balance}', 'and posts opening balances alone') from transactions;

set local role earnest_api;
select throws_ok($$select import_balances('[]')$$, '42501', null, 'the API role cannot post unannounced');
select lives_ok($$select record_opening_balance('ann', 'pts', 5, 'k')$$, 'it records an opening balance');
reset role;
select is(array_agg(payload ->> 'type'), '{transaction.posted}', 'which is announced')
from earnest_private.outbox_messages;

select * from finish();
rollback;
