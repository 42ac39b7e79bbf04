begin;
set local search_path = earnest, tests, public;
select plan(25);

do $$ begin perform set_clock('2026-05-01 12:00Z'); end $$;

select is((language, version)::text, '(en,1)', 'a text is saved in the default language')
from save_template('stop', 'One');
select is(version, 1, 'saving it again adds no revision') from save_template('stop', 'One');
select is(version, 2, 'another text does') from save_template('stop', 'Two');
select is(bot_ask(1, '/stop') ->> 'text', 'Two', 'and is said at once');
select is((version, body)::text, '(3,One)', 'a rollback is a new revision') from roll_back_template('stop', 1);
select is(array(select body from template_history('stop')), '{One, Two, One}', 'so the history stays whole');
select throws_like(s, 'append_only: %', 'not even the owner may ' || s)
from unnest(array[
    'update earnest_private.bot_template_versions set body = null', 'delete from earnest_private.bot_template_versions',
    'truncate earnest_private.bot_template_versions'
]) s;
select throws_like(format('select roll_back_template(%s)', a), 'unknown_template_version: %', a || ' is no revision')
from unnest(array[$$'stop', 4$$, $$'stop', null$$, $$'stop', 1, 'de'$$]) a;

do $$ begin perform save_template('stop', 'Tchau', 'pt'), save_template('stop', 'Falou', 'pt_BR'); end $$;
select is(
    bot_ask(id, '/stop', jsonb_build_object('language_code', language)) ->> 'text', said,
    format('a user of the language %L gets %s', language, said)
) from (values (2, 'pt-BR', 'Falou'), (3, 'pt-PT', 'Tchau'), (4, 'ja', 'One'), (5, '?', 'One')) t (id, language, said);
do $$ begin perform roll_back_template('stop', 0, 'pt-br'), roll_back_template('stop', 0); end $$;
select is(preview_template('stop', 'pt-br'), 'Tchau', 'a rollback to version 0 restores the fallback');
select alike(preview_template('stop', 'ja'), 'You will get no more%', 'which is the built-in text in the end');
do $$ begin perform configure(default_language => 'pt'); end $$;
select is(preview_template('stop', 'ja'), 'Tchau', 'the default language can be changed');

do $$ begin perform create_broadcast('news', 'News'); end $$;
select throws_like($$select roll_back_template('broadcast:news', 0)$$, 'invalid_text: %', 'a broadcast needs a text');

select is(preview_template('claim_paid'), '+[amount] [currency]', 'a preview names the values that it lacks');
select is(preview_template('help', body => 'Hi {name}', variables => '{"name": "<"}'), 'Hi &lt;', 'it takes a draft');
select is_empty($$select from template_history('help')$$, 'which it does not save');
select throws_like($$select preview_template('help', body => '<b>')$$, 'invalid_text: %', 'but checks');
select throws_like($$select preview_template('help', variables => '[]')$$, 'invalid_argument: %', 'values have names');

select * from finish();
rollback;
