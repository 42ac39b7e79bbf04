begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z'), tests.subscribe('app');
create temporary table staff as select role, tests.enroll(role, role) as token from operator_roles;

create function pg_temp.may(name text, scope text default 'read') returns text language sql as $$
    select tests.verdict(format('authorize(tests.sha(%L), %L)', token, scope)) from staff where role = name;
$$;
create function pg_temp.tries(name text, times integer) returns text language plpgsql as $$
begin
    perform begin_sign_in(name) from generate_series(1, times);
    return tests.verdict(format('begin_sign_in(%L)', name));
end;
$$;

select results_eq(
    $$ select role, array(
        select s from unnest('{read, reviews, users, messages, payouts, admin, postings, arrivals, claims, telegram}'
            ::text[]) s where pg_temp.may(role, s) <> 'role_too_low'
    )::text from staff order by 1 $$,
    $$ values ('admin', '{read,reviews,users,messages,payouts,admin}'), ('reviewer', '{read,reviews}'),
        ('viewer', '{read}') $$, 'each role has its scopes, and none can post');
select set_operator_role('viewer', 'reviewer')::text;
select is(pg_temp.may('viewer', 'reviews'), 'ok', 'a new role applies to a sign-in that is open');
select is(tests.verdict(call), 'unknown_operator', call)
from unnest(array[$$set_operator_role('x', 'admin')$$, $$disable_operator('x')$$]) call;

-- Codes
select is(tests.verdict(format('finish_sign_in(''admin'', %L, %L)', hash, step)), verdict, description)
from (values
    ('$argon2id$', 2, 'ok', 'a later code signs in'),
    ('$argon2id$', 1, 'sign_in_refused', 'one that was used does not'),
    ('$argon2id$', 0, 'sign_in_refused', 'nor an earlier one'), ('$argon2id$', null, 'sign_in_refused', 'nor none'),
    ('$argon2id$old', 2, 'sign_in_refused', 'nor a password that has been replaced'),
    (null, 2, 'sign_in_refused', 'nor no password')
) c (hash, step, verdict, description);

-- The throttle
select is(array[pg_temp.tries('admin', 4), pg_temp.tries(' ADMIN', 1)], '{ok, too_many_sign_ins}',
    'a name has five tries, however it is written');
select is(pg_temp.tries('nobody', 5), 'too_many_sign_ins', 'and so has one that is nobody''s');
select is(array(select subject::text from audit_log where action = 'operator.last_try'), '{admin}',
    'which, as it may be a mistyped password, is not logged');
select is(pg_temp.may('admin'), 'ok', 'a sign-in that is open goes on');
select tests.set_clock('2026-06-10T12:14:59Z');
select throws_like($$ select begin_sign_in('admin') $$, '% until 2026-06-10T12:15:00%', 'the refusal says until when');
select tests.set_clock('2026-06-10T12:15Z');
select is(pg_temp.tries('admin', 4), 'ok', 'then there are five more');
select finish_sign_in('admin', '$argon2id$', 2)::text;
select is(pg_temp.tries('admin', 4), 'ok', 'as there are after signing in');

-- The end of a sign-in
select disable_operator('reviewer')::text, disable_operator('reviewer')::text;
select is(pg_temp.may('reviewer'), 'unauthorized', 'disabling ends a sign-in');
select is((select (password_hash, sealed_totp) is null from begin_sign_in('reviewer')), true, 'and the credentials');
select is(tests.verdict($$finish_sign_in('reviewer', '$argon2id$', 9)$$), 'sign_in_refused', 'and one under way');
select tests.enroll('reviewer', 'reviewer');
select is(pg_temp.may('reviewer'), 'unauthorized', 'enrolling again does not revive it');

select tests.act_as(token) from staff where role = 'admin';
select is(sign_out(), 'admin', 'an operator signs out');
select is(pg_temp.may('admin'), 'unauthorized', 'which ends that sign-in');
select is(count(*), 1::bigint, 'and not their other one')
from earnest_private.operator_sign_ins s join earnest_private.operators o on o.id = s.operator_id
where o.name = 'admin';
select tests.act_as(null);
select is(tests.verdict('sign_out()'), 'operator_required', 'psql has no sign-in to end');

select tests.set_clock('2026-06-10T23:59:59Z');
select is(pg_temp.may('viewer'), 'ok', 'a sign-in lasts');
select tests.set_clock('2026-06-11T00:00Z');
select is(pg_temp.may('viewer'), 'unauthorized', 'for 12 hours');
select tests.set_clock('2026-06-11T00:01Z'), run_step('sign-in-cleanup')::text;
select is(array[(select count(*) from earnest_private.operator_sign_ins),
    (select count(*) from earnest_private.sign_in_tries)], '{2, 0}', 'the job deletes only what has expired');

select is(count(*), 1::bigint, 'disabling twice is one event')
from earnest_private.outbox_messages where payload ->> 'type' = 'operator.disabled';
select * from finish();
rollback;
