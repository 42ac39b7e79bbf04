create or replace function earnest.referral_code(user_ref text)
returns text
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    return coalesce(active_code((find_user(user_ref)).id), ensure_code((lock_user(user_ref)).id));
end;
$$;

comment on function earnest.referral_code is 'The user''s referral code, which the first call makes.';

create or replace function earnest_private.active_code(p_user_id bigint)
returns text
language sql stable
as $$
    select c.code from referral_codes c where c.user_id = p_user_id and c.retired_at is null;
$$;

-- Ten characters that nobody mistakes for one another. The caller holds the user.
create or replace function earnest_private.ensure_code(p_user_id bigint)
returns text
language plpgsql
as $$
begin
    while active_code(p_user_id) is null loop
        insert into referral_codes (code, user_id, created_at)
        select string_agg(substr('23456789ABCDEFGHJKLMNPQRSTUVWXYZ', get_byte(b, n) % 32 + 1, 1), ''),
            p_user_id, clock()
        from sha256(decode(random_secret(), 'hex')) b, generate_series(0, 9) n
        on conflict (code) do nothing;
    end loop;
    return active_code(p_user_id);
end;
$$;

-- A code that Earnest made may be typed in any case. One that was imported may differ from another by case alone.
create or replace function earnest_private.matching_code(p_code text)
returns earnest_private.referral_codes
language sql stable
as $$
    select * from referral_codes c
    where c.code = any (array[btrim(p_code), upper(btrim(p_code) collate "C")])
    order by c.code <> btrim(p_code)
    limit 1;
$$;
