create or replace function earnest.create_broadcast(
    broadcast text,
    body text,
    languages text[] default null,
    active_within_days integer default null,
    inactive_for_days integer default null,
    currency text default null,
    min_balance numeric default null,
    max_balance numeric default null
)
returns earnest.broadcasts
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_template text := 'broadcast:' || checked_name('broadcast', broadcast);
    v_body text := checked_template(v_template, body);
    v_languages text[] := (select array_agg(distinct checked_language(coalesce(l, ''))) from unnest(languages) l);
begin
    if cardinality(languages) = 0 then
        perform fail('missing_argument', 'a language, or no list of them,');
    elsif (currency is null) <> (num_nonnulls(min_balance, max_balance) = 0) then
        perform fail('missing_argument', 'a currency together with min_balance or max_balance');
    elsif min_balance > max_balance or greatest(abs(min_balance), abs(max_balance)) >= 1e38 then
        perform fail('invalid_argument', 'min_balance', 'finite, and at most max_balance', min_balance::text);
    end if;

    insert into broadcasts (
        name, state, languages, active_within_days, inactive_for_days, currency, min_balance, max_balance, created_at
    ) values (
        broadcast, 'draft', v_languages, checked_days('active_within_days', active_within_days),
        checked_days('inactive_for_days', inactive_for_days),
        case when currency is not null then (find_currency(currency)).code end,
        min_balance, max_balance, clock()
    )
    on conflict on constraint uq_broadcasts_name do nothing;
    if not found then
        perform fail('broadcast_exists', broadcast);
    end if;
    perform start_template(v_template, v_body);
    return earnest.get_broadcast(broadcast);
end;
$$;

comment on function earnest.create_broadcast is
    'Drafts a Telegram message to everyone who can be reached and is not muted, or to those of them who meet every '
    'condition given. Nothing is sent before start_broadcast.';
