-- A month of a step challenge, through the public functions. It ends at whatever time it is run.
do $$
declare
    c_end constant timestamptz := earnest_private.clock();
    c_today constant date := c_end;
    c_first constant date := c_today - 30;
    c_names constant text[] := '{Amber, Brisk, Coral, Dusty, Early, Fleet, Grand, Hazel, Indigo, Jolly, Keen, Lucky}';
    c_animals constant text[] := '{Otter, Heron, Lynx, Finch, Moth, Ibex, Wren, Newt, Stoat, Crane, Vole, Pike, Hare}';
    v_users integer := 0;
    v_day date;
    v_hour integer;
    v_user record;
    v_case record;
    v_key text;
    v_token uuid := gen_random_uuid();
begin
    perform setseed(0.42), set_config('demo.now', c_first::text, false);
    perform earnest.create_currency('points', 0);
    perform earnest.create_task(
        'Walk 8,000 steps', 'points', 200, 'daily', arrival_kind => 'steps', min_total => 8000, budget => 1000000,
        streak_bonuses => '[{"days": 3, "amount": 250}, {"days": 7, "amount": 1000, "freezes": 1}]'
    );
    perform earnest.create_task('Check in', 'points', 50, 'daily', verified_by => 'nothing');
    perform earnest.create_task('Read the guide', 'points', 300, verified_by => 'link', url => 'https://example.org/');
    perform earnest.create_task('Share a route', 'points', 800, verified_by => 'review');
    perform earnest.create_box('Daily box', 'points', '[
        {"label": "Nothing", "amount": 0, "weight": 45}, {"label": "Small", "amount": 50, "weight": 40},
        {"label": "Large", "amount": 250, "weight": 14}, {"label": "Jackpot", "amount": 2500, "weight": 1, "stock": 20}
    ]', '20 hours');
    perform earnest.set_referral_policy('points', 500, 250, commission_percents => '{10}', max_per_day => 2);
    perform earnest.set_withdrawal_policy(
        'points', min_amount => 2000, daily_limit => 10000, fee => 100, asset => 'USD', rate => 0.001,
        asset_decimals => 2
    );
    perform earnest.create_leaderboard(
        'Steps this week', 'samples', 'points', 'weekly', 'steps', prizes => '{2000, 1000, 500}'
    );
    perform earnest.create_leaderboard('Top earners', 'earned', 'points', 'all_time');
    perform earnest.create_broadcast('new-season', 'Hello {name}! A <b>new season</b> starts on Monday.');

    -- Today starts at midnight, so that it has some activity at any hour.
    for v_day, v_hour in
        select c_first + d, h from generate_series(0, 30) d, unnest('{0, 9, 18}'::integer[]) h
        where (h > 0 or d = 30) and c_first + d + h * interval '1 hour' <= c_end
        order by d, h
    loop
        perform set_config('demo.now', (v_day + v_hour * interval '1 hour')::text, false);

        for n in v_users + 1 .. v_users + case when v_users = 0 then 30 else floor(random() * 3.5)::integer end loop
            v_users := n;
            perform earnest.upsert_user('walker-' || n, joined_at => earnest_private.clock());
            perform earnest.set_preferences(
                'walker-' || n, display_name => c_names[n % 12 + 1] || ' ' || c_animals[n % 13 + 1]
            );
            perform earnest.attach_referral('walker-' || n, earnest.referral_code('walker-' || r.referrer))
            from (select 1 + floor(random() ^ 4 * 20)) r (referrer) where n > 30 and random() < 0.6;
        end loop;

        for v_user in
            select 'walker-' || n as ref, n, 0.35 + (n * 37 % 60) / 100.0 as zeal from generate_series(1, v_users) n
        loop
            continue when random() > v_user.zeal + case when extract(isodow from v_day) > 5 then -0.15 else 0.05 end;
            perform set_config('demo.now', (v_day + (v_hour * 60 + v_user.n) * interval '1 minute')::text, false);
            perform earnest.record_arrivals(jsonb_build_array(jsonb_build_object(
                'user', v_user.ref, 'kind', 'steps', 'occurred_at', earnest_private.clock(),
                'ref', v_day || ' ' || v_hour, 'value', round(1500 + random() * 7500 * v_user.zeal)
            )));
            v_key := gen_random_uuid();
            begin
                case floor(random() * 24)
                    when 0, 1, 2, 3, 4, 5, 6 then
                        perform earnest.claim_task(v_user.ref, 'Check in', v_key);
                    when 7, 8, 9, 10, 11 then
                        perform earnest.open_box(v_user.ref, 'Daily box', v_key);
                    when 12, 13, 14, 15 then
                        perform earnest.spend(
                            v_user.ref, 'points', 200 + 100 * floor(random() * 6)::integer, v_key, reason => 'shop'
                        );
                    when 16 then
                        perform earnest.start_task(v_user.ref, 'Read the guide');
                        perform set_config('demo.now', (earnest_private.clock() + '30 seconds')::text, false);
                        perform earnest.claim_task(v_user.ref, 'Read the guide', v_key) where random() < 0.7;
                    when 17 then
                        perform earnest.claim_task(
                            v_user.ref, 'Share a route', v_key, 'https://example.org/routes/' || v_user.n
                        );
                    when 18, 19 then
                        perform earnest.request_withdrawal(v_user.ref, q.id, v_key)
                        from earnest.quote_withdrawal(v_user.ref, 'points', 2000 + 500 * (v_user.n % 3)) q;
                    else null;
                end case;
            exception when sqlstate 'EA000' then
                -- Users ask for what they cannot have, and are refused.
                null;
            end;
        end loop;

        -- The last days' cases are left to review.
        if v_day < c_today - 2 then
            perform case when random() < 0.8 then earnest.approve_proof(p.id)
                else earnest.reject_proof(p.id, 'The link shows no route.') end
            from earnest.list_proofs() p;
            perform earnest.approve_referral(r.id) from earnest.list_held_referrals() r;
            perform earnest.approve_withdrawal(w.id, w.version) from earnest.review_queue() w;
            if extract(isodow from v_day) in (2, 5) and exists (select from earnest.list_withdrawals('approved')) then
                perform earnest.mark_payout_batch(b.batch, true, 'bank run ' || b.batch)
                from earnest.create_payout_batch('points') b;
            end if;
        end if;

        -- What chance might leave out. It lies two days back, so that the failed messages are no longer news in status.
        if v_day = c_today - 2 and v_hour = 9 then
            for v_case in
                select 'visitor-' || n as ref, n, fate
                from unnest('{failed, paying, approved, rejected, cancelled, pending}'::text[])
                    with ordinality f (fate, n)
            loop
                perform earnest.upsert_user(v_case.ref);
                perform earnest.attach_referral(v_case.ref, earnest.referral_code('walker-2'));
                perform earnest.grant_reward(v_case.ref, 'points', 2000, v_case.ref, reason => 'race day');
                perform earnest.claim_task(v_case.ref, 'Check in', 'first');
                perform earnest.claim_task(v_case.ref, 'Share a route', 'route', 'https://example.org/routes/race')
                where v_case.fate = 'pending';
                perform earnest.request_withdrawal(v_case.ref, q.id, 'first')
                from earnest.quote_withdrawal(v_case.ref, 'points', 2000) q;
                perform case v_case.fate
                    when 'pending' then null
                    when 'cancelled' then earnest.cancel_withdrawal(w.id)
                    when 'rejected' then earnest.reject_withdrawal(w.id, w.version, 'The account is a day old.')
                    else earnest.approve_withdrawal(w.id, w.version) end
                from earnest.user_withdrawals(v_case.ref) w;
                perform earnest.create_payout_batch('points') where v_case.fate in ('failed', 'paying');
                perform earnest.mark_payout(w.id, w.version, false, reason => 'The bank account is closed.')
                from earnest.user_withdrawals(v_case.ref) w where v_case.fate = 'failed';
            end loop;

            -- This stands in for the worker and for Telegram, which refuses one message and never answers the other.
            for v_case in
                select * from (values (1, 400, 'Bad Request: not enough rights'), (2, null, 'the call timed out'))
                    c (n, status_code, description)
            loop
                perform set_config('demo.now', (earnest_private.clock() + '1 minute')::text, false);
                perform earnest.upsert_user('reader-' || v_case.n, telegram_id => v_case.n);
                perform earnest.send_message('reader-' || v_case.n, 'Welcome!', 'welcome');
                perform earnest.settle_telegram_call(1, v_token, c.message_id, v_case.status_code, v_case.description)
                from earnest.claim_telegram_call(1, v_token) c;
            end loop;
        end if;
        commit;
        call earnest.work();
    end loop;

    perform set_config('demo.now', 'infinity', false);
    perform earnest.request_correction('walker-7', 'points', 400, 'Two days of steps were lost in an outage.', 'demo');
    perform earnest.rerun_rollups();
    commit;
    call earnest.work();
    perform earnest.run_reconciliation();
end;
$$;
