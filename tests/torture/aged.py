"""A programme with a past, and all that can be read of it, for the trials of upgrades and restores."""

from datetime import UTC, datetime, timedelta

from api import value
from installation import stop_clock
from releases import OF_THE_VERSION, use_later_domains

# Only what the oldest version that can be upgraded already had.
SET_UP = """
    select earnest.create_currency('PTS', 0), earnest.create_currency('USD', 2);
    select earnest.create_task('walk', 'PTS', 10, 'daily', arrival_kind => 'steps', min_total => 1, budget => 1e9,
        streak_bonuses => '[{"days": 2, "amount": 5, "freezes": 1}]');
    select earnest.create_task('visit', 'PTS', 2, 'unlimited', verified_by => 'nothing');
    select earnest.create_task('photo', 'USD', 0.75, 'daily', verified_by => 'review', pending_for => '36 hours');
    select earnest.create_box('chest', 'PTS', '[{"amount": 0, "weight": 1}, {"amount": 7, "weight": 2}]', '1 hour');
    select earnest.set_referral_policy('USD', 5, 2, 'back_end', commission_percents => '{10, 5}');
    select earnest.create_reminder('evening', '19:00', 'Walk!', 'walk');
"""
_A_DAY = """
    do $$
    declare
        v_user text;
        v_other text;
        v_key text;
    begin
        for n in 1 .. {actions} loop
            v_user := 'u' || floor(random() * {users});
            v_other := 'u' || floor(random() * {users});
            v_key := '{day} ' || n;
            begin
                perform earnest.upsert_user(v_user, telegram_id => 1000 + substr(v_user, 2)::bigint);
                case n % 15
                    when 0 then perform earnest.grant_reward(v_user, 'PTS', 50, v_key, reason => 'gift', memo => 'é');
                    when 1 then perform earnest.grant_reward(v_user, 'USD', n / 100.0, v_key, pending => n % 2 = 0);
                    when 2 then perform earnest.spend(v_user, 'PTS', 3, v_key, pending => n % 2 = 0);
                    when 3 then perform earnest.transfer(v_user, v_other, 'PTS', 4, v_key);
                    when 4 then perform earnest.refund(g.id, 2, v_key || ' back')
                        from earnest.grant_reward(v_user, 'PTS', 9, v_key) g;
                    when 5 then perform earnest.claim_task(v_user, 'visit', v_key);
                    when 6 then perform earnest.claim_task(v_user, 'photo', v_key, 'a link');
                    when 7 then perform earnest.approve_proof(p.id) from earnest.list_proofs(page_size => 1) p;
                    when 8 then perform earnest.open_box(v_user, 'chest', v_key);
                    when 9 then perform earnest.attach_referral(v_key, earnest.referral_code(v_user)),
                        earnest.activate_referral(v_key) from earnest.upsert_user(v_key);
                    when 10 then perform earnest.send_message(v_user, 'Hello', v_key);
                    when 11 then perform earnest.upsert_user(v_user, (array['Asia/Tokyo', 'America/Lima'])[1 + n % 2]);
                    when 12 then perform earnest.erase_user(v_user) where random() < 0.15;
                    else perform earnest.record_arrivals(jsonb_build_array(jsonb_build_object(
                        'user', v_user, 'kind', 'steps', 'occurred_at', earnest_private.clock(), 'ref', v_key
                    )));
                end case;
            exception when sqlstate 'EA000' then
                null;
            end;
        end loop;
    end;
    $$
"""
_OF_THE_INSTALLER = ["_yoyo_migration", "_yoyo_version", "installation", "installed_objects"]
_OF_A_USER = ("balances", "statement", "pending_transactions", "streaks", "user_tasks", "referral_summary")
_OF_A_USER_LATER = ("user_withdrawals", "user_timeline")


def live(conn, seed, days, users, actions, later_domains=False):
    """Up to noon, the day before yesterday, where it leaves the clock, with the last day's work still queued."""
    conn.execute("select setseed(%s)", [seed % 10**9 / 10**9])
    noon = datetime.now(UTC).replace(hour=12, minute=0, second=0, microsecond=0)
    for day in range(days):
        stop_clock(conn, now := noon - timedelta(days=days + 1 - day))
        if not day:
            conn.execute(SET_UP)
        conn.execute("call earnest.work()")
        conn.execute(_A_DAY.format(day=day, users=users, actions=actions))
        if later_domains:
            use_later_domains(conn, day)
    return now


def readings(conn, later_domains=False):
    """A query for each table, view, sequence and reading of a user, with the columns that they have now."""
    relations = """
        select c.oid::regclass::text, string_agg(quote_ident(a.attname), ', ' order by a.attnum)
        from pg_class c join pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
        where c.relnamespace = 'earnest_private'::regnamespace and c.relkind in ('r', 'S') and c.relname <> all (%s)
                and a.attname <> 'log_cnt'
            or c.relnamespace = 'earnest'::regnamespace and c.relkind = 'v' and c.relname <> all (%s)
        group by c.oid
    """
    listed = conn.execute(relations, [_OF_THE_INSTALLER, OF_THE_VERSION])
    queries = {name: f"select {columns} from {name}" for name, columns in listed}
    calls = {name: f"earnest.users u, earnest.{name}(u.user_ref) f" for name in _OF_A_USER}
    if later_domains:
        calls |= {name: f"earnest.users u, earnest.{name}(u.user_ref) f" for name in _OF_A_USER_LATER}
        calls["ranks"] = "earnest.users u, earnest.leaderboards b, earnest.leaderboard_rank(u.user_ref, b.board) f"
        calls["report"] = "earnest.users u join earnest.period_report(null, null, 'USD', 'user') f using (user_ref)"
    for name, call in calls.items():
        described = conn.execute(f"select f.* from {call} limit 0").description
        columns = ", ".join(f'f."{column.name}"' for column in described)
        queries[name] = f"select u.user_ref, {columns} from {call}"
    return queries


def figures(conn, queries):
    rows = 'select array(select r::text collate "C" from ({}) r order by 1)'
    return {name: value(conn, rows.format(query)) for name, query in queries.items()}
