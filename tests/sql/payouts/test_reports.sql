begin;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z'), tests.pay_out_by('webhook');
select tests.subscribe('app', '{payout.contradicted}');
create function pg_temp.contradictions(user_ref text) returns text[] language sql as $$
    select array(select c.contradiction from earnest.list_contradictions() c where c.user_ref = $1)
$$;

select tests.cash_out('ann'), tests.claim_payout('webhook');
select is(tests.call_back('ann', 'paid', 'a1', '{"reference": "r"}'), 'paid', '"paid" may overtake our own call');
select tests.settle_payout('ann', o) from unnest('{accepted, unknown, unsent, paid}'::text[]) o;
select is(tests.payout_state('ann'), 'paid paid', 'whose answer then changes nothing');
select is(tests.call_back('ann', 'paid', 'a1', '{"reference": "r"}'), 'paid', 'nor does a repeat of the event');
select is((select count(*) from earnest.payout_events where event_id = 'a1'), 1::bigint, 'which is recorded once');
select is(pg_temp.contradictions('ann'), '{}', 'none of that needs a review');

select is(tests.call_back('ann', 'not_paid', 'a2'), 'paid payout_contradicted', '"not paid" cannot undo a payout');
select tests.call_back('ann', 'paid', 'a3', '{"reference": "s"}');
select tests.call_back('ann', 'not_paid', 'a1'), tests.call_back('ann', 'paid', 'a1', '{"reference": "t"}')
from generate_series(1, 2);
select is(pg_temp.contradictions('ann'), array[
    'not paid, but the withdrawal was paid', 'paid under another reference, so perhaps twice',
    'its event id was first used for something else', 'its event id was first used for something else'
], 'each piece of news that disagrees is kept once, even under an old id');
select is((select count(*) from tests.received('app')), 4::bigint, 'and is an event');

select tests.cash_out('bob'), tests.call_provider('accepted', 'webhook');
select is(tests.call_back('bob', 'not_paid', 'b1', '{"reason": "closed"}'), 'failed', '"not paid" refunds');
select is((tests.payout_of('bob')).reason, 'closed', 'with the reason');
select is(tests.call_back('bob', 'paid', 'b2'), 'failed payout_contradicted', '"paid" after a refund is contradicted')
from generate_series(1, 2);
select is(pg_temp.contradictions('bob'), '{"paid, but the withdrawal was refunded"}', 'and kept once');
select is(earnest.balance('bob', 'PTS'), 101::numeric, 'and moves nothing');

select tests.cash_out('cat'), tests.claim_payout('webhook');
select is(tests.call_back('cat', 'paid', 'c1', '{"amount": "0.99"}'), 'paying payout_contradicted',
    'another amount keeps the hold');
select is(tests.call_back('cat', 'not_paid', 'c2'), 'paying payout_contradicted', 'even against a later "not paid"');
select throws_like($$ select tests.mark_payout('cat', false) $$, 'payout_under_way: %',
    'an operator still waits for the call that is under way');
select tests.payout_clock_on('1 hour');
select is(tests.claim_payout('webhook'), null, 'it is not sent again');
select is(tests.mark_payout('cat', true), 'paid', 'and an operator settles it');

select is(tests.payout_alarms(), '{contradictions}', 'the status shows what is open');
select is(
    array(select id from earnest.list_contradictions((select id from earnest.list_contradictions(page_size => 1)), 2)),
    array(select id from earnest.list_contradictions() offset 1 limit 2), 'the list pages'
);
select throws_like($$ select earnest.resolve_contradiction(id, null) from earnest.list_contradictions() $$,
    'missing_argument: %', 'resolving one takes a note');
select earnest.resolve_contradiction(id, 'Asked the bank') from earnest.list_contradictions();
select is(tests.payout_alarms(), '{}', 'and clears the status');
select throws_like($$ select earnest.resolve_contradiction(id, 'x') from earnest.payout_events where event_id = 'a2' $$,
    'not_in_review: %', 'once');
select throws_like($$ select earnest.resolve_contradiction(id, 'x') from earnest.payout_events where event_id = 'a1' $$,
    'unknown_contradiction: %', 'an event that agreed has nothing to resolve');

-- Out of funds, by callback
select tests.cash_out('dan'), tests.call_provider('accepted', 'webhook');
select is(tests.call_back('dan', 'out_of_funds', 'd1'), 'paying', 'a payer out of funds refunds nobody');
select is(tests.claim_payout('webhook'), null, 'and is paused');
select earnest.resume_payouts('webhook'), tests.call_back('dan', 'out_of_funds', 'd1');
select is(tests.call_provider('unsent', 'webhook'), 'send dan',
    'once resumed it gets the order again, and a repeat of the event does not pause it');
select throws_like($$ select tests.reject_payout('dan') $$, 'wrong_withdrawal_status: %',
    'an order that it may have kept cannot be rejected');
select throws_like($$ select earnest.set_payer('app') $$, 'payer_in_use: %', 'or go to another payer');
select throws_like($$ select earnest.delete_webhook('payer') $$, 'payer_in_use: %', 'or lose its payer');
select tests.payout_clock_on('1 s'), tests.claim_payout('webhook'), tests.call_back('dan', 'out_of_funds', 'd2');
select tests.settle_payout('dan', 'accepted'), earnest.resume_payouts('webhook'), tests.payout_clock_on('30 s');
select is(tests.call_provider('paid', 'webhook'), 'send dan', 'an "accepted" that the callback overtook is not final');

select tests.cash_out('eve'), earnest.update_webhook('payer', enabled => false);
select is(tests.claim_payout('webhook'), null, 'a disabled payer gets nothing');
select is(tests.payout_state('eve'), 'approved provider', 'and its payouts say so');

select throws_like($$ select tests.call_back('eve', 'done', 'e') $$, 'invalid_argument: status %out_of_funds%',
    'a wrong status is refused with the right ones');
select throws_like($$ select tests.call_back('eve', 'out_of_funds', 'e', '{"ref": 1}') $$, 'unknown_field: %',
    'as is a misspelt field');
select throws_like($$ select earnest.record_payout_report('webhook', null) $$, 'invalid_argument: id %', 'or no id');

select is_empty('select * from earnest.reconcile()', 'the books are in order');
select * from finish();
rollback;
