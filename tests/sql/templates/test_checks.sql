begin;
set local search_path = earnest, tests, public;
select plan(44);

select throws_like(format('select save_template(''start'', %L)', body), 'invalid_text: %', format('refuses %L', body))
from unnest(array[
    '', E' \n', '<b></b>', '<b>a', 'a</b>', '<b><i>a</b></i>', 'a<br>b', '<script>a</script>', '<span>a</span>',
    'a < b', 'a & b', '&nbsp;', '&#xD800;', '&#55296;', '&#32;', '&#01;', E'a\x01', '<a href="https://{name}">a</a>',
    '&{name};', '{name}', '<b>{name}</b>'
]) body;
select lives_ok(format('select save_template(''start'', %L)', body), format('%L is taken', body))
from unnest(array[
    '<b>a <i>b</i></b>', '<a href="https://example.org/?a=1&amp;b=2">a</a>', '<span class="tg-spoiler">a</span>',
    '<pre><code class="language-sql">a</code></pre>', '&lt;&gt;&amp;&quot;&#8212;&#x1F600;', '{ } {a b}', 'Hi {name}'
]) body;
select lives_ok($$select save_template('claim_button', '<{task}> & go')$$, 'a button''s text is not HTML');

select throws_like(format('select save_template(''start'', %s)', body), 'limit_exceeded: %', body || ' is too long')
from unnest(array[
    $$repeat('x', 4097)$$, $$repeat('😀', 2049)$$, $$repeat('&#x1F600;', 2049)$$, $$repeat('<b></b>', 5000) || 'x'$$,
    $$repeat('x', 3969) || '{name}'$$
]) body;
select lives_ok($$select save_template('start', '<b>' || repeat('&lt;', 3968) || '{name}</b>')$$, 'tags do not count');
select throws_like(
    $$select save_template('reaction_line', repeat('x', 3700) || '{line}')$$, 'limit_exceeded: %',
    'a reaction line is allowed its whole length'
);

select throws_like($$select save_template('start', 'Hi {nmae}')$$, 'unknown_variable: %{nmae}%', 'a typo is named');
select throws_like($$select save_template('line_prompt', 'Hi {name}')$$, 'unknown_variable: %', 'a prompt has no name');
select throws_like(format('select save_template(%L, ''Hi'')', t), 'unknown_template: %', t || ' is no template')
from unnest('{strat, start:a, reminder:, reminder:none}'::text[]) t;
select throws_like($$select save_template('start', 'Hi', 'English!')$$, 'invalid_argument: %', 'a language is a tag');
select lives_ok(
    'select save_template(template, body, ''xx'') from templates where version = 0',
    'the built-in texts pass the checks'
);

select * from finish();
rollback;
