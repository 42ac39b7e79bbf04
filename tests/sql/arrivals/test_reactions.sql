begin;
select * from no_plan();

select columns_are('earnest_private', 'arrival_reactions',
    '{id, user_id, kind, local_date, occurred_at, ref_id, line_encrypted, generated_at, created_at}'::name[]);
select has_index('earnest_private', 'arrival_reactions', name, columns::name[], name || ' covers ' || columns)
from (values
    ('arrival_reactions_user_id_kind_local_date_key', '{user_id, kind, local_date}'),
    ('arrival_reactions_user_id_local_date_idx', '{user_id, local_date}'),
    ('arrival_reactions_created_at_idx', '{created_at}')
) i (name, columns);
select index_is_unique('earnest_private', 'arrival_reactions', 'arrival_reactions_user_id_kind_local_date_key');

-- The first wins
select tests.set_clock('2026-06-10T12:00Z');
select tests.report(tests.sample('ada', '2026-06-10T11:00Z', ref => 'm'));
select is(tests.marked_days('ada'), '{}', 'storing a sample writes no marker: the worker does');
select tests.set_clock('2026-06-10T12:01Z');
select tests.report(tests.sample('ada', '2026-06-10T07:00Z', ref => 'a'),
    tests.sample('ada', '2026-06-10T12:00Z', ref => 'z'));
select tests.drain();
select results_eq(
    $$ select local_date, occurred_at, ref, arrived_at from earnest.arrival_reactions $$,
    $$ values (date '2026-06-10', timestamptz '2026-06-10T11:00Z', 'm', timestamptz '2026-06-10T12:00Z') $$,
    'of the samples that wait for the worker, the first to arrive makes the marker');
select is((select num_nulls(line_encrypted, generated_at) from earnest_private.arrival_reactions), 2,
    'a marker needs no line');

create temporary table first_marker as select * from earnest.arrival_reactions;
select tests.report(tests.sample('ada', '2026-06-10T11:30Z', 5, 'm'));
select tests.walk('ada', '2026-06-10T13:00Z', 1, occurred_at => '2026-06-09T10:00Z');
select bag_eq('table earnest.arrival_reactions', 'table first_marker',
    'neither a revision nor a sample of yesterday replaces or joins the day''s marker');

select tests.report(tests.sample('ada', '2026-06-10T13:00Z', kind => 'sleep'),
    tests.sample('bob', '2026-06-10T13:00Z'));
select tests.report(tests.sample('ada', '2026-06-10T11:30Z', 5, 'm'));
select tests.set_clock('2026-06-11T00:00Z');
select tests.report(tests.sample('ada', '2026-06-10T11:30Z', 6, 'm'));
select tests.drain();
select bag_eq('select user_ref, kind, local_date from earnest.arrival_reactions',
    $$ values ('ada', 'steps', date '2026-06-10'), ('ada', 'sleep', '2026-06-10'), ('bob', 'steps', '2026-06-10'),
        ('ada', 'steps', '2026-06-11') $$,
    'each user, kind and day of arrival has a marker of its own, which a revision can make');

select tests.set_clock('2026-06-11T10:00Z');
select tests.report(tests.sample('batch', '2026-06-11T09:00Z', ref => 'a'),
    tests.sample('batch', '2026-06-11T08:00Z', ref => 'b'));
select tests.drain();
select is(tests.marked_days('batch'), '{2026-06-11}', 'a batch makes one marker');

select earnest.upsert_user('tokyo', 'Asia/Tokyo');
select tests.walk('tokyo', '2026-06-11T14:59Z', 1), tests.walk('tokyo', '2026-06-11T15:00Z', 1);
select is(tests.marked_days('tokyo'), '{2026-06-11, 2026-06-12}', 'the day of arrival is the user''s');

select earnest.upsert_user('flyer', 'Europe/Berlin');
select tests.walk('flyer', '2026-06-11T16:00Z', 1);
select earnest.upsert_user('flyer', 'Asia/Tokyo');
select tests.walk('flyer', '2026-06-11T17:00Z', 1);
select is(tests.marked_days('flyer'), '{2026-06-11}', 'a change of zone makes no second marker that day');

-- Just in
select tests.walk('cy', '2026-06-12T23:30Z', 1, occurred_at => '2026-06-12T15:30Z');
select tests.set_clock('2026-06-12T23:31Z');
select results_eq($$ select occurred_at from earnest.just_in('cy') $$, $$ values (timestamptz '2026-06-12T15:30Z') $$,
    'a sample eight hours old that arrived a minute ago is just in');
select tests.set_clock('2026-06-13T02:29:59Z');
select tests.report(tests.sample('cy', '2026-06-13T02:00Z', kind => 'sleep'), tests.sample('bob', '2026-06-13T02:00Z'));
select tests.drain();
select results_eq($$ select kind collate "default" from earnest.just_in('cy') $$, array['sleep', 'steps'],
    'it stays just in past midnight, behind what is newer');
select tests.set_clock('2026-06-13T02:30Z');
select results_eq($$ select kind collate "default" from earnest.just_in('cy') $$, array['sleep'], 'for three hours');

select tests.report(tests.sample('dee', '2026-06-13T02:30Z'));
select tests.set_clock('2026-06-13T06:00Z'), tests.drain();
select is(tests.marked_days('dee'), '{2026-06-13}', 'a worker that comes hours late writes the marker');
select is_empty($$ select earnest.just_in('dee') $$, 'but cannot make it just in');

-- Removal
delete from earnest_private.users where user_ref = 'dee';
select is_empty($$ select 1 from earnest_private.arrival_reactions where created_at = '2026-06-13T02:30Z' $$,
    'deleting a user''s row deletes their markers');
select is(
    (select confupdtype::text from pg_constraint where conname = 'arrival_reactions_user_id_fkey'), 'c',
    'and a change of its id cascades');

select tests.walk('eve', '2026-06-13T07:00Z', 1);
select tests.report(tests.sample('eve', '2026-06-13T07:00Z', kind => 'sleep'));
select earnest.erase_user('eve')::text, tests.drain();
select is_empty($$ select 1 from earnest_private.arrival_reactions where created_at = '2026-06-13T07:00Z' $$,
    'an erased user keeps no marker, and gets none for what was queued');

select tests.set_clock('2026-06-26T23:30Z'), tests.drain('arrival-reaction-cleanup');
select bag_eq('select user_ref, local_date from earnest.arrival_reactions',
    $$ values ('cy', date '2026-06-12'), ('cy', '2026-06-13'), ('bob', '2026-06-13') $$,
    'the cleanup prunes the markers that are more than 14 days old');
select isnt_empty($$ select 1 from earnest.samples where user_ref = 'ada' $$, 'and leaves their samples');

select * from finish();
rollback;
