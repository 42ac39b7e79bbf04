begin;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z'), tests.pay_out_by('crypto_pay');

select tests.cash_out('ann'), tests.cash_out('bob'), tests.cash_out('cat');
select throws_like($$ select earnest.discard_messages('payout:crypto_pay') $$, 'invalid_argument: lane %',
    'payouts cannot be discarded');
select tests.call_provider('unsent'), tests.call_provider('unknown'), tests.call_provider('unsent'),
    tests.payout_clock_on('24 hours')
from generate_series(1, 12);
select is(array(select status from earnest.outbox), '{dead, dead, dead}', 'after twelve failures the calls stop');
select is(array[tests.payout_state('ann'), tests.payout_state('bob')], '{approved waiting, paying unknown}',
    'and nobody is refunded');

select tests.payout_clock_on('2000 hours'), earnest.run_step('outbox-cleanup');
select is((select count(*) from earnest.outbox), 3::bigint, 'the clean-up keeps a payout that was given up');
select is(tests.payout_alarms(), '{given up, unsettled}', 'and the status goes on naming it');

select tests.reject_payout('cat');
select throws_like($$ select earnest.retry_message(id) from earnest.outbox where user_ref = 'cat' $$,
    'not_retryable: %', 'one that was refunded cannot be retried');
select earnest.retry_message(id) from earnest.outbox where user_ref = 'bob';
select is(tests.call_provider('paid'), 'look up bob', 'the retry of an unknown outcome begins with a look-up');
select is(earnest.retry_dead_messages(include_unknown => true), 1, 'retrying all takes only what is open');
select is(tests.call_provider('paid'), 'send ann', 'and one that never left is sent');

select tests.pay_out_by('webhook'), tests.cash_out('dan'), tests.call_provider('accepted', 'webhook');
select tests.cash_out('eve'), earnest.configure(hold_payouts => true);
select tests.payout_clock_on('2000 hours'), earnest.run_step('outbox-cleanup');
select is(array(select user_ref::text from earnest.outbox), '{eve}', 'the clean-up takes finished calls, and no other');
select is(tests.call_back('dan', 'paid', 'late'), 'paid', 'a callback needs no message');

select is_empty('select * from earnest.reconcile()', 'the books are in order');
select * from finish();
rollback;
