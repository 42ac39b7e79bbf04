begin;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z'), tests.pay_out_by('crypto_pay');

select tests.cash_out('ann');
select is(tests.call_provider('paid', report => '{"reference": "7", "asset": "usdt", "amount": "1.000"}'), 'send ann',
    'an approved payout is sent');
select results_eq($$ select status, reference from tests.payout_of('ann') $$, $$ values ('paid', '7') $$, 'and paid');
select is(tests.claim_payout(), null, 'and sent no more');

-- The provider pays, and the call times out
select tests.cash_out('bob');
select tests.call_provider('unknown');
select is(tests.payout_state('bob'), 'paying unknown', 'a time-out leaves the outcome unknown');
select is(earnest.balance('bob', 'PTS'), 0::numeric, 'and the money held');
select throws_like($$ select tests.reject_payout('bob') $$, 'wrong_withdrawal_status: %', 'nobody can reject it');
select throws_like($$ select earnest.cancel_withdrawal((tests.payout_of('bob')).id) $$, 'wrong_withdrawal_status: %',
    'or cancel it');
select is(tests.claim_payout(), null, 'the next call waits');
select tests.payout_clock_on('1 s');
select is(tests.call_provider('paid'), 'look up bob', 'and is a look-up');
select is(tests.payout_state('bob'), 'paid paid', 'which settles it');

select tests.cash_out('cat');
select tests.call_provider('unknown'), tests.payout_clock_on('1 s');
select is(tests.call_provider('absent'), 'look up cat', 'a look-up that finds nothing');
select is(tests.payout_state('cat'), 'paying unknown', 'refunds nothing');
select is(tests.call_provider('unsent'), 'send cat', 'and leads to a repeat');
select is(tests.payout_state('cat'), 'paying unknown', 'whose failure to connect says nothing of the first call');
select tests.payout_clock_on('2 s'), tests.call_provider('absent');
select is(tests.call_provider('refused'), 'send cat', 'when a repeat is refused');
select is(tests.call_provider('absent'), 'look up cat', 'and a look-up still finds nothing');
select is(tests.payout_state('cat'), 'paying unknown', 'the money stays held, since the first call may yet land');
select tests.payout_clock_on('1000 hours');
select is(tests.claim_payout(), null, 'no more calls are made');
select is(tests.payout_alarms(), '{given up, unsettled}', 'and the status asks for an operator');
select is(tests.mark_payout('cat', false), 'failed', 'who can refund it');
select tests.payout_clock_on('1 min'), tests.call_provider('absent');
select is(earnest.balance('cat', 'PTS'), 101::numeric, 'fee and all');
select is(tests.payout_alarms(), '{}', 'which clears the status');

-- Refusals
select tests.cash_out('dan'), tests.call_provider('refused');
select is(tests.payout_state('dan'), 'paying sent', 'a refusal alone refunds nothing');
select is(tests.call_provider('unknown'), 'look up dan', 'its look-up may fail');
select tests.payout_clock_on('1 s'), tests.claim_payout(worker => 'dies'), tests.payout_clock_on('30 s');
select is(tests.call_provider('absent'), 'look up dan', 'or be lost with its worker');
select results_eq($$ select status, reason from tests.payout_of('dan') $$, $$ values ('failed', 'REFUSED') $$,
    'the one that finds nothing refunds, with the provider''s reason');

select tests.cash_out('eve'), tests.call_provider('refused'), tests.call_provider('paid');
select is(tests.payout_state('eve'), 'paid paid', 'a refused payout that the look-up finds is paid');

select tests.cash_out('fay'), tests.call_provider('refused'), tests.call_provider('unsent');
select tests.payout_clock_on('1 s');
select is(tests.call_provider('unknown'), 'send fay', 'a send after an old refusal times out');
select tests.payout_clock_on('2 s'), tests.call_provider('absent');
select is(tests.payout_state('fay'), 'paying unknown', 'and that refusal does not refund it');
select tests.call_provider('paid');

-- A worker that outlasts its lease
select tests.cash_out('gus'), tests.claim_payout(worker => 'a'), tests.payout_clock_on('29 s');
select is(tests.claim_payout(worker => 'b'), null, 'nobody else gets a payout during its lease');
select throws_like($$ select tests.mark_payout('gus', false) $$, 'payout_under_way: %', 'nor can it be refunded');
select tests.payout_clock_on('1 s');
select is(tests.claim_payout(worker => 'b'), 'look up gus', 'after the lease, the next worker looks it up');
select is(tests.settle_payout('gus', o, 'a'), 'false', 'the first worker''s "' || o || '" counts for nothing')
from unnest('{unsent, halted, refused, absent}'::text[]) o;
select is(tests.payout_state('gus'), 'paying unknown', 'and changes nothing');
select tests.settle_payout('gus', 'paid', 'a');
select is(tests.payout_state('gus'), 'paid paid', 'but its "paid" counts');
select is(tests.settle_payout('gus', 'absent', 'b'), 'false', 'and the look-up that it overtook does not');

select tests.cash_out('hal'), tests.claim_payout(worker => 'a'), tests.payout_clock_on('30 s');
select tests.mark_payout('hal', false), tests.settle_payout('hal', 'paid', 'a');
select results_eq('select user_ref collate "default", contradiction from earnest.list_contradictions()',
    $$ values ('hal', 'paid, but the withdrawal was refunded') $$, 'a "paid" that follows a refund goes to review');
select is(tests.payout_state('hal'), 'failed not_paid', 'and moves nothing');

select throws_like($$ select tests.settle_payout('hal', 'lost') $$, 'invalid_argument: outcome %', 'a wrong outcome');
select throws_like($$ select tests.claim_payout('cash') $$, 'invalid_argument: provider %', 'a wrong provider');

select is_empty('select * from earnest.reconcile()', 'the books are in order');
select * from finish();
rollback;
