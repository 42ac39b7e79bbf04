do $$
declare
    v_grant record;
begin
    for v_grant in
        select g.* from jsonb_to_recordset(current_setting('earnest.kept_grants')::jsonb)
            g (kind text, name text, privilege text, grantee text, is_grantable boolean)
    loop
        begin
            execute format('grant %s on %s %s to %s %s', v_grant.privilege, v_grant.kind, v_grant.name, v_grant.grantee,
                case when v_grant.is_grantable then 'with grant option' end);
        exception when undefined_function or undefined_table or undefined_column then
            -- This version no longer has it.
            null;
        end;
    end loop;
end;
$$;
