create or replace function earnest.import_referrals(
    referrals jsonb,
    timezone text default null,
    out added integer,
    out present integer,
    out empty integer,
    out erased integer
)
language sql security definer set search_path = earnest_private, pg_temp
as $$
    select count_of(o, 'added'), count_of(o, 'present'), count_of(o, 'empty'), count_of(o, 'erased')
    from import_items('referrals', referrals, timezone) o;
$$;

comment on function earnest.import_referrals is
    'Moves in up to 10,000 referrals, all or none: {referee, referrer, status?, referred_at?}. An "active" one, the '
    'default, pays no bonus, but commissions on later earnings. A "pending" one may yet activate, and a "rejected" '
    'one never pays. timezone is the zone of times without an offset.';

create or replace function earnest_private.import_referral(p_item jsonb, p_timezone text)
returns text
language plpgsql
as $$
declare
    v_item jsonb := checked_item(p_item, '{referee, referrer, status, referred_at}');
    v_referee users := user_field(v_item, 'referee');
    v_referrer users;
    v_status referral_status;
    v_at timestamptz;
    v_referral referrals;
begin
    if v_item ->> 'referrer' is null then
        return 'empty';
    end if;
    v_referrer := user_field(v_item, 'referrer');
    if v_referee.id is null or v_referrer.id is null then
        return 'erased';
    end if;
    v_status := checked_choice(
        'status', coalesce(lower(text_field(v_item, 'status') collate "C"), 'active'), 'active', 'pending', 'rejected'
    )::referral_status;
    v_at := coalesce(past_time_field(v_item, 'referred_at', v_referee, p_timezone), clock());

    if v_referee.is_referred then
        perform require_same_referral(v_referee, v_referrer, v_status);
        return 'present';
    elsif closes_cycle(v_referee.id, v_referrer.id) then
        perform fail('circular_import', v_referee.user_ref, v_referrer.user_ref);
    end if;

    v_referral := record_referral(v_referee.id, v_referrer.id, v_status, v_at);
    if v_status = 'active' then
        insert into referral_activations (referral_id, referrer_id, created_at, after_transaction_id)
        values (v_referral.id, null, v_at, v_referral.after_transaction_id);
    end if;
    return 'added';
end;
$$;

-- The stored referral may have moved on since it was imported. One that is behind the item would pay a second time.
create or replace function earnest_private.require_same_referral(
    p_referee earnest_private.users,
    p_referrer earnest_private.users,
    p_status earnest_private.referral_status
)
returns void
language plpgsql
as $$
declare
    v_stored referrals := referral_of(p_referee.id);
begin
    if v_stored.referrer_id <> p_referrer.id then
        perform fail(
            'import_conflict', 'referrer', p_referee.user_ref, coalesce(u.user_ref, 'an erased user'),
            p_referrer.user_ref
        )
        from users u where u.id = v_stored.referrer_id;
    elsif v_stored.status < p_status then
        perform fail('import_conflict', 'referral', p_referee.user_ref, v_stored.status::text, p_status::text);
    end if;
end;
$$;
