begin;
set local search_path = earnest, public;
select plan(7);

do $$ begin
    perform tests.set_clock('2026-05-01 12:00Z'), upsert_user('ann', telegram_id => 7);
    perform set_preferences('ann', 'Annie', null, 'europe/berlin', true, '22:00', '07:00');
    perform admit_user(jsonb_build_object('auth_date', extract(epoch from '2026-05-01 12:00Z'::timestamptz),
        'telegram_user', '{"id": 7, "first_name": "Ann", "language_code": "pt-BR"}'::jsonb), false);
end $$;

select is(concat_ws(' ', display_name, language), 'Annie pt-br', 'Telegram''s name and language only fill gaps')
from get_user('ann');
select is(unreachable_reason, null, 'opening a Mini App does not make a known user unreachable') from get_user('ann');
select is(concat_ws(' ', display_name, language, timezone, muted, quiet_from, quiet_until),
    'Annie de Europe/Berlin t 22:00:00 07:00:00', 'what a call leaves out is kept')
from set_preferences('ann', language => 'DE');
select throws_like($$select set_preferences('ann', quiet_from => '22:00')$$, 'missing_argument: %',
    'quiet hours need both ends');
select throws_like($$select set_preferences('ann', language => 'German')$$, 'invalid_argument: %',
    'a language is a tag');
select throws_like($$select set_preferences('ann', E'a\nb')$$, 'invalid_name: %', 'a name is one line');
select throws_like($$select set_preferences('bob', 'Bob')$$, 'unknown_user: %', 'preferences create no user');

select * from finish();
rollback;
