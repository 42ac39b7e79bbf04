-- A month of a step challenge, through the public functions.
do $$
declare
    c_first constant date := current_date - 30;
    c_names constant text[] := '{Amber, Brisk, Coral, Dusty, Early, Fleet, Grand, Hazel, Indigo, Jolly, Keen, Lucky}';
    c_animals constant text[] := '{Otter, Heron, Lynx, Finch, Badger, Moth, Ibex, Wren, Newt, Stoat, Crane, Vole, Pike}';
    v_users integer := 0;
    v_day date;
    v_hour integer;
    v_user record;
    v_batch integer;
begin
    perform setseed(0.42), set_config('demo.now', c_first::text, false);
    perform earnest.create_currency('points', 0);
    perform earnest.create_task(
        'Walk 8,000 steps', 'points', 20, 'daily', arrival_kind => 'steps', min_total => 8000, budget => 100000,
        streak_bonuses => '[{"days": 3, "amount": 25}, {"days": 7, "amount": 100, "freezes": 1}]'
    );
    perform earnest.create_task('Check in', 'points', 5, 'daily', verified_by => 'nothing');
    perform earnest.create_task('Read the guide', 'points', 30, verified_by => 'link', url => 'https://example.org/guide');
    perform earnest.create_task('Share a route', 'points', 80, verified_by => 'review');
    perform earnest.create_box('Daily box', 'points', '[
        {"label": "Nothing", "amount": 0, "weight": 45}, {"label": "Small", "amount": 5, "weight": 40},
        {"label": "Large", "amount": 25, "weight": 14}, {"label": "Jackpot", "amount": 250, "weight": 1, "stock": 20}
    ]', '20 hours');
    perform earnest.set_referral_policy('points', 50, 25, commission_percents => '{10}', max_per_day => 2);
    perform earnest.set_withdrawal_policy(
        'points', min_amount => 200, daily_limit => 1000, fee => 10, asset => 'USD', rate => 0.01, asset_decimals => 2
    );
    perform earnest.create_leaderboard('Steps this week', 'samples', 'points', 'weekly', 'steps', prizes => '{200, 100, 50}');
    perform earnest.create_leaderboard('Top earners', 'earned', 'points', 'all_time');
    perform earnest.create_broadcast('new-season', 'Hello {name}! A <b>new season</b> starts on Monday.');

    for v_day, v_hour in
        select c_first + d, h from generate_series(0, 30) d, unnest('{0, 9, 18}'::integer[]) h order by d, h
    loop
        exit when v_day + v_hour * interval '1 hour' > clock_timestamp();
        perform set_config('demo.now', (v_day + v_hour * interval '1 hour')::text, false);
        continue when v_hour = 0 and v_day < current_date;

        for n in v_users + 1 .. v_users + case when v_users = 0 then 30 else floor(random() * 4.5)::integer end loop
            v_users := n;
            perform earnest.upsert_user('walker-' || n, joined_at => earnest_private.clock());
            perform earnest.set_preferences('walker-' || n, display_name => c_names[n % 12 + 1] || ' ' || c_animals[n % 13 + 1]);
            perform earnest.attach_referral('walker-' || n, earnest.referral_code('walker-' || 1 + floor(random() ^ 4 * 20)))
            where n > 30 and random() < 0.6;
        end loop;

        for v_user in
            select 'walker-' || n as ref, n, 0.35 + (n * 37 % 60) / 100.0 as zeal from generate_series(1, v_users) n
        loop
            continue when random() > v_user.zeal + case when extract(isodow from v_day) > 5 then -0.15 else 0.05 end;
            perform set_config('demo.now', (v_day + (v_hour * 60 + v_user.n) * interval '1 minute')::text, false);
            perform earnest.record_arrivals(jsonb_build_array(jsonb_build_object(
                'user', v_user.ref, 'kind', 'steps', 'occurred_at', earnest_private.clock(), 'ref', v_day || ' ' || v_hour,
                'value', round(1500 + random() * 7500 * v_user.zeal)
            )));
            begin
                case floor(random() * 24)
                    when 0, 1, 2, 3, 4, 5, 6 then perform earnest.claim_task(v_user.ref, 'Check in', gen_random_uuid()::text);
                    when 7, 8, 9, 10, 11 then perform earnest.open_box(v_user.ref, 'Daily box', gen_random_uuid()::text);
                    when 12, 13, 14, 15 then
                        perform earnest.spend(v_user.ref, 'points', 20 + 10 * floor(random() * 6)::integer,
                            gen_random_uuid()::text, reason => 'shop');
                    when 16 then
                        perform earnest.start_task(v_user.ref, 'Read the guide');
                        perform set_config('demo.now', (earnest_private.clock() + '30 seconds')::text, false);
                        perform earnest.claim_task(v_user.ref, 'Read the guide', gen_random_uuid()::text) where random() < 0.7;
                    when 17 then
                        perform earnest.claim_task(v_user.ref, 'Share a route', gen_random_uuid()::text,
                            'https://example.org/routes/' || v_user.n);
                    when 18, 19 then
                        perform earnest.request_withdrawal(v_user.ref,
                            (earnest.quote_withdrawal(v_user.ref, 'points', 200 + 50 * (v_user.n % 3))).id,
                            gen_random_uuid()::text);
                    else null;
                end case;
            exception when sqlstate 'EA000' then
                -- Users ask for what they cannot have, and are refused.
                null;
            end;
        end loop;

        -- The last days' cases are left to review.
        if v_day < current_date - 2 then
            perform case when random() < 0.8 then earnest.approve_proof(p.id)
                else earnest.reject_proof(p.id, 'The link shows no route.') end
            from earnest.list_proofs() p;
            perform earnest.approve_referral(r.id) from earnest.list_held_referrals() r where v_day < current_date - 12;
            perform earnest.approve_withdrawal(w.id, w.version) from earnest.review_queue() w;
            if extract(isodow from v_day) in (2, 5) and exists (select from earnest.list_withdrawals('approved')) then
                v_batch := (earnest.create_payout_batch('points')).batch;
                perform earnest.mark_payout_batch(v_batch, true, 'bank run ' || v_batch);
            end if;
        end if;
        commit;
        call earnest.work();
    end loop;

    perform set_config('demo.now', 'infinity', false);
    perform earnest.request_correction('walker-7', 'points', 40, 'Two days of steps were lost in an outage.', 'demo');
    perform earnest.rerun_rollups();
    commit;
    call earnest.work();
    perform earnest.run_reconciliation();
end;
$$;
