-- The try is counted, and committed, before the password is checked, so guesses sent at once gain nothing.
create or replace function earnest.begin_sign_in(
    operator text,
    out password_hash text,
    out sealed_totp text,
    out read_at timestamptz
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
declare
    v_name text := checked_operator_name(operator);
    v_count sign_in_tries;
begin
    read_at := clock();
    insert into sign_in_tries as t values (digest('operator', v_name), 1, read_at + interval '15 minutes')
    on conflict (name_digest) do update
    set tries = case when t.counted_until > read_at then t.tries + 1 else 1 end,
        counted_until = case when t.counted_until > read_at then t.counted_until else excluded.counted_until end
    returning * into v_count;
    if v_count.tries > 5 then
        perform fail_until('too_many_sign_ins', v_count.counted_until, rfc3339(v_count.counted_until));
    end if;

    select o.password_hash, sealed('operator ' || o.name, o.totp_encrypted) into password_hash, sealed_totp
    from operators o where o.name = v_name and o.disabled_at is null;
    perform audit('operator.last_try', v_name, null, null, null) where found and v_count.tries = 5;
end;
$$;

comment on function earnest.begin_sign_in is
    'For the API: counts a try, of five in 15 minutes for each name, and returns what to check it against. That is '
    'null for a name that cannot sign in.';
