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
    -- All that only reads, but for what holds secrets, even hashed or encrypted.
    c_reading constant text[] := array(
        select c.relname from pg_class c where c.relnamespace = 'earnest'::regnamespace and c.relkind = 'v'
        union
        select p.proname from pg_proc p where p.pronamespace = 'earnest'::regnamespace and p.provolatile <> 'v'
        except
        select unnest('{api_keys, sealed_values, due_webhooks}'::name[])
    );
    c_serving constant text[] := '{
        authorize, recall_answer, remember_answer, authorize_user, admit_user, configure, retry_set_aside,
        upsert_user, set_preferences, suspend_user, unsuspend_user, erase_user, create_user_token, move_telegram_id,
        create_currency, grant_reward, grant_rewards, spend, transfer, record_opening_balance,
        post_pending, void_pending, refund, reverse_transaction,
        record_arrivals, retract_sample, set_sample_kind,
        create_task, update_task, pause_task, resume_task, archive_task, start_task, start_open_task, claim_task,
        claim_open_task, approve_proof, reject_proof, record_postback, grant_streak_freezes, claw_back,
        set_referral_policy, referral_code, rotate_referral_code, attach_referral, activate_referral,
        approve_referral, reject_referral, create_box, close_box, open_box,
        retry_message, retry_dead_messages, discard_messages,
        create_webhook, update_webhook, rotate_webhook_secret, delete_webhook,
        send_message, record_telegram_update, save_template, roll_back_template, create_reminder, stop_reminder,
        create_broadcast, test_broadcast, start_broadcast, pause_broadcast, resume_broadcast, cancel_broadcast,
        set_withdrawal_policy, remove_withdrawal_policy, save_destination, forget_destination, quote_withdrawal,
        request_withdrawal, cancel_withdrawal, cancel_own_withdrawal, approve_withdrawal, reject_withdrawal,
        review_withdrawals, create_payout_batch, payout_batch_lines, mark_payout, mark_payout_batch, set_payer,
        payer_secrets, record_payout_report, check_payouts, resolve_contradiction, resume_payouts,
        invite_operator, accept_invitation, read_enrollment, enroll_operator, begin_sign_in, finish_sign_in, sign_out,
        disable_operator, set_operator_role, request_correction, approve_correction, reject_correction,
        add_key, remove_key, rerun_rollups, run_reconciliation,
        create_leaderboard, update_leaderboard, refresh_leaderboard, archive_leaderboard
    }';
    c_working constant text[] := '{
        errors, installation, steps, run_step, work, due_webhooks, claim_webhooks, settle_webhooks,
        hold_telegram_polling, record_telegram_update, claim_telegram_call, settle_telegram_call,
        offer_line_writer, claim_line, settle_line, claim_payout, settle_payout
    }';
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
        execute format('grant execute on function clock, edited_objects, sealed to %I', v_role.name);
        for v_object in
            select * from installed_objects i
            where starts_with(i.name, 'earnest.') and (substr(i.name, 9) = any (v_role.objects)) is not false
        loop
            execute format('grant %s %s to %I',
                case v_object.kind when 'view' then 'select on' else 'execute on routine' end,
                    v_object.name, v_role.name);
        end loop;
    end loop;
end;
$$;
