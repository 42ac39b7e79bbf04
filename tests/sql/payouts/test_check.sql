begin;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z'), tests.pay_out_by('crypto_pay');
create function pg_temp.check(user_ref text, rest jsonb default '{}', provider text default 'crypto_pay')
returns text language sql as $$
    select c.finding from earnest.check_payouts(
        jsonb_build_array(jsonb_build_object('id', (tests.payout_of(user_ref)).id) || rest), provider
    ) c
$$;

select tests.cash_out('ann'), tests.call_provider('paid');
select is(pg_temp.check('ann'), null, 'a payout that is known is not listed');

select tests.cash_out('bob'), earnest.suspend_user('bob');
select is(pg_temp.check('bob'), 'it was approved here, and is now paid', 'one that was forgotten is settled');
select is(tests.claim_payout(), null, 'and not sent');
select is(pg_temp.check('bob'), null, 'or listed again');

select tests.cash_out('cat'), tests.reject_payout('cat');
select is(pg_temp.check('cat'), 'paid, but the withdrawal was refunded', 'a refunded one is listed at each check')
from generate_series(1, 2);
select earnest.resolve_contradiction(id, 'Corrected') from earnest.list_contradictions();
select is(pg_temp.check('cat'), null, 'until it is resolved');

select tests.cash_out(u) from unnest('{dan, eve, fay}'::text[]) u;
select is(pg_temp.check('dan', '{"telegram_id": 5}'), 'paid to someone else', 'the recipient is compared');
select is(pg_temp.check('eve', '{"asset": "TON"}'), 'paid in another amount or asset', 'and the asset');
select is(pg_temp.check('fay', '{}', 'manual'), 'the withdrawal is for another provider', 'and the provider');
select is(array(select distinct tests.payout_state(u) from unnest('{dan, eve, fay}'::text[]) u), '{paying unknown}',
    'each keeps its hold');
select is(tests.claim_payout(), null, 'and none is sent');

select throws_like($$ select earnest.check_payouts('[{"id": "7"}]', 'manual') $$, 'invalid_argument: %UUID%',
    'an item needs an id');
select throws_like($$ select earnest.check_payouts('{}', 'manual') $$, 'invalid_argument: payouts %', 'in an array');

select is_empty('select * from earnest.reconcile()', 'the books are in order');
select * from finish();
rollback;
