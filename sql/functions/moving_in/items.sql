-- What all imports share. Each item has one outcome: it is 'added', 'updated' (it filled in what was stored),
-- 'present' (already there), 'empty' (it has nothing to bring) or 'erased' (it names an erased user, and is skipped).
-- A completion is only read here, and gives its time instead.

create or replace function earnest_private.import_items(p_kind text, p_batch jsonb, p_timezone text)
returns text[]
language plpgsql
as $$
declare
    v_timezone text := checked_timezone(p_timezone);
    v_outcomes text[] := array[]::text[];
    v_item jsonb;
    v_hint text;
begin
    perform lock_named_users(p_kind, p_batch);
    -- Once for the batch: each further version of the row would slow the next update. See require_no_cycle().
    update referral_policy p set only_row = true where p.only_row and p_kind = 'referrals';

    begin
        for v_item in select jsonb_array_elements(p_batch) loop
            v_outcomes := array_append(v_outcomes, case p_kind
                when 'users' then import_user(v_item, v_timezone)
                when 'balances' then import_balance(v_item)
                when 'codes' then import_referral_code(v_item)
                when 'referrals' then import_referral(v_item, v_timezone)
                when 'completions' then read_completion(v_item, v_timezone)
                when 'streaks' then import_streak(v_item, v_timezone)
            end);
        end loop;
    exception when sqlstate 'EA000' then
        get stacked diagnostics v_hint = pg_exception_hint;
        perform fail_item(cardinality(v_outcomes) + 1, sqlstate, sqlerrm, v_hint);
    end;
    return v_outcomes;
end;
$$;

create or replace function earnest_private.count_of(p_outcomes text[], p_outcome text)
returns integer
language sql immutable
as $$
    select cardinality(array_positions(p_outcomes, p_outcome));
$$;

-- Checks the batch, and takes its users in lock order, whatever the order of its items.
create or replace function earnest_private.lock_named_users(p_kind text, p_batch jsonb)
returns void
language plpgsql
as $$
begin
    perform require_batch(p_kind, p_batch);
    perform lock_users(array(
        select distinct left(i ->> f, 256)
        from jsonb_array_elements(p_batch) i, unnest('{user, referee, referrer}'::text[]) f
        where i ->> f is not null
    ));
end;
$$;

-- An old export must not undo an erasure, nor pay its opening balance again to someone who has come back.
create or replace function earnest_private.was_erased(p_user_ref text)
returns boolean
language plpgsql stable
as $$
begin
    return exists (select from erased_identities i where i.identity_digest = digest('user_ref', p_user_ref));
end;
$$;

-- The user whom a field names, locked. Null for one who was erased.
create or replace function earnest_private.user_field(p_item jsonb, p_field text)
returns earnest_private.users
language plpgsql
as $$
declare
    v_user_ref text := checked_name(p_field, text_field(p_item, p_field));
    v_user users;
begin
    if was_erased(v_user_ref) then
        return null;
    end if;
    -- The batch has locked all but those who were created since.
    v_user := find_user(v_user_ref);
    return case when is_held(v_user) then v_user else lock_user(v_user_ref) end;
end;
$$;

-- A bare date is the start of that day for the user. A time with no offset is in p_timezone, or else in theirs.
create or replace function earnest_private.past_time_field(
    p_item jsonb,
    p_field text,
    p_user earnest_private.users,
    p_timezone text
)
returns timestamptz
language plpgsql
as $$
declare
    v_text text := within_its_second(text_field(p_item, p_field));
    v_time timestamptz;
begin
    if v_text is null then
        return null;
    elsif not is_iso_time(v_text) then
        perform fail('invalid_time', p_field, v_text);
    elsif has_offset(v_text) then
        v_time := v_text::timestamptz;
    elsif length(v_text) = 10 then
        v_time := day_starts_at(p_user, v_text::date);
    else
        v_time := v_text::timestamp at time zone coalesce(
            p_timezone, case when v_text::date < p_user.held_date then p_user.previous_timezone end, p_user.timezone,
            'UTC'
        );
    end if;
    if is_ahead(v_time, clock()) then
        perform fail('future_history', p_field, v_text);
    end if;
    return checked_time(p_field, v_time);
exception when data_exception then
    return fail('invalid_time', p_field, v_text)::timestamptz;
end;
$$;
