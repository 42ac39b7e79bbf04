create or replace function earnest.configure(
    hold_effects boolean default null,
    default_language text default null,
    quiet_from time default null,
    quiet_until time default null,
    telegram_per_second integer default null,
    user_writes_per_minute integer default null,
    lines_per_day integer default null,
    hold_payouts boolean default null,
    reporting_zone text default null
)
returns earnest.settings
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_zone text := checked_timezone(reporting_zone);
    v_old_zone text;
begin
    perform require_both_ends(quiet_from, quiet_until);
    -- Under the lock, or a call that undoes another's change of zone would see no change.
    select s.reporting_zone into v_old_zone from settings s where s.only_row for no key update;
    update settings s
    set hold_effects = coalesce(configure.hold_effects, s.hold_effects),
        hold_payouts = coalesce(configure.hold_payouts, s.hold_payouts),
        reporting_zone = coalesce(v_zone, s.reporting_zone),
        default_language = coalesce(checked_language(configure.default_language), s.default_language),
        quiet_from = coalesce(configure.quiet_from, s.quiet_from),
        quiet_until = coalesce(configure.quiet_until, s.quiet_until),
        telegram_per_second = checked_range(
            'telegram_per_second', coalesce(configure.telegram_per_second, s.telegram_per_second), 1, 30),
        user_writes_per_minute = checked_range(
            'user_writes_per_minute', coalesce(configure.user_writes_per_minute, s.user_writes_per_minute), 1, 100000),
        lines_per_day = checked_range('lines_per_day', coalesce(configure.lines_per_day, s.lines_per_day), 0, 100000000)
    where s.only_row;
    perform restart_rollups() where v_zone <> v_old_zone;
    return (select s from earnest.settings s);
end;
$$;

comment on function earnest.configure is
    'Changes the settings that the call names. While hold_effects is true, no worker calls anybody, and messages wait '
    'in the outbox. While hold_payouts is true, no payout leaves. Quiet hours that end when they start are none. '
    'Analytics and leaderboards count days in reporting_zone, and changing it has the rollups made again.';
