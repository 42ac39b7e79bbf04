begin;
set local search_path = earnest, tests, public;
select plan(9);

do $$ begin
    perform set_clock('2026-05-01 12:00Z'), create_currency('pts', 0), upsert_user('ann', telegram_id => 1);
    perform save_template('start', 'Hi <b>{name}</b>!');
end $$;

select is(
    bot_ask(id, '/start', jsonb_build_object('first_name', name)) ->> 'text', format('Hi <b>%s</b>!', shown),
    format('the name %L is shown as %L', name, shown)
) from (values
    (2, 'a >_< & b', 'a &gt;_&lt; &amp; b'), (3, '{name} \1 %s', '{name} \1 %s'), (4, null, ''),
    (5, repeat('&', 65), repeat('&amp;', 64))
) t (id, name, shown);
select is(
    preview_template('start', body => code), code, format('%L is only text', code)
) from unnest(array['{{ 7 * 7 }} {% if x %}', '{name.__class__} {name!r}', $$'; select 1/0; -- %1$s \1$$]) code;

-- With every template replaced by its name, a word of any other origin would show.
do $$ begin
    perform save_template(template, concat('[', template, ']', case when 'lines' = any (variables) then '{lines}' end))
    from templates where version = 0;
end $$;
create temp table said (call jsonb);
create function pg_temp.talk() returns void language sql as $$
    insert into said select bot_ask(1, c) from unnest('{/start, /help, /balance, /tasks, /history}'::text[]) c;
$$;
do $$ begin
    perform pg_temp.talk();
    perform create_task('task ' || n, 'pts', 1, verified_by => 'nothing') from generate_series(10, 20) n;
    perform create_task('a walk', 'pts', 1, arrival_kind => 'steps', min_total => 5);
    perform grant_reward('ann', 'pts', 1, 'k');
    insert into said
    select jsonb_build_object('text', said_text)
    from unnest('{task 10, task 10, a walk}'::text[]) tapped,
        unnest(bot_tap(1, 'earnest:claim:' || (select id from earnest_private.tasks where name = tapped))) said_text;
    perform pg_temp.talk();
    insert into said select bot_ask(1, '/stop');
end $$;
select set_eq(
    $$select word from said, jsonb_path_query(call, 'strict $.**.text') t,
        regexp_split_to_table(t #>> '{}', '[][\n]+') word where word <> ''$$,
    $$select template from templates where version = 0 and template not in ('reaction_line', 'line_prompt')$$,
    'every text that the bot says is a template, and every template is said'
);

do $$ begin perform save_template('tasks_open', '<b>' || repeat('&amp;😀', 1000) || '</b>'); end $$;
select matches(
    bot_ask(1, '/tasks') ->> 'text', '^\[tasks\][^<]*(&amp;|😀)\.\.\.$',
    'a list that is too long is cut, with no markup split'
);

select * from finish();
rollback;
