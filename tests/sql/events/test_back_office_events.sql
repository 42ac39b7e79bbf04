begin;
select * from no_plan();
select tests.subscribe('app');

select tests.enroll('ann', 'reviewer');
select earnest.disable_operator('ann')::text;
select results_eq(
    $$ select e ->> 'type', e #>> '{data,operator}', e #>> '{data,role}' from tests.received('app') e $$,
    $$ values ('operator.invited', 'ann', 'reviewer'), ('operator.enrolled', 'ann', 'reviewer'),
        ('operator.disabled', 'ann', 'reviewer') $$,
    'the app hears that an operator was invited, has enrolled and was disabled');

select tests.set_clock('2026-06-10T12:00Z'), tests.pay_out_by('crypto_pay');
select tests.cash_out('bob'), tests.subscribe('finance', '{payout.unknown, withdrawal.failed}');
select tests.call_provider('unknown');
select results_eq(
    $$ select e ->> 'type', e #>> '{data,user_ref}', e #>> '{data,status}' from tests.received('finance') e $$,
    $$ values ('payout.unknown', 'bob', 'paying') $$, 'and that a call to a provider may or may not have paid');
select tests.payout_clock_on('1 s'), tests.call_provider('paid');

select tests.cash_out('cy'), tests.call_provider('refused'), tests.call_provider('absent');
select results_eq(
    $$ select e ->> 'type', e #>> '{data,user_ref}', e #>> '{data,reason}' from tests.received('finance') e $$,
    $$ values ('withdrawal.failed', 'cy', 'REFUSED') $$, 'and why a withdrawal failed');

select * from finish();
rollback;
