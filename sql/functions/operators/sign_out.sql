create or replace function earnest.sign_out(out operator text)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    operator := (earnest.get_sign_in()).operator;
    delete from operator_sign_ins s where s.token_digest = own_sign_in();
end;
$$;

comment on function earnest.sign_out is 'Ends the sign-in whose token the request carries.';
