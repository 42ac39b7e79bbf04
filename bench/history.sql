-- 200 days of 1,000 users, through the public functions. The clock must read the setting bench.now.
create procedure pg_temp.set_up()
language plpgsql
as $$
begin
    perform earnest.create_currency('PTS', 0);
    perform earnest.create_task('walk', 'PTS', 20, 'daily', arrival_kind => 'steps', min_total => 8000);
    perform earnest.create_task(
        'check-in', 'PTS', 5, 'daily', verified_by => 'nothing', streak_bonuses => '[{"days": 7, "amount": 10}]'
    );
    perform earnest.create_task('ad', 'PTS', 10, 'unlimited', verified_by => 'nothing');
    perform earnest.create_task('post', 'PTS', 80, verified_by => 'review');
    perform earnest.create_box('chest', 'PTS', '[{"amount": 1, "weight": 9}, {"amount": 50, "weight": 1}]', '1 hour');
    perform earnest.set_referral_policy('PTS', 50, 25, 'back_end', commission_percents => '{10}', min_time => '1 hour');
    perform earnest.set_withdrawal_policy('PTS', fee => 1);
    perform earnest.create_broadcast('news', 'Hello {name}!');
    -- No key opens this secret, so no worker calls the address.
    perform earnest.create_webhook('shop', 'http://127.0.0.1:1/', '', '{withdrawal.paid}');
end;
$$;

create procedure pg_temp.sign_up(p_user text, p_telegram_id bigint, p_referrer text default null)
language plpgsql
as $$
begin
    perform earnest.upsert_user(p_user, telegram_id => p_telegram_id);
    perform earnest.set_preferences(p_user, display_name => 'Player ' || p_user);
    if p_referrer is not null then
        perform earnest.attach_referral(p_user, earnest.referral_code(p_referrer));
    end if;
    perform earnest.grant_reward(p_user, 'PTS', 1000, p_user, reason => 'welcome', reference => 'launch');
end;
$$;

create procedure pg_temp.walk(p_user text, p_steps integer)
language sql
as $$
    select earnest.record_arrivals(jsonb_build_array(jsonb_build_object(
        'user', p_user, 'kind', 'steps', 'occurred_at', earnest_private.clock(), 'value', p_steps,
        'ref', 'day-' || earnest_private.clock()::date
    )));
$$;

create procedure pg_temp.withdraw(p_user text, p_key text)
language sql
as $$
    select earnest.request_withdrawal(p_user, (earnest.quote_withdrawal(p_user, 'PTS', 50)).id, p_key);
$$;

create procedure pg_temp.act(p_user text, p_key text)
language plpgsql
as $$
begin
    case floor(random() * 20)
        when 0, 1, 2, 3, 4 then call pg_temp.walk(p_user, 9000);
        when 5, 6, 7 then perform earnest.claim_task(p_user, 'check-in', p_key);
        when 8, 9 then perform earnest.open_box(p_user, 'chest', p_key);
        when 10, 11, 12, 13 then perform earnest.spend(p_user, 'PTS', 10, p_key, reason => 'shop', reference => p_key);
        when 14 then
            perform earnest.grant_reward(p_user, 'PTS', 3, p_key, post_at => earnest_private.clock() + '7 days');
        when 15 then perform earnest.transfer(p_user, 'heavy-3', 'PTS', 2, p_key, memo => 'Thanks!');
        else perform earnest.grant_reward(p_user, 'PTS', 7, p_key, reason => 'cashback');
    end case;
end;
$$;

-- Only what one user may do any number of times in a day, since all the copies of these rows stay with that user.
create procedure pg_temp.act_heavily(p_user text, p_day integer)
language plpgsql
as $$
declare
    v_key text := p_user || ' ' || p_day;
begin
    call pg_temp.walk(p_user, 5);
    case p_day % 4
        when 0, 1 then perform earnest.claim_task(p_user, 'ad', v_key);
        when 2 then perform earnest.open_box(p_user, 'chest', v_key);
        else perform earnest.spend(p_user, 'PTS', 10, v_key, reason => 'shop', reference => v_key);
    end case;
    if p_day % 20 = 1 then
        call pg_temp.withdraw(p_user, v_key);
    end if;
end;
$$;

create procedure pg_temp.deliver()
language plpgsql
as $$
declare
    v_token uuid := gen_random_uuid();
    v_message bigint;
begin
    perform earnest.settle_webhooks(1, v_token, array[c.message_id], '{200}')
    from earnest.claim_webhooks(1, v_token, 100) c;
    loop
        perform set_config('bench.now', (earnest_private.clock() + '1 second')::text, false);
        v_message := (earnest.claim_telegram_call(1, v_token)).message_id;
        exit when v_message is null;
        perform earnest.settle_telegram_call(1, v_token, v_message, 200);
    end loop;
end;
$$;

do $$
declare
    c_first constant date := current_date - 201;
    v_user text;
    v_users integer := 0;
    v_batch integer;
begin
    perform setseed(0.5), set_config('bench.now', c_first::text, false);
    call pg_temp.set_up();
    for n in 1..3 loop
        call pg_temp.sign_up('heavy-' || n, 9000 + n);
    end loop;

    for d in 1..200 loop
        perform set_config('bench.now', (c_first + d + time '12:00')::text, false);
        while v_users < least(100 + 5 * d, 997) loop
            v_users := v_users + 1;
            v_user := 'user-' || v_users;
            call pg_temp.sign_up(v_user, case when v_users % 2 = 1 then 1000 + v_users end, case
                when v_users <= 100 then null
                when v_users % 5 = 0 then 'heavy-' || v_users % 3 + 1
                when v_users % 10 = 1 then 'user-' || v_users % 7 + 1
            end);
            if v_users > 100 and v_users % 10 in (0, 1) then
                perform earnest.activate_referral(v_user);
            end if;
        end loop;
        perform earnest.approve_referral(r.id) from earnest.list_held_referrals() r where d <= 170;

        for v_user in select 'user-' || n from generate_series(1, v_users) n order by random() limit 12 loop
            call pg_temp.act(v_user, v_user || ' ' || d);
        end loop;
        for n in 1..3 loop
            call pg_temp.act_heavily('heavy-' || n, d);
        end loop;

        v_user := 'user-' || d % 100 + 1;
        if d % 4 = 0 or d > 190 then
            call pg_temp.withdraw(v_user, d::text);
        end if;
        if d <= 190 and exists (select from earnest.review_queue()) then
            perform earnest.approve_withdrawal(w.id, w.version) from earnest.review_queue() w;
            v_batch := (earnest.create_payout_batch('PTS')).batch;
            perform earnest.mark_payout_batch(v_batch, true);
        elsif d > 190 then
            -- The last ten days' cases are left to review.
            perform earnest.claim_task(v_user, 'post', 'post', 'https://example.org/' || d);
            perform earnest.request_correction(v_user, 'PTS', 5, 'A reward was lost.', d::text);
            perform earnest.grant_streak_freezes(v_user, 'check-in', 1, d::text);
            perform earnest.claim_task(t.user_ref, 'check-in', 'streak ' || d)
            from (select 'user-' || n as user_ref from generate_series(1, 5) n) t
            where (earnest.task_progress(t.user_ref, 'check-in')).state = 'open';
            perform earnest.send_message(u, 'Hello!', u || d)
            from unnest(array['heavy-1', 'user-1', 'user-' || 2 * d + 1]) u;
        end if;

        commit;
        call earnest.work();
        call pg_temp.deliver();
    end loop;
end;
$$;
