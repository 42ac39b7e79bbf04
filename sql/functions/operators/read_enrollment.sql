create or replace function earnest.read_enrollment(
    enrollment_digest bytea,
    out operator text,
    out expires_at timestamptz,
    out read_at timestamptz
)
language plpgsql security definer set search_path = earnest_private, pg_temp
as $$
begin
    read_at := clock();
    select o.name, i.expires_at into operator, expires_at
    from operator_invitations i join operators o on o.id = i.operator_id
    where i.enrollment_digest = read_enrollment.enrollment_digest and i.expires_at > read_at;
    if not found then
        perform fail('invalid_invitation');
    end if;
end;
$$;

comment on function earnest.read_enrollment is 'For the API: who is enrolling, and the time to check their code by.';
