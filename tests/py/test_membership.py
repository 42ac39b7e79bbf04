"""Channel tasks, with a worker and a fake Bot API. Their rules are tested in tests/sql/verification."""

import pytest

from api import Process, member_url, serving, unique, value
from fake_telegram import CHANNEL, FakeTelegram, Refusal
from foreground import eventually
from installation import skip_ahead
from races import every_isolation, overlap, remove_guard, with_and_without_guard

pytestmark = pytest.mark.once


@pytest.fixture
def channel(db):
    db.execute(f"""
        select earnest.create_currency('points', 0);
        select earnest.upsert_user('u' || n, telegram_id => n) from generate_series(1, 9) n;
        select earnest.create_task('join', 'points', 5, verified_by => 'channel', chat => '{CHANNEL["id"]}',
            must_stay => '10 hours');
    """)


@pytest.fixture
def telegram(channel, database_url):
    url = member_url(database_url, "earnest_worker")
    with FakeTelegram() as telegram, Process(url, "worker", **telegram.env) as worker:
        eventually(lambda: telegram.allowed_updates)
        yield telegram
        assert worker.log == ""


def claim(db, *ids):
    """How each user's attempt ends."""
    attempts = [value(db, "select attempt_id from earnest.claim_task(%s, 'join', %s)", f"u{n}", unique()) for n in ids]
    ended = "select coalesce(reason, nullif(state, 'verifying')) from earnest.get_attempt(%s)"
    return [eventually(lambda id=id: value(db, ended, id)) for id in attempts]


def balances(db, *ids):
    return [value(db, "select earnest.balance(%s, 'points')", f"u{n}") for n in ids]


def wait_until_idle(db, telegram):
    busy = """
        select from earnest_private.telegram_updates where processing_status <> 'processed'
        union all select from earnest_private.follow_ups
        union all select from earnest.outbox where next_try_at <= earnest_private.clock()
    """
    eventually(lambda: not telegram.updates and not db.execute(busy).rowcount)


def test_each_status_is_in_or_out_and_a_check_that_fails_costs_only_a_retry(db, telegram):
    for n, status in enumerate(["creator", "administrator", "member", "kicked"], 1):
        telegram.set_member(n, status)
    telegram.set_member(5, "restricted", is_member=True)
    telegram.set_member(6, "restricted", is_member=False)
    paid, out = "completed", "not_a_member"
    assert claim(db, *range(1, 8)) == [paid, paid, paid, out, paid, out, out]

    # No name may keep the answer from being stored.
    telegram.members[8] = {"status": "member", "user": {"id": 8, "first_name": "\0"}}
    telegram.refuse("getChatMember", Refusal(400, "PARTICIPANT_ID_INVALID"))
    assert (claim(db, 8), balances(db, 8)) == (["could_not_be_checked"], [0])
    assert (claim(db, 8), balances(db, 8)) == ([paid], [5])

    telegram.is_admin = False
    assert claim(db, 9) == ["could_not_be_checked"]
    assert value(db, "select last_error from earnest.list_dead_messages()").endswith("member list is inaccessible")


def test_leaving_early_takes_the_reward_back_once_however_it_is_seen(db, telegram):
    _stays, told, unseen, unchecked = ids = range(1, 5)
    for n in ids:
        telegram.set_member(n, "member")
    assert claim(db, *ids) == ["completed"] * 4

    telegram.set_member(told, "left")
    del telegram.members[unseen], telegram.members[unchecked]
    wait_until_idle(db, telegram)
    assert balances(db, *ids) == [5, 0, 5, 5]

    telegram.refuse("getChatMember", Refusal(400, "member not found"), chat_id=unchecked, times=100)
    skip_ahead(db, "9:30")
    eventually(lambda: len(telegram.calls_of("getChatMember")) >= 8)
    wait_until_idle(db, telegram)
    skip_ahead(db, "10:30")
    wait_until_idle(db, telegram)
    assert balances(db, *ids) == [5, 0, 0, 5]
    assert db.execute("select user_ref from earnest.outbox where status = 'dropped'").fetchall() == [(f"u{unchecked}",)]
    assert value(db, "select count(*) from earnest.clawbacks") == 2


def test_a_departure_arrives_by_webhook_too(db, database_url, channel, cli):
    db.execute("select tests.set_clock(now() - interval '1 minute'), tests.check_claim(1, 'join')")
    with FakeTelegram() as telegram, serving(database_url, **telegram.env) as api:
        assert cli("telegram", "set-webhook", "https://bot.example", env=telegram.env).returncode == 0
        assert balances(db, 1) == [5]
        telegram.deliver(telegram.set_member(1, "kicked"), api.base_url.port)
    db.execute("select tests.drain('telegram-updates'), tests.drain('memberships')")
    assert balances(db, 1) == [0]


@every_isolation
def test_an_operator_and_a_departure_take_a_reward_back_once(db, connect, channel, isolation):
    db.execute("select tests.set_clock(now()), tests.check_claim(1, 'join')")
    _, operator = overlap(
        connect,
        f"""select tests.check_change(1, p_chat => '{{"id": {CHANNEL["id"]}}}')""",
        "select earnest.claw_back(transaction_id) from earnest.task_completions",
        isolation,
    )
    assert (operator.waited, operator.error in (None, "SerializationFailure")) == (True, True)
    assert (balances(db, 1), value(db, "select reason from earnest.clawbacks")) == ([0], "left the channel")


@with_and_without_guard
def test_a_member_who_is_being_suspended_is_not_paid(db, connect, channel, guarded):
    db.execute("""
        select tests.set_clock(now()), earnest.claim_task('u1', 'join', 'k');
        select tests.check_answer('{"status": "member"}', p_acts => false);
    """)
    if not guarded:
        remove_guard(db, "earnest_private.apply_membership", "not try_lock_holders(p_news.user_id)", "false")
    overlap(connect, "select earnest.suspend_user('u1')", "select earnest.run_step('memberships')")
    db.execute("select tests.bot_wait('1 second'), tests.drain('memberships')")
    assert balances(db, 1) == [0 if guarded else 5]
