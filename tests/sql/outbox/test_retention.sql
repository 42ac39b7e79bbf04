begin;
select * from no_plan();
select tests.set_clock('2026-06-01T00:00Z'), tests.subscribe(w) from unnest('{took, down, waits}'::text[]) w;
select earnest.create_currency('PTS', 0), earnest.upsert_user('ada', telegram_id => 7);
select earnest.grant_reward('ada', 'PTS', 1, 'k');
set local search_path = public, earnest_private;
select enqueue('telegram:notices', 'for a bot that is gone', null, '{}', '2026-06-02Z')::text;
select tests.answer_webhooks('took', 200)::text, tests.exhaust_webhooks('down');

create function pg_temp.kept_on(p_day timestamptz)
returns text[]
language sql
as $$
    select tests.set_clock(p_day), tests.drain('outbox-cleanup');
    select array(select o.lane from earnest.outbox o order by 1);
$$;

select is(pg_temp.kept_on('2026-06-30T23:00Z'), '{telegram:notices, webhook:down, webhook:took, webhook:waits}',
    'messages are kept for 30 days');
select is(pg_temp.kept_on('2026-07-01T01:00Z'), '{telegram:notices, webhook:down, webhook:waits}',
    'counted from when they finished');
select is(pg_temp.kept_on('2026-07-05T00:00Z'), '{webhook:waits}',
    'the dead and the expired go too, and what is still to be sent stays');
select is_empty(
    $$ select message_id from earnest_private.message_attempts
    union all select message_id from earnest_private.outbox_failures $$,
    'attempts and failures go with their message');

select count(earnest.grant_reward('ada', 'PTS', 1, 'k' || n))::text from generate_series(1, 400) n;
select tests.answer_webhooks(webhook, 200)::text from earnest.webhooks;
select tests.set_clock('2026-09-01T00:00Z');
select results_eq($$ select earnest.run_step('outbox-cleanup') from generate_series(1, 2) $$, array[1000, 201],
    'the cleanup deletes a thousand at a time');

select * from finish();
rollback;
