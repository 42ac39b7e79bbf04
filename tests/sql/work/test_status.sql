begin;
select * from no_plan();

update earnest_private.installation set installed_at = now();
select is_empty('select * from earnest.status where ok is not true', 'a new installation needs no attention');
select set_eq('select section from earnest.status',
    array['version', 'functions', 'queue', 'set aside', 'effects', 'payouts', 'job'],
    'the status covers versions, edits, queues, rows set aside, effects, payouts and jobs');
select bag_eq($$ select item from earnest.status where section = 'job' $$,
    'select name from earnest.steps where every is not null', 'each job has a line');
select bag_eq('table earnest.queues',
    $$ select q, 0 as due, null::interval, 0 as scheduled, 0 as set_aside, false as late
        from unnest(
            '{arrivals, pending-postings, memberships, referrals, telegram-updates, reminders, outbox}'::text[]
        ) q $$,
    'an empty queue has a line too');

select tests.set_clock('2026-06-10T12:00Z');
select bag_eq($$ select item, ok from earnest.status where section = 'functions' $$,
    $$ values ('earnest_private.clock', false) $$, 'a function edited by hand is named');

select earnest.create_currency('PTS', 0);
select tests.report(tests.sample('ada', '2026-06-10T08:00Z'), tests.sample('ada', '2026-06-11T08:00Z'));
select earnest.grant_reward('ada', 'PTS', 1, 'timed', post_at => '2026-06-10T12:01Z');
select earnest.grant_reward('ada', 'PTS', 1, 'untimed', pending => true);
select tests.set_clock('2026-06-10T12:00:30Z');
select tests.report(tests.sample('ada', '2026-06-10T09:00Z'));
select bag_eq('select * from earnest.queues where due + scheduled > 0',
    $$ values ('arrivals', 2, interval '30 seconds', 1, 0, false), ('pending-postings', 0, null, 1, 0, false) $$,
    'a queue shows what is due, for how long, and what is scheduled');

create temporary view queue_status as
select item collate "default", ok, detail from earnest.status
where section = 'queue' and item in ('arrivals', 'pending-postings')
order by item;
select tests.set_clock('2026-06-10T12:01:30Z');
select results_eq('table queue_status',
    $$ values ('arrivals', false, '2 due, the oldest for 90 s, 1 scheduled'),
        ('pending-postings', true, '1 due, the oldest for 30 s, 0 scheduled') $$,
    'a queue needs attention once a row has been due for a minute');
select tests.drain(), tests.drain('pending-postings');
select results_eq('table queue_status',
    $$ values ('arrivals', true, '0 due, 1 scheduled'), ('pending-postings', true, '0 due, 0 scheduled') $$,
    'and no longer when the worker has caught up');

select * from finish();
rollback;
