begin;
set local search_path = earnest, earnest_private, public;
select * from no_plan();
select tests.set_clock('2026-06-10T12:00Z');
select create_currency('PTS', 0);
select create_box('fair', 'PTS', '[{"amount": 0, "weight": 50}, {"amount": 1, "weight": 30},
    {"amount": 5, "weight": 15}, {"amount": 20, "weight": 4.9}, {"amount": 500, "weight": 0.1}]', '0');
update mystery_boxes set seed = sha256('a fixed seed');

-- 1,000 users open 100 times each. What they get if the likeliest prize is gone is the first of the rest.
create temporary table draws as
select u, nth, d.places[1] as place, (array_remove(d.places, 1::smallint))[1] as place_of_rest
from mystery_boxes b, generate_series(1, 1000) u, generate_series(1, 100) nth,
    lateral (select array(select p.place from draw(b, 'u' || u, nth) p) offset 0) d (places);

create function pg_temp.chi_squared(drawn text, from_place integer default 1) returns numeric language plpgsql as $$
declare
    v_sum numeric;
begin
    execute format($q$
        select sum((seen - expected) ^ 2 / expected) from (
            select coalesce(d.seen, 0) as seen, sum(d.seen) over () * p.weight / sum(p.weight) over () as expected
            from mystery_box_prizes p
            left join (select place, count(*) as seen from (%s) d (place) group by place) d using (place)
            where p.place >= $1
        ) s $q$, drawn) into v_sum using from_place;
    return v_sum;
end;
$$;

-- The bounds are for p = 0.01, at four and at three degrees of freedom.
select cmp_ok(pg_temp.chi_squared('select place from draws'), '<', 13.28, '100,000 draws fit their weights');
select cmp_ok(pg_temp.chi_squared('select place_of_rest from draws', 2), '<', 11.34,
    'and those of the rest when a prize is gone');
select cmp_ok(pg_temp.chi_squared(
    'select b.place from draws a join draws b on (b.u, b.nth) = (a.u, a.nth + 1) where a.place = 1'), '<', 13.28,
    'a draw does not depend on the user''s last');
select cmp_ok(pg_temp.chi_squared('select case when u <= 15 then 2 else place end from draws'), '>', 13.28,
    'the test would notice a bias of one draw in a hundred');

select count(upsert_user('u' || u))::text from generate_series(1, 20) u;
select count(open_box('u' || u, 'fair', 'k' || nth))::text from generate_series(1, 20) u, generate_series(1, 15) nth;
select bag_eq($$ select user_ref::text, opportunity, prize from box_openings $$,
    $$ select 'u' || u, nth, place::integer from draws where u <= 20 and nth <= 15 $$, 'open_box gives what is drawn');
select bag_eq($$ select 'u' || u, balance('u' || u, 'PTS') from generate_series(1, 20) u $$,
    $$ select 'u' || u, sum(amount) from draws join mystery_box_prizes using (place)
        where u <= 20 and nth <= 15 group by u $$, 'and pays it');

-- Steering. With 100 even prizes, a draw that anything here reached would differ at once.
select create_box('wide', 'PTS', jsonb_agg(jsonb_build_object('amount', n, 'weight', 1)), '0')
from generate_series(1, 100) n;

create function pg_temp.try(user_ref text, first text, key text default 'w') returns integer language plpgsql as $$
declare
    v_prize integer;
begin
    execute first;
    v_prize := (earnest.open_box(user_ref, 'wide', key)).prize;
    raise sqlstate 'UNDO0';
exception when sqlstate 'UNDO0' then
    return v_prize;
end;
$$;

select is(count(distinct pg_temp.try(user_ref, format(first, n), format(key, n))), 1::bigint, what || ' steers nothing')
from (values
    ('rolling back and trying again', 'u1', 'select', 'w'),
    ('setseed', 'u1', 'select setseed(%s / 10.0)', 'w'),
    ('the key', 'u1', 'select', 'key %s'),
    ('the time', 'u1', $$ select tests.set_clock('2026-07-0%sT12:00Z') $$, 'w'),
    ('letting others go first', 'u1',
        $$ select open_box('u2', 'wide', 'w' || n) from generate_series(1, %s) n $$, 'w'),
    ('creating the user anew each time', 'new', $$ select upsert_user('new', telegram_id => %s) $$, 'w')
) c (what, user_ref, first, key), generate_series(1, 8) n
group by what;

select cmp_ok(count(distinct pg_temp.try('u' || n, 'select')), '>', 1::bigint, 'while users differ in their luck')
from generate_series(1, 8) n;

create function pg_temp.seed_after_setseed() returns bytea language plpgsql as $$
declare
    v_seed bytea;
begin
    perform setseed(0), earnest.create_box('seeded', 'PTS', '[{"amount": 1, "weight": 1}]', '0');
    v_seed := (select seed from mystery_boxes where name = 'seeded');
    raise sqlstate 'UNDO0';
exception when sqlstate 'UNDO0' then
    return v_seed;
end;
$$;
select isnt(pg_temp.seed_after_setseed(), pg_temp.seed_after_setseed(), 'setseed does not reach a box''s secret');

select * from finish();
rollback;
