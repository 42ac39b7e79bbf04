begin;
set local search_path = earnest, tests, public;
select * from no_plan();

do $$ begin
    perform set_clock('2026-06-10T12:00Z'), create_currency('USD', 2);
    perform upsert_user(u) from unnest('{ada, bob, cy}'::text[]) u;
    perform create_task('post', 'USD', 2, verified_by => 'review');
    perform create_task('visit', 'USD', 1, 'daily', streak_bonuses => '[{"days": 1, "amount": 5, "freezes": 2}]');
    perform create_box('chest', 'USD', '[{"amount": 4, "weight": 1, "label": "Four"}]', '1 day');
    perform set_referral_policy('USD', referrer_amount => 7, activates_on => 'back_end', max_per_hour => 1);
    perform subscribe('app', array(select type from event_types where type !~ '^transaction'));
end $$;

-- The events since the last call, without the ids, which are checked apart.
create function pg_temp.news() returns jsonb language sql as $$
    select jsonb_object_agg(e ->> 'type', (e -> 'data') - '{id, attempt_id, transaction_id, referral_id}'::text[])
    from received('app') e;
$$;

create temp table first_try as select id from start_task('ada', 'post');
select is(pg_temp.news(), '{"task.started": {"user_ref": "ada", "task": "post", "reason": null}}', 'a start');
do $$ begin perform start_task('ada', 'post'); end $$;
select is(pg_temp.news(), null, 'is told once');
do $$ begin perform claim_task('ada', 'post', 'k1', 'my proof'); end $$;
select is(pg_temp.news(), '{"task.submitted": {"user_ref": "ada", "task": "post", "reason": null}}',
    'a submission, without its proof');
do $$ begin perform reject_proof(id, 'blurred'), reject_proof(id, 'blurred') from first_try; end $$;
select is(pg_temp.news(), '{"task.failed": {"user_ref": "ada", "task": "post", "reason": "blurred"}}', 'a rejection');
select is(count(*), 3::bigint, 'each names its attempt')
from earnest_private.outbox_messages, first_try f where payload #>> '{data, attempt_id}' = f.id::text;
do $$ begin perform start_task('ada', 'post'), pg_temp.news(), bot_wait('1 hour'), drain('task-attempts'); end $$;
select is(pg_temp.news(), '{"task.expired": {"user_ref": "ada", "task": "post", "reason": null}}', 'an expiry');

create temp table paid as select id from claim_task('ada', 'visit', 'k2');
select is(pg_temp.news() -> 'streak.milestone', '{
    "user_ref": "ada", "task": "visit", "days": 1, "freezes": 2, "currency": "USD", "amount": "5.00",
    "balance": "6.00", "pending": false
}', 'a milestone');
do $$ begin perform open_box('ada', 'chest', 'k'), open_box('ada', 'chest', 'k'); end $$;
select is(pg_temp.news(), '{"box.opened": {
    "user_ref": "ada", "box": "chest", "prize": 1, "label": "Four", "currency": "USD", "amount": "4.00"
}}', 'an opening');
do $$ begin perform claw_back(id, 'fraud'), claw_back(id, 'again') from paid; end $$;
select is(jsonb_agg((e -> 'data') - 'transaction_id' || (e - '{data, timestamp}'::text[])), '[
    {"type": "reward.taken_back", "user_ref": "ada", "kind": "task_reward", "currency": "USD", "amount": "1.00",
        "reason": "fraud"},
    {"type": "reward.taken_back", "user_ref": "ada", "kind": "streak_bonus", "currency": "USD", "amount": "5.00",
        "reason": "a day of its streak was taken back"}
]', 'a clawback, and that of the bonus which rested on it') from received('app') e;

do $$ begin perform attach_referral('bob', referral_code('ada')); end $$;
select is(pg_temp.news(),
    '{"referral.attached": {"referrer": "ada", "referee": "bob", "status": "pending", "reason": null}}', 'a referral');
do $$ begin perform activate_referral('bob'); end $$;
select is(pg_temp.news(), '{
    "referral.activated": {"referrer": "ada", "referee": "bob", "status": "active", "reason": null},
    "referral.rewarded": {"user_ref": "ada", "kind": "referral_bonus", "level": 1, "currency": "USD", "amount": "7.00",
        "balance": "11.00", "pending": false}
}', 'its activation and its bonus');
do $$ begin perform attach_referral('cy', referral_code('ada')), activate_referral('cy'); end $$;
select is(pg_temp.news() -> 'referral.held',
    '{"referrer": "ada", "referee": "cy", "status": "held", "reason": "the referrer is past max_per_hour"}', 'a hold');
do $$ begin perform reject_referral((get_referral('cy')).id, 'a farm'); end $$;
select is(pg_temp.news(),
    '{"referral.rejected": {"referrer": "ada", "referee": "cy", "status": "rejected", "reason": "a farm"}}',
    'a rejected referral');

select set_eq($$ select payload ->> 'type' from earnest_private.outbox_messages $$,
    $$ select type from event_types where type ~ '^(task|streak|referral|box|reward)\.' $$,
    'these are all the types that earning has');

do $$ begin perform erase_user('ada'); end $$;
select is_empty($$ select from earnest_private.outbox_messages where payload::text like '%"ada"%' $$,
    'no event names an erased user, not even as a referrer');

select * from finish();
rollback;
