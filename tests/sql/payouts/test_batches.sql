begin;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z'), tests.pay_out_by('manual'), tests.pay_out_by('manual', 'GEM');
select tests.pay_out_by('crypto_pay', 'TON'), tests.subscribe('app', '{payouts.capped}');
create function pg_temp.payees(batch integer) returns text[] language sql as $$
    select array(select l.user_ref from earnest.payout_batch_lines(batch) l)
$$;

select throws_like($$ select earnest.create_payout_batch('PTS') $$, 'nothing_to_pay: %', 'no batch is empty');
select tests.cash_out(u) from unnest('{ann, bob, cat, dan, eve}'::text[]) u;
select tests.cash_out('gem', currency => 'GEM'), tests.cash_out('ton', currency => 'TON'), earnest.suspend_user('bob');
select tests.cash_out('unreviewed', 1000000);
select throws_like($$ select earnest.create_payout_batch('TON') $$, 'nothing_to_pay: %',
    'or takes another provider''s');
select earnest.configure(hold_payouts => true);
select throws_like($$ select earnest.create_payout_batch('PTS') $$, 'payouts_held: %', 'or is made during a hold');
select earnest.configure(hold_payouts => false);
select throws_like($$ select earnest.create_payout_batch('PTS', 10001) $$, 'invalid_argument: size %', 'or is huge');

select results_eq($$ select batch, payouts, open, amount from earnest.create_payout_batch('PTS', 3) $$,
    'values (1, 3::bigint, 3::bigint, 303::numeric)', 'refusals use up no number');
select is(pg_temp.payees(1), '{ann, cat, dan}', 'a batch takes the oldest, but for those that are stopped');
select is(pg_temp.payees((earnest.create_payout_batch('PTS')).batch), '{eve}',
    'the next takes the rest that are approved in that currency');
select is(array(select batch from earnest.list_payout_batches()), '{2, 1}', 'batches are listed newest first');
select is(array(select batch from earnest.list_payout_batches(2)), '{1}', 'by cursor');
select throws_like($$ select tests.reject_payout('ann') $$, 'wrong_withdrawal_status: %', 'a batch has left');
select throws_like($$ select tests.mark_payout('bob', true) $$, 'wrong_withdrawal_status: %',
    'what has not left cannot be marked');
select throws_like($$ select earnest.mark_payout((tests.payout_of('ann')).id, 1, true) $$, 'stale_%',
    'nor can anything from a stale screen');
select throws_like('select earnest.mark_payout_batch(1, null)', 'missing_argument: %', 'marking needs an outcome');
select throws_like('select earnest.mark_payout_batch(3, true)', 'unknown_batch: %', 'and a batch');

select tests.mark_payout('cat', false), earnest.suspend_user('dan');
select is((earnest.mark_payout_batch(1, true, 'wire 1')).open, 0::bigint, 'marking a batch settles what is open');
select earnest.mark_payout_batch(1, false);
select results_eq('select user_ref, status from earnest.payout_batch_lines(1)',
    $$ values ('ann', 'paid'), ('cat', 'failed'), ('dan', 'paid') $$,
    'an exception keeps its outcome, a later suspension undoes nothing, and neither does marking again');
select is(earnest.balance('cat', 'PTS'), 101::numeric, 'not paid is refunded');
select earnest.erase_user('ann')::text;
select is(pg_temp.payees(1), '{null, cat, dan}', 'an erased user''s line stays, without the name');

select tests.payout_clock_on('169 hours');
select is(tests.payout_alarms(), '{unsettled}', 'a batch left open for a week needs attention');

select earnest.set_withdrawal_policy('PTS', daily_cap => 250);
select tests.cash_out('fay', 200), tests.cash_out('gus', 100), tests.cash_out('hal', 20), tests.cash_out('ida', 30);
select is(pg_temp.payees((earnest.create_payout_batch('PTS', 3)).batch), '{fay, hal}', 'a batch keeps to the cap');
select is(pg_temp.payees((earnest.create_payout_batch('PTS')).batch), '{ida}', 'as do a day''s batches together');
select throws_like($$ select earnest.create_payout_batch('PTS') $$, 'nothing_to_pay: %', 'until it is full');
select is((select count(*) from tests.received('app')), 1::bigint, 'the app is told once');

select is_empty('select * from earnest.reconcile()', 'the books are in order');
select * from finish();
rollback;
