create or replace function earnest.import_referral_codes(
    codes jsonb,
    out added integer,
    out present integer,
    out empty integer,
    out erased integer
)
language sql security definer set search_path = earnest_private, pg_temp
as $$
    select count_of(o, 'added'), count_of(o, 'present'), count_of(o, 'empty'), count_of(o, 'erased')
    from import_items('codes', codes, null) o;
$$;

comment on function earnest.import_referral_codes is
    'Moves in up to 10,000 referral codes that users have already shared, all or none: {user, code}. A code keeps its '
    'spelling, and one that has since been rotated stays retired.';

create or replace function earnest_private.import_referral_code(p_item jsonb)
returns text
language plpgsql
as $$
declare
    v_item jsonb := checked_item(p_item, '{user, code}');
    v_user users := user_field(v_item, 'user');
    v_code text := text_field(v_item, 'code');
begin
    if v_user.id is null then
        return 'erased';
    elsif v_code is null then
        return 'empty';
    elsif length(v_code) > 64 or v_code collate "C" !~ '^[A-Za-z0-9_-]+$' then
        perform fail('invalid_argument', 'code', 'what a /start link can carry: 1 to 64 of A-Z a-z 0-9 _ -', v_code);
    end if;

    insert into referral_codes (code, user_id, created_at) values (v_code, v_user.id, clock()) on conflict do nothing;
    if found then
        return 'added';
    end if;
    return case (select c.user_id = v_user.id from referral_codes c where c.code = v_code)
        when true then 'present'
        when false then fail('referral_code_taken', v_code)
        else fail('import_conflict', 'referral code', v_user.user_ref, active_code(v_user.id), v_code)
    end;
end;
$$;
