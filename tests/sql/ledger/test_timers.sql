begin;
set local search_path = earnest, public;
select plan(23);

do $$ begin
    perform tests.set_clock('2026-05-01 12:00Z'), create_currency('pts', 0), upsert_user('ann'), upsert_user('bob');
    perform grant_reward('ann', 'pts', 100, 'start');
end $$;
create temp table cashback as select * from grant_reward('ann', 'pts', 10, 'cashback', post_at => '2026-05-01 13:00Z');
create temp table basket as select * from spend('ann', 'pts', 60, 'basket', void_at => '2026-05-01 14:00Z');

select is((cashback.state, basket.state)::text, '(pending,pending)', 'either time makes a transaction pending')
from cashback, basket;
select ok(replayed, 'a repeat may name another time, as a caller that adds an hour to its clock does')
from grant_reward('ann', 'pts', 10, 'cashback', post_at => '2026-05-01 13:01Z');
select throws_like($$select grant_reward('ann', 'pts', 10, 'cashback', void_at => '2026-05-01 13:00Z')$$,
    'idempotency_mismatch: %', 'but not another ending');
select throws_like($$select spend('ann', 'pts', 60, 'basket', pending => true)$$, 'idempotency_mismatch: %', 'or none');
select throws_like($$select spend('ann', 'pts', 1, 'k', post_at => '2027-01-01Z', void_at => '2028-01-01Z')$$,
    'conflicting_arguments: %', 'both times are refused');
select throws_like($$select spend('ann', 'pts', 1, 'k', pending => false, post_at => '2027-01-01Z')$$,
    'conflicting_arguments: %', 'so is a time on what is not pending');
select throws_like($$select spend('ann', 'pts', 1, 'k', post_at => 'infinity')$$, 'invalid_time: post_at%',
    'and a time that never comes');

do $$ begin perform tests.set_clock('2026-05-01 12:59:59.999999Z'); end $$;
select is(run_step('pending-postings'), 0, 'nothing is settled early');
do $$ begin perform tests.set_clock('2026-05-01 13:00Z'); end $$;
select is(run_step('pending-postings'), 1, 'the step takes what is due');
select is((balance, spendable)::text, '(110,50)', 'and posts it') from balances('ann');
select is(run_step('pending-postings'), 0, 'once');

do $$ begin perform tests.set_clock('2026-05-01 14:00Z'); end $$;
select throws_like($$select post_pending(id) from basket$$, 'pending_expired: %2026-05-01T14:00:00Z',
    'what has expired cannot be posted, though no worker has run');
select is(run_step('pending-postings'), 1, 'the step takes it');
select is((t.state, b.balance, b.spendable)::text, '(voided,110,110)', 'and voids it')
from basket, get_transaction(basket.id) t, balances('ann') b;

do $$ begin
    perform void_pending((grant_reward('ann', 'pts', 1, 'cancelled', post_at => '2026-05-02Z')).id);
    perform post_pending((spend('ann', 'pts', 10, 'paid in time', void_at => '2026-05-02Z')).id);
    perform grant_reward('ann', 'pts', 1, 'no timer', pending => true);
    perform tests.set_clock('2026-06-01Z');
end $$;
select is(run_step('pending-postings'), 0, 'the step leaves what a call has settled, and what has no time');

do $$ begin
    perform grant_reward('bob', 'pts', 5, 'withheld', post_at => '2026-06-01Z'), suspend_user('bob');
    perform run_step('pending-postings');
end $$;
select is((balance, pending_grants)::text, '(0,5)', 'a grant that falls due for a suspended user stays pending')
from balances('bob');
select is(run_step('pending-postings'), 0, 'without keeping the worker busy');
do $$ begin perform unsuspend_user('bob'), tests.set_clock('2026-06-02Z'), run_step('pending-postings'); end $$;
select is(posted_at, '2026-06-02Z', 'and is paid after the suspension, dated then') from statement('bob');

do $$ begin
    perform spend('bob', 'pts', 5, 'doomed', post_at => '2026-06-02Z');
    perform reverse_transaction(id, 'clawback', clawback => true) from statement('bob');
    perform grant_reward('ann', 'pts', 7, 'behind it', post_at => '2026-06-02Z');
    for day in 3..7 loop
        perform run_step('pending-postings'), tests.set_clock(format('2026-06-0%sZ', day)::timestamptz);
    end loop;
end $$;
select alike(user_ref || ' ' || last_error, 'bob insufficient_funds: %',
    'a spend whose money was clawed back is set aside with its error')
from set_aside_rows;
select is((balance('bob', 'pts'), balance('ann', 'pts'))::text, '(0,107)', 'it overdraws nobody and holds up nobody');
do $$ begin perform grant_reward('bob', 'pts', 8, 'earned'), retry_set_aside(), run_step('pending-postings'); end $$;
select is(balance('bob', 'pts'), 3.0, 'and can be retried');

do $$ begin
    perform grant_reward('bob', 'pts', 9, 'orphaned', post_at => '2026-06-01Z'), suspend_user('bob'), erase_user('bob');
    perform run_step('pending-postings');
end $$;
select is(state, 'voided', 'a grant to a user who was erased while suspended does not wait for ever')
from transactions where amount = 9;
select is_empty('select * from reconcile()', 'the ledger reconciles');

select * from finish();
rollback;
