begin;
set local search_path = earnest, public;
select plan(45);

do $$ begin
    perform create_currency('pts', 0), create_currency('gem', 0), upsert_user('ann'), upsert_user('bob');
    perform tests.set_clock('2026-05-01 12:00Z');
    perform grant_reward('ann', 'pts', 100, 'a', reason => 'order', reference => 'A-1', memo => 'Thanks');
    perform tests.set_clock('2026-05-02 12:00Z');
    perform grant_reward('ann', 'gem', 2, 'b', reason => 'order', reference => 'A-2');
    perform tests.set_clock('2026-05-03 12:00Z'), spend('ann', 'pts', 30, 'c', reason => 'shop', reference => 'A-1');
    perform tests.set_clock('2026-05-04 12:00Z'), transfer('ann', 'bob', 'pts', 4, 'd');
    perform tests.set_clock('2026-05-05 12:00Z');
    perform grant_reward('bob', 'pts', 5, 'e', reason => 'order', reference => 'A-1');
    perform grant_reward('ann', 'pts', 6, 'f', pending => true, reason => 'order');
end $$;
create function pg_temp.cursor_at(numeric) returns text return (select id::text from transactions where amount = $1);

select is(balance('ann', 'pts', '2026-05-01 15:00+04'), 0.0,
    'an entry at 12:00Z is not in the balance as of 15:00+04:00');
select is(balance('ann', 'pts', '2026-05-01 16:00+04'), 100.0, 'and is, as of its own instant');
select is(balance('ann', 'pts', '2026-05-04 11:59:59.999999Z'), 70.0, 'a balance as of a time sums what came before');
select is(balance('ann', 'pts', '2999-01-01Z'), 66.0, 'as of the future, it is the present one');

select is(array_agg((kind, currency, amount, balance, other_user, memo)::text),
    array['(transfer,pts,-4,66,bob,)', '(spend,pts,-30,70,,)', '(grant,gem,2,2,,)', '(grant,pts,100,100,,Thanks)'],
    'a statement runs newest first over all currencies, with signed amounts and the balance after each')
from statement('ann');
select is(array_agg((amount, other_user)::text), array['(5,)', '(4,ann)'], 'the receiver of a transfer sees its sender')
from statement('bob');
select is(array_agg(amount), '{-4,-30,100}', 'a statement by currency') from statement('ann', 'pts');
select is(array_agg(amount), '{2,100}', 'by reason') from statement('ann', reason => 'order');
select is(array_agg(amount), '{-30,100}', 'by reference, without those of other users')
from statement('ann', reference => 'A-1');
select is(array_agg(amount), '{100}', 'by all three') from statement('ann', 'pts', 'order', 'A-1');
select is(array_agg(amount), '{100}', 'a page is filled after filtering')
from statement('ann', 'pts', 'order', page_size => 1);
select is(array_agg(amount), '{2}', 'a cursor goes on across currencies')
from statement('ann', cursor => pg_temp.cursor_at(30), page_size => 1);
select is(array_agg(amount), '{100}', 'and within a reference')
from statement('ann', reference => 'A-1', cursor => pg_temp.cursor_at(30));
select is_empty($$select * from statement('ann', cursor => pg_temp.cursor_at(100))$$,
    'the page after the last is empty');
select throws_like($$select statement('ann', cursor => pg_temp.cursor_at(5))$$, 'invalid_cursor: %',
    'the cursor of another user is refused');
select throws_like($$select statement('eve')$$, 'unknown_user: %', 'an unknown user has no statement');
select throws_like($$select statement('ann', 'eur')$$, 'unknown_currency: %', 'nor has an unknown currency');

select is(array_agg(amount), '{5,30,100}', 'a reference finds the transactions of all users, newest first')
from find_transactions(reference => 'A-1');
select is(array_agg(amount), '{6,5,2,100}', 'a reason finds pending ones too')
from find_transactions(reason => 'order');
select is(array_agg(amount), '{5,4,30,100}', 'a currency alone finds what was posted in it')
from find_transactions(currency => 'pts');
select is(array_agg(amount), '{5,100}', 'a reason narrows a reference') from find_transactions('order', 'A-1');
select is(array_agg(amount), '{2}', 'a currency narrows a reason') from find_transactions('order', currency => 'gem');
select is_empty($$select * from find_transactions(reference => 'A-1', currency => 'gem')$$, 'and a reference');
select is(array_agg(amount), '{30}', 'a reference is paged')
from find_transactions(reference => 'A-1', cursor => pg_temp.cursor_at(5), page_size => 1);
select is(array_agg(amount), '{2}', 'so is a reason')
from find_transactions(reason => 'order', cursor => pg_temp.cursor_at(5), page_size => 1);
select is(array_agg(amount), '{4,30}', 'and a currency')
from find_transactions(currency => 'pts', cursor => pg_temp.cursor_at(5), page_size => 2);
select throws_like($$select find_transactions(currency => 'pts', cursor => pg_temp.cursor_at(6))$$, 'invalid_cursor: %',
    'what was never posted is no cursor of a currency, and does not start its list again');
select throws_like($$select find_transactions()$$, 'missing_argument: %', 'a search needs something to search by');

select throws_like(format('select %s, %s)', list, argument), refusal, format('%s) refuses %s', list, argument))
from unnest(array[$$statement('ann'$$, $$find_transactions('order'$$, $$pending_transactions('ann'$$]) list
cross join (values
    ($$cursor => 'page 2'$$, 'invalid_cursor: %page 2%'), ('cursor => gen_random_uuid()::text', 'invalid_cursor: %'),
    ('page_size => 0', 'invalid_argument: page_size%'), ('page_size => 1001', 'limit_exceeded: page_size%1,000%')
) arguments (argument, refusal);

create temp table seen (place serial, amount numeric);
do $$
declare
    v_cursor text;
    v_line statement_line;
begin
    perform grant_reward('bob', 'gem', n, 'tie ' || n) from generate_series(1, 5) n;
    for page in 1..4 loop
        for v_line in select * from statement('bob', 'gem', cursor => v_cursor, page_size => 2) loop
            insert into seen (amount) values (v_line.amount);
            v_cursor := v_line.id;
        end loop;
        perform grant_reward('bob', 'gem', 99, 'meanwhile ' || page);
    end loop;
end $$;
select is(array_agg(amount order by place), '{5,4,3,2,1}',
    'entries with one timestamp appear once each, in pages of 2, while writes go on') from seen;

do $$ begin perform tests.set_clock('2026-04-01Z'), spend('ann', 'pts', 60, 'after the clock stepped back'); end $$;
select is((balance('ann', 'pts'), balance('ann', 'pts', '2026-05-03 12:00Z'))::text, '(6,70)',
    'a clock that steps back loses no posting and changes no past');

do $$ begin perform grant_reward('bob', 'pts', 1, 'many ' || n) from generate_series(1, 1000) n; end $$;
select is(count(*), 100::bigint, 'a page has 100 rows by default') from statement('bob');
select is(count(*), 1000::bigint, 'and up to 1,000') from statement('bob', page_size => 1000);
select is_empty('select * from reconcile()', 'the ledger reconciles');

select * from finish();
rollback;
