begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z');

create function pg_temp.state(name text) returns text language sql as $$
    select role || ' ' || state from operators where operator = name;
$$;
create function pg_temp.accepting(token text) returns text language sql as $$
    select tests.verdict(format('accept_invitation(tests.sha(%L))', token));
$$;
create function pg_temp.enrolling(token text, hash text = '$argon2id$', step integer = 1) returns text
language sql as $$
    select tests.verdict(format($f$enroll_operator(tests.sha(%L), %L, '\x00', %L)$f$, token, hash, step));
$$;

select is(tests.verdict('invite_operator(' || arguments || ')'), error, 'no invitation for ' || arguments)
from (values
    ($$null, 'admin'$$, 'missing_argument'), ($$' ', 'admin'$$, 'invalid_name'),
    ($$'ann', null$$, 'invalid_argument'), ($$'ann', 'owner'$$, 'invalid_argument'),
    ($$'ann', 'admin', '0'$$, 'invalid_argument'), ($$'ann', 'admin', '31 days'$$, 'invalid_argument')
) c (arguments, error);

create temporary table first as select * from invite_operator(' Ann ', 'viewer');
select is(pg_temp.state('ann'), 'viewer invited', 'a name is trimmed, and in lower case');
select is(expires_at, '2026-06-13T12:00Z', 'an invitation lasts 72 hours') from first;
create temporary table second as select * from invite_operator('ann', 'reviewer', '1 hour');
select is(pg_temp.accepting(invitation), 'invalid_invitation', 'a new one replaces it') from first;
select is(pg_temp.enrolling(invitation), 'invalid_invitation', 'an invitation is no enrollment') from second;
select is(pg_temp.accepting(null), 'invalid_invitation', 'and null is neither');
select tests.set_clock('2026-06-10T13:00Z');
select is(array[pg_temp.accepting(invitation), pg_temp.state('ann')], '{invalid_invitation, reviewer expired}',
    'it ends at its time') from second;

select tests.set_clock('2026-06-10T12:59Z');
create temporary table accepted as select a.* from second, accept_invitation(tests.sha(invitation)) a;
select is(pg_temp.accepting(invitation), 'invalid_invitation', 'it works once') from second;
select is(pg_temp.accepting(enrollment), 'invalid_invitation', 'an enrollment is no invitation') from accepted;
select is(array[pg_temp.enrolling(enrollment, step => null), pg_temp.enrolling(enrollment, '$2b$')],
    '{wrong_totp_code, missing_argument}', 'enrolling takes a code and Argon2id') from accepted;
select tests.set_clock('2026-06-10T13:29Z');
select is(pg_temp.enrolling(enrollment), 'invalid_invitation', 'within half an hour') from accepted;
select tests.set_clock('2026-06-10T13:28Z');
select enroll_operator(tests.sha(enrollment), '$argon2id$', '\x00', 1)::text from accepted;
select is(pg_temp.state('ann'), 'reviewer active', 'it gives the role of the invitation');
select is(pg_temp.enrolling(enrollment), 'invalid_invitation', 'and works once') from accepted;
select is(tests.verdict($$invite_operator('ANN', 'admin')$$), 'operator_exists', 'nobody is invited in her place');

select tests.act_as(create_api_key('shop', '{admin}'));
select is(tests.verdict($$invite_operator('bob', 'admin')$$), 'operator_required', 'an API key invites nobody');
select tests.act_as(null);

create temporary table admins as select name, tests.enroll(name) as token from unnest('{cy, dee, eve}'::text[]) name;
create temporary table sent as
select a.name, (invite_operator(a.name || '''s', 'admin')).invitation, tests.act_as(null)::text
from admins a, tests.act_as(a.token);
select disable_operator('cy')::text, set_operator_role('dee', 'reviewer')::text, set_operator_role('eve',
    'admin')::text;
select results_eq('select name, pg_temp.accepting(invitation) from sent order by 1',
    $$ values ('cy', 'invalid_invitation'), ('dee', 'invalid_invitation'), ('eve', 'ok') $$,
    'an invitation ends when its sender is no longer an admin');
select disable_operator('eve''s')::text;
select is(pg_temp.accepting(invitation), 'invalid_invitation', 'or its holder is disabled')
from sent where name = 'eve';

select * from finish();
rollback;
