begin;
set local search_path = earnest, public;
select plan(32);

do $$ begin
    perform tests.set_clock('2026-03-10 12:00Z'), create_currency('pts', 0), create_task('quiz', 'pts', 100);
    perform set_referral_policy('pts', referrer_amount => 7, referee_amount => 3, commission_percents => '{10}',
        max_per_hour => 1);
    perform tests.move_in('ann', 'bob', 'cy', 'dee', 'eve', 'a', 'b', 'c'), upsert_user('new');
end $$;

create temp table batch as select
    '[{"user": "ann", "code": "Ann_2-x"}, {"user": "bob", "code": "ANN_2-X"}, {"user": "cy"}]'::jsonb as codes,
    '[{"referee": "bob", "referrer": "ann", "referred_at": "2024-05-01T10:00Z"},
    {"referee": "cy", "referrer": "ann", "status": "Pending"},
    {"referee": "dee", "referrer": "ann", "status": "rejected"},
    {"referee": "eve", "referrer": "ann"}, {"referee": "ann"}]'::jsonb as referrals;

select is(i::text, '(2,0,1,0)', 'codes are added') from batch, import_referral_codes(codes) i;
select is(referral_code('ann'), 'Ann_2-x', 'as they are spelt');
select is(referrer, 'ann', 'and work') from attach_referral('new', 'Ann_2-x');
do $$ begin perform rotate_referral_code('ann'); end $$;
select is(i::text, '(0,2,1,0)', 'a repeat finds them there') from batch, import_referral_codes(codes) i;
select isnt(referral_code('ann'), 'Ann_2-x', 'and undoes no rotation');
select alike(tests.import_refusal('import_referral_codes', jsonb_build_array(item)),
    refusal || ': item 1: %', format('%s is refused', item))
from (values
    ('{"user": "cy", "code": "Ann_2-x"}'::jsonb, 'referral_code_taken'),
    ('{"user": "bob", "code": "other"}', 'import_conflict'), ('{"user": "cy", "code": "a b"}', 'invalid_argument'),
    ('{"user": "cy", "code": "é"}', 'invalid_argument'), ('{"user": "nobody", "code": "x"}', 'unknown_user'),
    (jsonb_build_object('user', 'cy', 'code', repeat('x', 65)), 'invalid_argument')
) bad (item, refusal);

select is(i::text, '(4,0,1,0)', 'referrals are added') from batch, import_referrals(referrals) i;
select is(array_agg(status order by referee), '{active,pending,rejected,active}', 'active unless they say otherwise')
from referrals where referee <> 'new';
select is(created_at, '2024-05-01 10:00Z', 'with their time') from referrals where referee = 'bob';

do $$ begin perform tests.claim(u, 'quiz') from unnest('{bob, dee}'::text[]) u; perform run_step('referrals'); end $$;
select is(array[balance('ann', 'pts'), balance('bob', 'pts')], '{10,100}',
    'an active one bears commissions and no bonus, and a rejected one nothing');
do $$ begin perform tests.claim('cy', 'quiz'); perform run_step('referrals'); end $$;
select is(status, 'active', 'a pending one activates, and the imported ones are no sign of speed')
from referrals where referee = 'cy';
select is(balance('cy', 'pts'), 103.0, 'it pays its bonus');
select is(i::text, '(0,4,1,0)', 'a repeat finds them there, though one has moved on')
from batch, import_referrals(referrals) i;

select alike(tests.import_refusal('import_referrals', jsonb_build_array(item)),
    replace(refusal, ': ', ': item 1: ') || '%', format('%s is refused', item))
from (values
    ('{"referee": "bob", "referrer": "cy"}'::jsonb, $$import_conflict: the referrer of 'bob' is already 'ann', not$$),
    ('{"referee": "new", "referrer": "ann"}', $$import_conflict: the referral of 'new' is already 'pending', not$$),
    ('{"referee": "a", "referrer": "a"}', 'circular_import: '),
    ('{"referee": "ann", "referrer": "cy"}', 'circular_import: '),
    ('{"referee": "a", "referrer": "b", "status": "held"}', 'invalid_argument: '),
    ('{"referee": "a", "referrer": "nobody"}', 'unknown_user: ')
) bad (item, refusal);

create temp table links (link) as
values ('{"referee": "a", "referrer": "b"}'::jsonb), ('{"referee": "b", "referrer": "c"}'),
    ('{"referee": "c", "referrer": "a"}');
select alike(tests.import_refusal('import_referrals', jsonb_build_array(x.link, y.link, z.link)),
    'circular_import: item 3: %', 'a circle is refused in any order')
from links x, links y, links z where x.link <> y.link and z.link not in (x.link, y.link);

do $$ begin perform erase_user('ann'); end $$;
select is(i::text, '(0,0,1,4)', 'the referrals of an erased user are skipped')
from batch, import_referrals(referrals) i;
select is_empty('select * from reconcile()', 'all is consistent');

select * from finish();
rollback;
