begin;
set local search_path = earnest, public;
select plan(8);

create function pg_temp.proof(p_token text) returns jsonb language sql
as $$ select jsonb_build_object('token_digest', encode(sha256(p_token::bytea), 'hex')) $$;

do $$ begin perform tests.set_clock('2026-05-01 12:00Z'), upsert_user('ann'); end $$;
create temporary table made as select * from create_user_token('ann');

select is(expires_at, '2026-05-01 12:15Z', 'a token lasts 15 minutes by default') from made;
select is(authorize_user(pg_temp.proof(token)), 'ann', 'it stands for its user') from made;
select throws_like($$select create_user_token('ann', 86401)$$, 'invalid_argument: %', 'none lasts over a day');
select throws_like($$select create_user_token('ann', 0)$$, 'invalid_argument: %', 'or no time at all');
select throws_like($$select create_user_token('bob')$$, 'unknown_user: %', 'a token does not create its user');
select throws_like($$select authorize_user(null)$$, 'unauthorized_user: %', 'no proof proves nothing');
select throws_like($$select admit_user('{"telegram_user": {"id": 7}}', false)$$, 'unauthorized_user: %',
    'nor does a Telegram user without a date');

do $$ begin
    perform create_user_token('ann', 3600), tests.set_clock('2026-05-01 12:30Z'), run_step('user-token-cleanup');
end $$;
select is(array(select expires_at from earnest_private.user_tokens), '{2026-05-01 13:00Z}', 'expired ones are deleted');

select * from finish();
rollback;
