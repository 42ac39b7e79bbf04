-- 200 days of 100 users, through the public functions. The clock must read the setting bench.now.
do $$
declare
    c_first constant date := current_date - 200;
    v_user text;
    v_key text;
    v_batch integer;
begin
    perform setseed(0.5), set_config('bench.now', c_first::text, false);
    perform earnest.create_currency('PTS', 0);
    perform earnest.create_task('walk', 'PTS', 20, 'daily', arrival_kind => 'steps', min_total => 8000);
    perform earnest.create_task('check-in', 'PTS', 5, 'daily', verified_by => 'nothing');
    perform earnest.create_task('post', 'PTS', 80, verified_by => 'review');
    perform earnest.create_box('chest', 'PTS', '[{"amount": 1, "weight": 9}, {"amount": 50, "weight": 1}]', '1 hour');
    perform earnest.set_referral_policy('PTS', 50, 25, 'back_end', min_time => '1 hour');
    perform earnest.set_withdrawal_policy('PTS', fee => 1);
    perform earnest.create_broadcast('news', 'Hello {name}!');

    for n in 1..100 loop
        v_user := (earnest.upsert_user('user-' || n)).user_ref;
        perform earnest.set_preferences(v_user, display_name => 'Player ' || n);
        perform earnest.grant_reward(v_user, 'PTS', 1000, v_user, reason => 'welcome');
        continue when n <= 70;
        perform earnest.attach_referral(v_user, earnest.referral_code('user-' || n % 10 + 1));
        perform earnest.activate_referral(v_user);
    end loop;
    perform earnest.approve_referral(r.id) from earnest.list_held_referrals(page_size => 20) r;

    for d in 1..200 loop
        perform set_config('bench.now', (c_first + d)::text, false);
        for v_user in select 'user-' || n from generate_series(1, 100) n order by random() limit 23 loop
            v_key := v_user || ' ' || d;
            case floor(random() * 20)
                when 0, 1, 2, 3, 4 then
                    perform earnest.record_arrivals(jsonb_build_array(jsonb_build_object(
                        'user', v_user, 'kind', 'steps', 'occurred_at', earnest_private.clock(), 'value', 9000
                    )));
                when 5, 6, 7 then perform earnest.claim_task(v_user, 'check-in', v_key);
                when 8, 9 then perform earnest.open_box(v_user, 'chest', v_key);
                when 10, 11, 12, 13 then perform earnest.spend(v_user, 'PTS', 10, v_key, reason => 'shop');
                when 14 then perform earnest.grant_reward(v_user, 'PTS', 3, v_key, post_at => (c_first + d + 7));
                else perform earnest.grant_reward(v_user, 'PTS', 7, v_key, reason => 'cashback');
            end case;
        end loop;

        commit;
        call earnest.work();

        -- The last ten days' cases are left to review.
        v_user := 'user-' || d % 100 + 1;
        continue when d % 2 = 0 and d <= 190;
        perform earnest.request_withdrawal(v_user, (earnest.quote_withdrawal(v_user, 'PTS', 50)).id, d::text);
        if d <= 190 then
            perform earnest.approve_withdrawal(w.id, w.version) from earnest.review_queue() w;
            v_batch := (earnest.create_payout_batch('PTS')).batch;
            perform earnest.mark_payout_batch(v_batch, true);
        else
            perform earnest.claim_task(v_user, 'post', 'post', 'https://example.org/' || d);
            perform earnest.request_correction(v_user, 'PTS', 5, 'A reward was lost.', d::text);
        end if;
    end loop;
end;
$$;
