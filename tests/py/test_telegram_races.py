"""Each race runs with its guard, and again without it to show that the guard is what decides."""

import pytest

from api import value
from races import begin, overlap, remove_guard

CLAIM = "select message_id from earnest.claim_telegram_call(1, gen_random_uuid())"
STEP = "select earnest.run_step('telegram-updates') as handled"


@pytest.fixture(params=[True, False], ids=["guarded", "unguarded"])
def guard(request, db):
    """`guard(function, text)` removes the text in the second run, and says whether it is still there."""
    db.execute("""
        select tests.set_clock('2026-05-01Z');
        select earnest.upsert_user('ann', telegram_id => 1), earnest.upsert_user('bob', telegram_id => 2);
        select earnest.hold_telegram_polling(1, gen_random_uuid(), 0);
    """)

    def guard(*removal):
        if not request.param:
            remove_guard(db, *removal)
        return request.param

    return guard


def store(db, update_id, chat, text):
    db.execute(
        "select earnest.record_telegram_update(jsonb_build_object('update_id', %s::int, 'message',"
        " tests.bot_private(%s) || jsonb_build_object('text', %s::text)), 1)",
        [update_id, chat, text],
    )


def test_two_workers_do_not_share_one_turn_to_send(db, connect, guard):
    guarded = guard("earnest_private.lock_bot", " for no key update")
    db.execute("select earnest.send_message(u, 'Hi', 'k') from unnest('{ann, bob}'::text[]) u")

    first, second = overlap(connect, "select earnest.claim_telegram_call(1, null)", CLAIM, then=CLAIM)

    assert (first.error, second.error) == (None, None)
    assert second.waited == guarded
    assert (second.rows[0].message_id is None) == guarded


def test_workers_of_an_old_and_a_new_bot_do_not_claim_the_same_message(db, connect, guard):
    guarded = guard("earnest_private.next_sendable_message", "for update skip locked")
    db.execute("select earnest.send_message('ann', 'Hi', 'k')")

    first, second = overlap(connect, CLAIM, CLAIM.replace("(1,", "(2,"))

    assert (first.rows != second.rows) == guarded


def test_a_sender_s_updates_stay_in_order_behind_a_locked_user_and_others_go_on(db, connect, guard):
    guarded = guard("earnest_private.is_waiting_its_turn", "return exists", "return false and exists")
    store(db, 1, 1, "/stop")
    store(db, 2, 2, "/stop")
    app = begin(connect())
    app.execute("select earnest.set_preferences('ann')")
    db.execute(STEP)
    assert value(db, "select muted from earnest.get_user('bob')")

    app.execute("commit")
    store(db, 3, 1, "/start")
    db.execute(f"{STEP}; select tests.bot_wait('1 second'); {STEP}")

    assert value(db, "select not muted from earnest.get_user('ann')") == guarded


def test_one_worker_at_a_time_processes_updates(db, connect, guard):
    guarded = guard("earnest_private.process_telegram_updates", "if not pg_try", "if false and not pg_try")
    store(db, 1, 1, "/stop")
    begin(connect()).execute(STEP)
    store(db, 2, 2, "/stop")

    assert (value(db, STEP) == 0) == guarded


def test_two_texts_saved_at_once_become_two_revisions(connect, guard):
    conflict = "on conflict on constraint uq_bot_template_versions_version do nothing"
    guarded = guard("earnest_private.add_template_version", conflict)

    _, second = overlap(connect, *(f"select version from earnest.save_template('help', '{t}')" for t in "ab"))

    assert (second.rows, second.error) == (([(2,)], None) if guarded else ([], "UniqueViolation"))
