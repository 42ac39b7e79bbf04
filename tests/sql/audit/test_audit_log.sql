begin;
set local search_path = earnest, public;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z'), create_currency('PTS', 0), create_task('walk', 'PTS', 5, 'daily');
select upsert_user('ada')::text;

-- What a statement adds to the log.
create function pg_temp.logged(statement text) returns setof text language plpgsql as $$
declare
    v_last bigint := (select max(id) from audit_log);
begin
    execute statement;
    return query select concat_ws(' ', action, subject, before, after) collate "default"
    from audit_log where id > v_last order by id;
end;
$$;

select is(array(select pg_temp.logged(statement)), array_remove(array[expected], null), statement)
from (values
    ($$select update_task('walk', 7)$$, 'task.changed walk {"amount": "5"} {"amount": "7"}'),
    ($$select update_task('walk', 7)$$, null),
    ($$select configure(hold_payouts => true)$$,
        'settings.changed settings {"hold_payouts": false} {"hold_payouts": true}'),
    ($$select set_referral_policy('PTS', 1)$$, 'referral_policy.changed referral_policy '
        '{"currency": null, "referrer_amount": null} {"currency": "PTS", "referrer_amount": "1"}'),
    ($$select set_referral_policy(task => 'walk')$$,
        'referral_policy.changed referral_policy {"task": null} {"task": "walk"}'),
    ($$select create_webhook('app', 'https://example.com:8443/hook/path-secret?token=query-secret', '\x5ec2e7')$$,
        'webhook.created app {"url": "https://example.com:8443/...", "secret": "(secret)"}'),
    ($$update earnest_private.webhook_endpoints set url = 'https://me:pass@word@example.org'$$,
        'webhook.changed app {"url": "https://example.com:8443/..."} {"url": "https://example.org/..."}'),
    ($$select set_payer('app')$$, 'payout_provider.changed webhook {"webhook": null} {"webhook": "app"}')
) c (statement, expected);

select set_eq(
    $$ select pg_temp.logged($s$select create_box('chest', 'PTS', '[{"amount": 1, "weight": 2}]', '1 day')$s$) $$,
    array['box.created chest {"seed": "(secret)", "cooldown": "PT24H", "currency": "PTS"}',
        'box_prize.created chest {"place": "1", "amount": "1", "weight": "2"}'], 'a prize names its box');
select is(pg_temp.logged('update earnest_private.mystery_box_prizes set weight = 3'),
    'box_prize.changed chest {"place": "1", "weight": "2"} {"place": "1", "weight": "3"}', 'and its place');
select create_task('run', 'PTS', 1, requires => '{walk}')::text;
select is(after -> 'requires', '["walk"]', 'a task names those it requires') from list_audit_log('run');
select create_broadcast('news', 'Hello')::text, start_broadcast('news', '2026-07-01T00:00Z')::text;
select is(after, '{"send_at": "2026-07-01T00:00:00+00:00"}', 'a broadcast has its time')
from list_audit_log('news', page_size => 1);

create temporary table boss as select tests.enroll('boss') as token;
select is(array(select action || substr(actor, length(session_user) + 1) from audit_log
    where subject = 'boss' order by id),
    '{operator.created, operator.invited, operator.changed:boss, operator.signed_in:boss}',
    'an operator is invited by one person, and enrolls as another');
select is(pg_temp.logged('update earnest_private.operators set ' || change), 'operator.changed ' || expected, change)
from (values
    ($$role = 'viewer'$$, 'boss {"role": "admin"} {"role": "viewer"}'),
    ($$password_hash = '$argon2id$other'$$, 'boss {"password": "(secret)"} {"password": "(secret)"}'),
    ($$name = 'chief'$$, 'chief {"name": "boss"} {"name": "chief"}')
) c (change, expected);

set local role earnest_admin;
select pause_task('walk')::text;
reset role;
select is(actor || ' ' || login, 'earnest_admin ' || session_user, 'SET ROLE does not hide the login')
from list_audit_log(page_size => 1);

select suspend_user('ada', 'a private matter')::text, suspend_user('ada')::text, unsuspend_user('ada')::text;
select is(array(select action::text from list_audit_log(user_ref => 'ada')), '{user.unsuspended, user.suspended}',
    'a user''s rows are listed newest first');
select is(n.action::text, 'user.suspended', 'in pages')
from list_audit_log(page_size => 1) a, list_audit_log(cursor => a.id, page_size => 1) n;
select is(array(select action::text from list_audit_log(actor => 'earnest_admin')), '{task.changed}', 'and by actor');
select erase_user('ada')::text;
select is_empty($$ select from audit_log a where a::text ~ '\mada\M|private matter' $$,
    'erasure leaves nothing of a user');

select set_config('role', nspowner::regrole::text, true) from pg_namespace where nspname = 'earnest';
select throws_like(statement, 'append_only: %', 'not even the owner may ' || statement)
from unnest(array[
    'delete from earnest_private.audit_log', 'truncate earnest_private.audit_log',
    'update earnest_private.audit_log set actor = ''x'''
]) statement;
alter table earnest_private.audit_log disable trigger append_only;
reset role;
select is(array(select problem || ' ' || subject from reconcile()), '{guard_missing table audit_log}',
    'an owner who disables that is reported');

select * from finish();
rollback;
