begin;
set local search_path = earnest, public;
select plan(18);

-- Who gets a broadcast to that segment. The count that was taken beforehand must agree.
create function pg_temp.reached(p_segment text) returns text[] language plpgsql as $$
declare
    v_name text := gen_random_uuid();
    v_counted bigint;
    v_sent text[];
begin
    execute format('select create_broadcast(%L, %L, %s)', v_name, 'Hi', p_segment);
    v_counted := count_broadcast(v_name);
    perform start_broadcast(v_name);
    v_sent := tests.send_unasked();
    assert v_counted = cardinality(v_sent), format('counted %s, and sent %s', v_counted, v_sent);
    return array(select split_part(s, ':', 1) from unnest(v_sent) s order by 1);
end $$;

do $$ begin
    perform tests.set_clock('2026-01-01Z'), create_currency('PTS', 0), create_currency('GEM', 0);
    perform tests.add_listeners('{ann, bob, cy, di, muted, suspended, erased}'), upsert_user('offline');
    perform set_preferences('muted', muted => true), suspend_user('suspended'), erase_user('erased');
    perform set_preferences('ann', language => 'pt-BR'), set_preferences('bob', language => 'pt');
    perform set_preferences('cy', language => 'de'), grant_reward('ann', 'PTS', 10, 'a');
    perform tests.report(tests.sample('di', '2099-01-01'));

    perform tests.set_clock('2026-04-10Z');
    perform record_arrivals('[
        {"user": "cy", "kind": "a", "occurred_at": "2026-04-10"},
        {"user": "cy", "kind": "z", "occurred_at": "2026-01-01"}
    ]');
    perform tests.drain(), tests.set_clock('2026-04-30Z'), run_step('arrival-reaction-cleanup');
    perform grant_reward('bob', 'PTS', 20, 'b'), grant_reward('bob', 'GEM', 5, 'c'), tests.add_listeners('{new}');
end $$;

select is(pg_temp.reached('null'), '{ann, bob, cy, di, new}', 'everyone is those who can be reached and want to be');
select is(pg_temp.reached($$'{pt}'$$), '{ann, bob}', 'a language takes in its regions');
select is(pg_temp.reached($$'{PT_br, de}'$$), '{ann, cy}', 'a region keeps to itself');
select is(pg_temp.reached($$'{en}'$$), '{di, new}', 'a user with no language has the default one');
select is(pg_temp.reached('active_within_days => 7'), '{bob}', 'a posting is activity, and a future sample is none');
select is(pg_temp.reached('active_within_days => 30'), '{bob, cy}', 'a sample counts after its reaction is pruned');
select is(pg_temp.reached('inactive_for_days => 30'), '{ann, di}', 'a user who has just joined is not inactive');
select is(pg_temp.reached($$currency => 'PTS', min_balance => 10$$), '{ann, bob}', 'min_balance is inclusive');
select is(pg_temp.reached($$currency => 'PTS', max_balance => 10$$), '{ann, cy, di, new}', 'no wallet holds nothing');
select is(pg_temp.reached($$'{pt}', currency => 'GEM', max_balance => 0$$), '{ann}', 'every condition must hold');
select is(pg_temp.reached($$'{fr}'$$), '{}', 'a segment may be empty');
select is(array(select distinct state from broadcasts), '{finished}', 'each of these broadcasts has finished');

select throws_like($$select create_broadcast('b', 'Hi', '{}')$$, 'missing_argument: %', 'no language is not all');
select throws_like($$select create_broadcast('b', 'Hi', '{null}')$$, 'invalid_argument: %', 'null is no language');
select throws_like($$select create_broadcast('b', 'Hi', min_balance => 1)$$, 'missing_argument: %',
    'a balance needs its currency');
select throws_like($$select create_broadcast('b', 'Hi', currency => 'PTS', min_balance => 2, max_balance => 1)$$,
    'invalid_argument: %', 'a range of balances cannot be upside down');
select throws_like($$select create_broadcast('b', 'Hi', currency => 'PTS', max_balance => 'NaN')$$,
    'invalid_argument: %', 'NaN is no balance');
select throws_like($$select create_broadcast('b', '<br>')$$, 'invalid_text: %', 'the text is checked');

select * from finish();
rollback;
