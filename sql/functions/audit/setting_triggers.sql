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
        jsonb_object_agg(k, shown_setting(k, v_old -> k)) filter (where tg_op <> 'INSERT'),
        jsonb_object_agg(k, shown_setting(k, v_new -> k)) filter (where tg_op <> 'DELETE')
    into v_before, v_after
    from jsonb_object_keys(coalesce(v_new, v_old)) k
    where coalesce(v_old -> k, 'null') <> coalesce(v_new -> k, 'null')
        and k <> all (tg_argv[1:] || '{id, only_row, actor, created_at, budget_id, stock_id}');

    if coalesce(v_before, v_after) is not null then
        perform audit(
            tg_argv[0] || case tg_op when 'INSERT' then '.created' when 'UPDATE' then '.changed' else '.deleted' end,
            coalesce(v_new ->> tg_argv[1], v_old ->> tg_argv[1], tg_argv[0]), null, v_before, v_after
        );
    end if;
    return null;
end;
$$;

-- Numbers become strings, as amounts are everywhere.
create or replace function earnest_private.shown_setting(p_column text, p_value jsonb)
returns jsonb
language sql stable
as $$
    select case
        when p_value <> 'null' and p_column ~ '(encrypted|digest|seed)$' then '"(secret)"'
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

create or replace trigger audited
after update on earnest_private.referral_policy
for each row execute function earnest_private.audit_setting('referral_policy', '');

create or replace trigger audited
after insert or update on earnest_private.mystery_boxes
for each row execute function earnest_private.audit_setting('box', 'name', 'active_slot');

create or replace trigger audited
after insert or update or delete on earnest_private.mystery_box_prizes
for each row execute function earnest_private.audit_setting('box_prize', '');

create or replace trigger audited
after insert or update or delete on earnest_private.webhook_endpoints
for each row execute function earnest_private.audit_setting('webhook', 'name');

create or replace trigger audited
after insert or update or delete on earnest_private.bot_template_versions
for each row execute function earnest_private.audit_setting('template', 'template');

create or replace trigger audited
after insert or update of at_time, grace, unless_task_id, inactive_for_days, stopped_at or delete
on earnest_private.reminders
for each row execute function earnest_private.audit_setting('reminder', 'name', 'enrolled_user_id');

create or replace trigger audited
after insert or update of state or delete on earnest_private.broadcasts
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
