-- On the tables, so that no way of changing a setting is missed. The arguments are what to call the setting, the
-- column that names it, and any columns that are no part of it.
create or replace function earnest_private.audit_setting()
returns trigger
language plpgsql security definer set search_path = earnest_private, pg_temp
set timezone = 'UTC' set intervalstyle = 'iso_8601'
as $$
declare
    v_old jsonb := to_jsonb(old);
    v_new jsonb := to_jsonb(new);
    v_before jsonb;
    v_after jsonb;
begin
    select
        jsonb_object_agg(n, shown_setting(tg_argv[0], k, v_old -> k)) filter (where tg_op <> 'INSERT'),
        jsonb_object_agg(n, shown_setting(tg_argv[0], k, v_new -> k)) filter (where tg_op <> 'DELETE')
    into v_before, v_after
    from jsonb_object_keys(coalesce(v_new, v_old)) k, setting_name(k) n
    -- A prize is known only by its place in the box.
    where (coalesce(v_old -> k, 'null') <> coalesce(v_new -> k, 'null') or k = 'place')
        and k <> all (tg_argv[1:] || '{id, only_row, actor, created_at, budget_id, stock_id}')
        or (k = tg_argv[1] and v_old -> k <> v_new -> k);

    if coalesce(v_before, v_after) is not null then
        perform audit(
            tg_argv[0] || case tg_op when 'INSERT' then '.created' when 'UPDATE' then '.changed' else '.deleted' end,
            coalesce(shown_setting(tg_argv[0], tg_argv[1], coalesce(v_new, v_old) -> tg_argv[1]) #>> '{}', tg_argv[0]),
            null, v_before, v_after
        );
    end if;
    return null;
end;
$$;

create or replace function earnest_private.setting_name(p_column text)
returns text
language sql immutable
as $$
    select case p_column
        when 'required_ids' then 'requires'
        when 'endpoint_id' then 'webhook'
        else regexp_replace(p_column, '_(id|encrypted|digest|hash)$', '')
    end;
$$;

-- Ids become names, and numbers strings, as amounts are everywhere.
create or replace function earnest_private.shown_setting(p_setting text, p_column text, p_value jsonb)
returns jsonb
language sql stable
as $$
    select case
        when p_value = 'null' or p_value is null then p_value
        when p_column ~ '(encrypted|digest|hash|seed)$' then '"(secret)"'
        -- A receiver's password or token may be anywhere in its URL but the host.
        when (p_setting, p_column) = ('webhook', 'url')
            then to_jsonb(regexp_replace(p_value #>> '{}', '^(\w+://)(?:[^/?#]*@)?([^/?#]*).*$', '\1\2/...'))
        when p_column ~ 'task_id$' then (select to_jsonb(t.name) from tasks t where to_jsonb(t.id) = p_value)
        when p_column = 'required_ids'
            then to_jsonb(array(select t.name from tasks t where p_value @> to_jsonb(t.id) order by t.name))
        when p_column = 'box_id' then (select to_jsonb(b.name) from mystery_boxes b where to_jsonb(b.id) = p_value)
        when p_column = 'endpoint_id'
            then (select to_jsonb(e.name) from webhook_endpoints e where to_jsonb(e.id) = p_value)
        when jsonb_typeof(p_value) = 'number' then to_jsonb(p_value::text)
        else p_value
    end;
$$;

create or replace trigger audited
after update on earnest_private.settings
for each row execute function earnest_private.audit_setting('settings', '');

create or replace trigger audited
after insert on earnest_private.currencies
for each row execute function earnest_private.audit_setting('currency', 'code');

create or replace trigger audited
after insert or update or delete on earnest_private.api_keys
for each row execute function earnest_private.audit_setting('api_key', 'name');

create or replace trigger audited
after insert or update or delete on earnest_private.sample_kinds
for each row execute function earnest_private.audit_setting('sample_kind', 'kind');

create or replace trigger audited
after insert or update on earnest_private.tasks
for each row execute function earnest_private.audit_setting('task', 'name', 'unlocks_arrivals');

-- Referrals take turns by an update of this row that changes nothing.
create or replace trigger audited
after update on earnest_private.referral_policy
for each row when (old is distinct from new)
execute function earnest_private.audit_setting('referral_policy', '');

create or replace trigger audited
after insert or update on earnest_private.mystery_boxes
for each row execute function earnest_private.audit_setting('box', 'name', 'active_slot');

create or replace trigger audited
after insert or update or delete on earnest_private.mystery_box_prizes
for each row execute function earnest_private.audit_setting('box_prize', 'box_id');

create or replace trigger audited
after insert or update or delete on earnest_private.webhook_endpoints
for each row execute function earnest_private.audit_setting('webhook', 'name');

create or replace trigger audited
after insert or update or delete on earnest_private.bot_template_versions
for each row execute function earnest_private.audit_setting('template', 'template');

create or replace trigger audited
after insert or update of name, at_time, grace, unless_task_id, inactive_for_days, stopped_at or delete
on earnest_private.reminders
for each row execute function earnest_private.audit_setting('reminder', 'name', 'enrolled_user_id');

create or replace trigger audited
after insert or delete
    or update of name, state, send_at, languages, active_within_days, inactive_for_days, currency, min_balance,
        max_balance
on earnest_private.broadcasts
for each row execute function earnest_private.audit_setting(
    'broadcast', 'name', 'last_user_id', 'listed_user_id', 'queued_user_id', 'recipients', 'delivered', 'dropped',
    'dead', 'unknown'
);

create or replace trigger audited
after insert or update or delete on earnest_private.withdrawal_policies
for each row execute function earnest_private.audit_setting('withdrawal_policy', 'currency');

create or replace trigger audited
after update on earnest_private.payout_providers
for each row execute function earnest_private.audit_setting('payout_provider', 'provider');

create or replace trigger audited
after insert or update of name, role, password_hash, totp_encrypted, enrolled_at, disabled_at or delete
on earnest_private.operators
for each row execute function earnest_private.audit_setting('operator', 'name', 'last_totp_step');
