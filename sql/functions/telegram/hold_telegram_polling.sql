-- Telegram ends one long poll when another begins, so workers take turns by a lease.
create or replace function earnest.hold_telegram_polling(bot_id bigint, poller uuid, seconds integer)
returns boolean
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_now timestamptz := clock();
    v_bot telegram_bots;
begin
    if (current_settings()).hold_effects then
        return false;
    end if;
    v_bot := lock_bot(bot_id);
    if v_bot.poller is distinct from poller and v_bot.poller_until > v_now then
        return false;
    end if;
    update telegram_bots b
    set poller = hold_telegram_polling.poller,
        poller_until = v_now + checked_range('seconds', seconds, 0, 120)::float8 * interval '1 second'
    where b.bot_id = v_bot.bot_id;
    return true;
end;
$$;

comment on function earnest.hold_telegram_polling is
    'For the worker: whether it is the one to poll this bot for that many seconds. Zero gives the turn up.';
