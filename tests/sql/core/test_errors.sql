begin;
set local search_path = earnest, public;
select plan(9);

select is_empty($$select name from errors group by name having count(*) > 1$$, 'each error has its own name');
select is_empty($$select sqlstate from errors group by sqlstate having count(*) > 1$$, 'and its own SQLSTATE');
select is_empty($$select name from errors
    where (sqlstate ~ '^EA\d{3}$' and http_status between 400 and 599 and hint <> '') is not true$$,
    'of class EA, with an HTTP status and a hint');

create temp view raised as
select m[1] as name
from pg_proc p, regexp_matches(p.prosrc, $$\m(?:fail|refuse_unknown)\(\s*'(\w+)'$$, 'g') m
where p.pronamespace in ('earnest'::regnamespace, 'earnest_private'::regnamespace);
select set_has('select name from raised', $$values ('insufficient_funds'), ('unknown_user')$$,
    'the errors that functions raise can be listed');
select set_has('select name from errors', 'select name from raised', 'and each is in the catalogue');

create function pg_temp.refusal(call text, out code text, out message text, out hint text) language plpgsql as $$
begin
    execute 'select ' || call;
exception when others then
    get stacked diagnostics code = returned_sqlstate, message = message_text, hint = pg_exception_hint;
end $$;

select is((r.code, r.message, r.hint), (e.sqlstate, $$unknown_user: there is no user '100%s'$$::text, e.hint),
    'a refusal has its SQLSTATE, its name, the offending value as given, and its hint')
from pg_temp.refusal($$get_user('100%s')$$) r, errors e where e.name = 'unknown_user';
select is(code, 'EA010', 'the refusal of an item keeps its SQLSTATE') || E'\n' || alike(hint, 'The fields are user, %',
    'and its hint')
from pg_temp.refusal($$grant_rewards('[{"usr": "ann"}]')$$);
select cmp_ok(length(message), '<', 400, 'a huge value is cut short')
from pg_temp.refusal($$upsert_user('ann', repeat('x', 100000))$$);

select * from finish();
rollback;
