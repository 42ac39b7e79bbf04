begin;
select * from no_plan();
select tests.set_clock('2026-06-10 12:00Z'), tests.pay_out_by('crypto_pay');

select tests.cash_out('ann');
select count(*)::text from earnest.claim_payout('crypto_pay', md5('any')::uuid, 'first app');
select tests.settle_payout('ann', 'unknown'), tests.payout_clock_on('1 s');
select is((select id from earnest.claim_payout('crypto_pay', md5('any')::uuid, 'second app')), null,
    'another account neither looks up nor sends a payout that may have left');
select tests.payout_clock_on('1 min');
select is((select look_up from earnest.claim_payout('crypto_pay', md5('any')::uuid, 'first app')), true,
    'the first account still does');
select tests.settle_payout('ann', 'paid');

select tests.cash_out('bob'), tests.call_provider('unknown');
select is(tests.mark_payout('bob', false), 'failed', 'an operator may refund an unknown outcome');
select tests.payout_clock_on('1 min');
select is(tests.call_provider('unknown'), 'look up bob', 'which is looked up all the same');
select tests.payout_clock_on('1 s');
select is(tests.call_provider('paid'), 'look up bob', 'until the provider answers');
select results_eq($$ select user_ref::text collate "default", contradiction from earnest.list_contradictions() $$,
    $$ values ('bob', 'paid, but the withdrawal was refunded') $$, 'so that a wrong refund is seen');

select tests.cash_out('cat'), tests.call_provider('unknown'), tests.mark_payout('cat', false);
select tests.payout_clock_on('1 min'), tests.call_provider('absent'), tests.payout_clock_on('1 hour');
select is(array[tests.claim_payout(), tests.payout_state('cat')], '{null, failed not_paid}',
    'a right one is never sent');

select earnest.set_withdrawal_policy('PTS', daily_cap => 404);
select tests.cash_out('dan'), tests.claim_payout(), tests.cash_out('eve');
select is(tests.claim_payout(worker => 'other'), null, 'the cap has no room while a call is under way');
select tests.settle_payout('dan', 'halted'), tests.reject_payout('dan'), earnest.resume_payouts('crypto_pay');
select is(tests.call_provider('paid'), 'send eve', 'the room that it gives back is used the same day');

select tests.pay_out_by('manual', 'CASH');
select tests.cash_out('fay', currency => 'CASH'), tests.cash_out('gus', currency => 'CASH');
select earnest.create_payout_batch('CASH');
select count(*)::text from earnest.check_payouts(jsonb_build_array(
    jsonb_build_object('id', (tests.payout_of('fay')).id, 'amount', 7),
    jsonb_build_object('id', (tests.payout_of('gus')).id)
), 'manual');
select throws_like('select earnest.mark_payout_batch(1, false)', 'payout_in_doubt: %',
    'a batch does not refund a line that was reported as paid');
select is((select action from earnest.list_audit_log(user_ref => 'gus') limit 1), 'withdrawal.paid',
    'what a check settles is in the audit log');
select is_empty('select * from earnest.reconcile()', 'the ledger agrees');

select * from finish();
rollback;
