begin;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z'), tests.pay_out_by('crypto_pay');
select tests.subscribe('app', '{payouts.paused, payouts.capped}');

-- Suspension and debt
select tests.cash_out('ann'), earnest.suspend_user('ann'), tests.cash_out('bob');
select is(tests.call_provider('paid'), 'send bob', 'a suspended user''s payout is passed over');
select is(tests.payout_state('ann'), 'approved suspension', 'and says why');
select earnest.unsuspend_user('ann'), tests.payout_clock_on('1 min');
select is(tests.call_provider('unknown'), 'send ann', 'it leaves within a minute of the suspension''s end');
select earnest.suspend_user('ann'), tests.payout_clock_on('1 s');
select is(tests.call_provider('absent'), 'look up ann', 'a suspension does not stop a look-up');
select is(tests.claim_payout(), null, 'but it stops a repeat');
select tests.payout_clock_on('1 min');
select is(tests.call_provider('paid'), 'look up ann', 'and look-ups go on, in case the lost call lands');

select tests.cash_out('cat'), earnest.create_currency('GEM', 0);
select earnest.spend('cat', 'GEM', 5, 'spent'), earnest.reverse_transaction(g.id, 'back', clawback => true)
from earnest.grant_reward('cat', 'GEM', 5, 'gems') g;
select is(tests.claim_payout(), null, 'a debt in any currency stops a payout');
select is(tests.payout_state('cat'), 'approved debt', 'and says so');
select earnest.grant_reward('cat', 'GEM', 5, 'repaid'), tests.payout_clock_on('1 min');
select is(tests.call_provider('paid'), 'send cat', 'until it is repaid');

select tests.cash_out('s' || n), earnest.suspend_user('s' || n) from generate_series(1, 100) n;
select tests.cash_out('dan');
select results_eq($$ select id from earnest.claim_payout('crypto_pay', gen_random_uuid()) $$, 'values (null::uuid)',
    'a claim that only put payouts off says to ask again');
select is(tests.call_provider('paid'), 'send dan', 'so a hundred stopped payouts do not hide the next');
select tests.reject_payout('s' || n) from generate_series(1, 100) n;

-- Out of funds
select tests.cash_out('eve'), tests.cash_out('fay'), tests.call_provider('halted');
select is(tests.payout_state('eve'), 'approved waiting provider', 'a provider out of funds refunds nobody');
select is(tests.claim_payout(), null, 'and gets no more calls');
select is(tests.payout_alarms(), '{provider crypto_pay}', 'the status names it');
select is(array(select e ->> 'type' from tests.received('app') e), '{payouts.paused}', 'and the app is told');
select earnest.resume_payouts('crypto_pay');
select is(tests.call_provider('unknown'), 'send eve', 'once it is resumed, the queue goes on where it stopped');

-- The switches
select earnest.configure(hold_payouts => true, hold_effects => true), tests.payout_clock_on('1 s');
select is(tests.claim_payout(), null, 'hold_effects stops every call');
select earnest.configure(hold_effects => false);
select is(tests.call_provider('absent'), 'look up eve', 'hold_payouts lets a look-up through');
select is(tests.claim_payout(), null, 'but no repeat, and no new payout');
select is(tests.payout_state('fay'), 'approved hold_payouts', 'which says why it waits');
select is(tests.payout_alarms(), '{hold}', 'as does the status');
select tests.payout_clock_on('1 min');
select is(tests.call_provider('paid'), 'look up eve', 'look-ups go on during the hold');
select earnest.configure(hold_payouts => false);
select is(tests.call_provider('paid'), 'send fay', 'payouts go on after it');

-- The daily cap
select tests.set_clock('2026-06-11T12:00Z'), earnest.set_withdrawal_policy('PTS', daily_cap => 250);
select tests.cash_out('gus', 200), tests.cash_out('hal', 100), tests.cash_out('ida', 50), tests.cash_out('jon', 60);
select is(tests.call_provider('unknown'), 'send gus', 'a payout within the cap leaves');
select is(tests.call_provider('unsent'), 'send ida', 'one beyond it is passed over for one that fills it');
select is(tests.claim_payout(), null, 'and nothing more fits');
select is(tests.payout_state('hal'), 'approved daily_cap', 'what waits says why');
select is(tests.payout_alarms(), '{daily cap of PTS}', 'as does the status');
select is(array(select e ->> 'type' from tests.received('app') e), '{payouts.capped}', 'the app is told once');
select tests.payout_clock_on('1 s'), tests.call_provider('absent');
select is(array[tests.call_provider('paid'), tests.call_provider('paid')], '{send gus, send ida}',
    'neither a repeat nor a call that never connected is counted twice');
select earnest.set_withdrawal_policy('PTS', daily_cap => 350);
select is(tests.call_provider('paid'), 'send hal', 'raising the cap takes effect at once');
select set_config('timezone', 'Pacific/Auckland', true), tests.set_clock('2026-06-11T23:59:59Z');
select is(tests.claim_payout(), null, 'the cap holds until midnight UTC');
select tests.payout_clock_on('1 s');
select is(tests.call_provider('paid'), 'send jon', 'and no longer');

select is_empty('select * from earnest.reconcile()', 'the books are in order');
select * from finish();
rollback;
