begin;
set local search_path = earnest, public;
select plan(17);

do $$ begin
    perform tests.set_clock('2026-05-01Z'), create_currency('pts', 0), upsert_user('ann'), upsert_user('bob');
    perform grant_reward('bob', 'pts', 9, 'b');
end $$;
create temp table paid as select * from grant_reward('ann', 'pts', 100, 'paid');
create temp table promised as select * from grant_reward('ann', 'pts', 10, 'promised', pending => true);

select is((suspended_at = '2026-05-01Z', suspension_reason)::text, '(t,fraud)', 'a suspension has a time and a reason')
from suspend_user('ann', 'fraud');
do $$ begin perform tests.set_clock('2026-05-02Z'); end $$;
select is((suspended_at = '2026-05-01Z', suspension_reason)::text, '(t,fraud)', 'suspending again keeps both')
from suspend_user('ann');
select isnt(suspended_at, null, 'an upsert does not lift it') from upsert_user('ann', 'Asia/Tokyo');

select throws_like('select ' || call, 'user_suspended: %''ann''%', 'a suspension refuses ' || call)
from unnest(array[
    $$grant_reward('ann', 'pts', 1, 'k')$$, $$grant_reward('ann', 'pts', 1, 'k', pending => true)$$,
    $$spend('ann', 'pts', 1, 'k')$$,
    $$transfer('ann', 'bob', 'pts', 1, 'k')$$, $$transfer('bob', 'ann', 'pts', 1, 'k')$$,
    $$record_opening_balance('ann', 'pts', 1, 'k')$$, 'post_pending(id) from promised'
]) call;
select is(balance('ann', 'pts'), 100.0, 'the balance is kept, and can be read');
select is(r.balance, 60.0, 'what was paid can be taken back') from paid, refund(paid.id, 40, 'part') r;
select is(v.state, 'voided', 'and what was promised, voided') from promised, void_pending(promised.id) v;

select is((suspended_at, suspension_reason)::text, '(,)', 'a suspension can be lifted') from unsuspend_user('ann');
select is(balance, 59.0, 'and the user spends again') from spend('ann', 'pts', 1, 'k');
select throws_like($$select suspend_user('eve')$$, 'unknown_user: %', 'an unknown user is not suspended');
select throws_like($$select unsuspend_user('eve')$$, 'unknown_user: %', 'or unsuspended');

select * from finish();
rollback;
