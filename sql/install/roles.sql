-- Whoever runs the install may have a right to create roles that the owner lacks.
set local role to default;

-- Roles belong to the cluster, so another installation may have made them, and a restore may have left them behind.
do $$
declare
    v_role text;
begin
    foreach v_role in array '{earnest_reader, earnest_api, earnest_worker, earnest_admin}'::text[] loop
        begin
            if to_regrole(v_role) is null then
                execute format('create role %I nologin', v_role);
            end if;
        exception
            when duplicate_object or unique_violation then
                null;
            when insufficient_privilege then
                raise warning 'The role % is missing, and % may not create it. Once it exists, migrate again.',
                    v_role, current_user;
        end;
    end loop;
end;
$$;

-- Who may use what. earnest_admin may use everything in the schema earnest, and what is not listed is for it alone.
do $$
declare
    c_reading constant text[] := '{
        errors, installation, status, steps, queues, jobs, set_aside_rows, reconcile,
        users, get_user, list_users,
        currencies, transactions, wallet_account_balances, wallet_user_balances, balance, balances, system_balances,
        statement, get_transaction, find_transactions, pending_transactions,
        samples, sample_kinds, arrival_reactions, list_samples, daily_totals, just_in,
        tasks, task_completions, list_tasks, task_progress, user_tasks
    }';
    c_serving constant text[] := '{
        authorize, recall_answer, remember_answer,
        upsert_user, suspend_user, unsuspend_user, erase_user,
        create_currency, grant_reward, grant_rewards, spend, transfer, record_opening_balance,
        post_pending, void_pending, refund, reverse_transaction,
        record_arrivals, retract_sample, set_sample_kind,
        create_task, claim_task, retry_set_aside
    }';
    c_working constant text[] := '{errors, installation, steps, run_step, work}';
    v_role record;
    v_object installed_objects;
begin
    for v_object in select * from installed_objects i where i.kind <> 'trigger' loop
        execute format('revoke all on %s %s from public', replace(v_object.kind, 'view', 'table'), v_object.name);
    end loop;
    revoke all on all tables in schema earnest_private from public;
    revoke all on all sequences in schema earnest_private from public;
    revoke all on schema earnest, earnest_private from public;

    for v_role in
        select * from (
            values ('earnest_reader', c_reading), ('earnest_api', c_reading || c_serving),
                ('earnest_worker', c_working), ('earnest_admin', null)
        ) r (name, objects)
        where to_regrole(r.name) is not null
    loop
        execute format('grant usage on schema earnest to %I', v_role.name);
        -- A view calls a function with its reader's rights. With none on the schema, they cannot call it themselves.
        execute format('grant execute on function clock, edited_objects to %I', v_role.name);
        for v_object in
            select * from installed_objects i
            where starts_with(i.name, 'earnest.') and (substr(i.name, 9) = any (v_role.objects)) is not false
        loop
            execute format('grant %s %s to %I',
                case v_object.kind when 'view' then 'select on' else 'execute on routine' end, v_object.name, v_role.name);
        end loop;
    end loop;
end;
$$;
