"""A batch costs the same among 100,000 users, though its plans were made when there were two."""

import pytest

from api import value

TABLES = "{users, profiles, telegram_chats, user_tokens, reminder_deliveries, broadcast_deliveries, outbox_messages}"
READ = f"""
    select sum(pg_stat_get_xact_tuples_returned(c.oid))
    from pg_class c left join pg_index i on i.indexrelid = c.oid join pg_class t on t.oid = coalesce(i.indrelid, c.oid)
    where t.relname = any ('{TABLES}') and t.relnamespace = 'earnest_private'::regnamespace
"""
CROWD = """
    set search_path = earnest_private;
    set session_replication_role = replica;
    insert into users (user_ref, telegram_id, created_at)
    select 'u' || n, 1e10 + n, '2026-01-01Z' from generate_series(1, 100000) n;
    insert into profiles (user_id) select id from users where id > 75000 on conflict do nothing;
    insert into telegram_chats (user_id) select id from users where id > 75000 on conflict do nothing;
    insert into user_tokens select int8send(id), id, '2027-01-01Z' from users where id > 95000;
    insert into reminder_deliveries (reminder_id, user_id, local_date, scheduled_for)
    select 1, id, '2026-05-02', '2026-05-02 19:00Z' from users on conflict do nothing;
    insert into broadcast_deliveries (broadcast_id, user_id) select 1, id from users on conflict do nothing;
"""
SEGMENT = "'Hi', '{en}', null, 1, 'PTS', 0"


def test_feeding_a_broadcast_reads_only_its_batch_on_tables_that_were_never_analyzed(db):
    db.execute("""
        insert into earnest_private.users (user_ref, telegram_id, created_at)
        select 'u' || n, n, now() from generate_series(1, 20000) n;
        select earnest.create_broadcast('all', 'Hi'), earnest.start_broadcast('all'), tests.drain('broadcasts');
        delete from earnest_private.outbox_messages;
    """)
    with db.transaction():
        before = value(db, READ)
        assert value(db, "select earnest.run_step('broadcasts')") == 200
        assert value(db, READ) - before < 2000


def test_no_batch_reads_more_than_a_few_rows_for_each_that_it_handles(db, connect):
    def within(limit, call):
        with db.transaction():
            before = value(db, READ)
            result = value(db, call)
            assert value(db, READ) - before < limit, call
        return result

    db.execute(f"""
        select tests.set_clock('2026-04-01Z'), tests.add_listeners('{{ann, bob}}'), earnest.create_currency('PTS', 0);
        select tests.set_clock('2026-05-01 19:00Z'), earnest.create_task('daily', 'PTS', 1, 'daily');
        select earnest.create_reminder('first', '19:00', 'Hi', 'daily', 1);
        select earnest.create_broadcast('first', {SEGMENT}), earnest.start_broadcast('first');
        analyze;
    """)
    assert len(value(db, "select tests.send_unasked()")) == 4
    # A change of session_replication_role makes a connection forget its plans.
    connect().execute(CROWD)
    with pytest.raises(AssertionError):
        within(100_000, "select count(*) from earnest.users where suspended_at is null")

    db.execute("select earnest.create_reminder('second', '19:00', 'Hi')")
    assert within(10_000, "select earnest.run_step('reminders')") == 2000
    db.execute("select earnest.stop_reminder('second'), tests.set_clock('2026-05-02 19:00Z')")
    db.execute("delete from earnest_private.reminder_deliveries where reminder_id = 2")
    # The first of these also passes the index entries of the rows just deleted.
    for limit in (5000, 2000):
        assert within(limit, "select earnest.run_step('reminders')") == 50

    db.execute(f"select earnest.create_broadcast('second', {SEGMENT}), earnest.start_broadcast('second')")
    for _ in range(2):
        assert within(20_000, "select earnest.run_step('broadcasts')") == 2200
    assert within(100, "select message_id from earnest.claim_telegram_call(1, gen_random_uuid())")
    assert within(100, "select timezone from earnest.upsert_user('u500', 'Asia/Tokyo')") == "Asia/Tokyo"
    proof = """jsonb_build_object('telegram_user', '{"id": 10000000500}'::jsonb, 'auth_date', 1777748400)"""
    assert within(100, f"select earnest.admit_user({proof}, true)") == "u500"
    assert within(100, "select earnest.erase_user('u500')")
    for job in ("reminder-cleanup", "user-token-cleanup", "broadcast-cleanup"):
        assert within(1000, f"select earnest.run_step('{job}')") == 0
