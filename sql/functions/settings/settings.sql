create or replace view earnest.settings as
select
    s.hold_effects, s.default_language, s.quiet_from, s.quiet_until, s.telegram_per_second, s.user_writes_per_minute,
    s.lines_per_day, s.hold_payouts, s.reporting_zone
from earnest_private.settings s;

comment on view earnest.settings is 'The installation''s settings, in one row.';

create or replace function earnest_private.current_settings()
returns earnest_private.settings
language plpgsql stable
as $$
begin
    return (select s from settings s where s.only_row);
end;
$$;
