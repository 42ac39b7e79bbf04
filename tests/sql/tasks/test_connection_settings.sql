begin;
set local search_path = earnest, public;
select * from no_plan();
select create_currency('PTS', 0);

-- Over the night on which Berlin's clocks go forward.
create function pg_temp.story(zone text, interval_style text, date_style text) returns text[]
language plpgsql set timezone = 'UTC' set intervalstyle = 'postgres' set datestyle = 'ISO' as $$
declare
    v_seen text[];
    v_claim claim;
    v_attempt task_attempts;
begin
    perform set_config('timezone', zone, true), set_config('intervalstyle', interval_style, true),
        set_config('datestyle', date_style, true);
    perform tests.set_clock('2026-03-28T12:00Z'), upsert_user(zone, 'Asia/Tokyo');
    perform create_task(zone, 'PTS', 1, 'daily', verified_by => 'link', url => 'https://example.org',
        min_time => '1 day', cooldown => '1 day', pending_for => '1 month');
    perform update_task(zone, cooldown => '2 days -1 hour', starts_on => '2026-03-04', ends_on => '2026-04-03');
    v_attempt := start_task(zone, zone);
    perform tests.set_clock(v_attempt.ready_at), update_task(zone, min_time => '1 day');
    v_claim := claim_task(zone, zone, 'k');
    perform update_task(zone, starts_on => '2026-04-02');
    begin
        perform claim_task(zone, zone, 'other');
    exception when sqlstate 'EA404' then
        v_seen := array[right(sqlerrm, 10)];
    end;
    return v_seen || array(
        select to_char(t at time zone 'UTC', 'MM-DD HH24:MI')
        from unnest(array[v_attempt.ready_at, v_claim.opens_again_at, v_claim.pending_until]) t
    );
end;
$$;

select is(pg_temp.story(zone, interval_style, date_style), '{2026-04-02, 03-29 12:00, 03-31 11:00, 04-28 12:00}',
    format('a day is 24 hours and a month 30 days under %s, %s and %s', zone, interval_style, date_style))
from (values
    ('UTC', 'postgres', 'ISO'), ('Europe/Berlin', 'sql_standard', 'German'),
    ('Pacific/Kiritimati', 'iso_8601', 'SQL, DMY'), ('America/Santiago', 'postgres_verbose', 'Postgres, MDY')
) c (zone, interval_style, date_style);

select * from finish();
rollback;
