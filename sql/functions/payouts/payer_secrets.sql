create or replace function earnest.payer_secrets(out sealed_secrets text[])
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    sealed_secrets := signing_secrets(payer(), clock());
end;
$$;

comment on function earnest.payer_secrets is 'For the API: what the payer''s callback may be signed with.';
