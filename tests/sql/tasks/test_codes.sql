begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z'), create_currency('PTS', 0);
select upsert_user(name) from unnest('{ada, bob, cy, dee, eve}'::text[]) name;
select create_task('quiz', 'PTS', 5, 'daily', verified_by => 'code', secret => 'Open Sesame');

create function pg_temp.guess_wrongly(user_ref text, times integer) returns text[] language sql as $$
    select array(select tests.prove(user_ref, 'quiz', 'guess ' || n) from generate_series(1, times) n);
$$;

select results_eq($$ select id, amount, state, error from claim_task('ada', 'quiz', 'k', 'sesame') $$,
    $$ values (null::uuid, null::numeric, 'started', 'wrong_code') $$, 'a wrong code comes back as a row');
select results_eq($$ select amount, error, replayed from claim_task('ada', 'quiz', 'k', E' open SESAME\n') $$,
    $$ values (5.0, null, false) $$, 'it uses up no key, and case and outer space do not count');
select ok((claim_task('ada', 'quiz', 'k', 'open sesame')).replayed, 'the right code is replayed');
select is(array[tests.prove('ada', 'quiz', 'open sesame'), tests.prove('ada', 'quiz', 'other')],
    '{already_claimed, already_claimed}', 'who cannot be paid learns nothing about the code');
select is_empty($$
    select from earnest_private.tasks t where t::text ilike '%sesame%'
    union all select from earnest_private.task_attempts a where a::text ilike '%sesame%' $$,
    'neither the code nor a guess is stored');

select is(array[tests.prove('bob', 'quiz', null), tests.prove('bob', 'quiz', ' '),
    tests.prove('bob', 'quiz', repeat('x', 2001))], '{missing_argument, invalid_argument, limit_exceeded}',
    'a guess is some text');
select is(pg_temp.guess_wrongly('bob', 6), array_fill('wrong_code'::text, '{5}') || '{too_many_guesses}',
    'an attempt has five guesses');
select throws_like($$ select claim_task('bob', 'quiz', 'k', 'open sesame') $$,
    'too_many_guesses: % until 2026-06-10T13:00:00Z', 'after which the right code is refused too');
select start_task('bob', 'quiz');
select is(tests.prove('bob', 'quiz', 'open sesame', '2026-06-10T12:59:59Z'), 'too_many_guesses',
    'starting again gives no new ones');
select is(tests.prove('bob', 'quiz', 'open sesame', '2026-06-10T13:00Z'), 'completed', 'the end of the hour does');

select pg_temp.guess_wrongly('cy', 4)::text;
select is(tests.prove('cy', 'quiz', 'open sesame'), 'completed', 'the fifth guess counts');

select upsert_user('dee', telegram_id => 4), pg_temp.guess_wrongly('dee', 3), tests.subscribe('app', '{task.expired}');
select erase_user('dee')::text, upsert_user('dee');
select is(pg_temp.guess_wrongly('dee', 3), '{wrong_code, wrong_code, too_many_guesses}',
    'erasure gives no new guesses');
select erase_user('dee')::text, upsert_user('deirdre', telegram_id => 4);
select is(tests.prove('deirdre', 'quiz', 'open sesame'), 'too_many_guesses', 'nor does a second, and a new name');
select move_telegram_id('eve', 4);
select is(tests.prove('eve', 'quiz', 'open sesame'), 'too_many_guesses', 'nor moving the Telegram id to another user');
select is(tests.prove('eve', 'quiz', 'open sesame', '2026-06-10T14:00Z'), 'completed', 'they come back with time');
select is(run_step('task-attempts'), 2, 'the attempts that erased users left behind expire');
select is_empty($$ select tests.received('app') $$, 'with no event about them');

select update_task('quiz', secret => 'new word');
select is(array[tests.prove('ada', 'quiz', 'open sesame', '2026-06-11T12:00Z'), tests.prove('ada', 'quiz', 'new word')],
    '{wrong_code, completed}', 'the code can be changed');

select is_empty('select * from reconcile()', 'all of this reconciles');
select * from finish();
rollback;
