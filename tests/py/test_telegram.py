"""The bot's processes against a fake Bot API. Its rules are tested in tests/sql/telegram."""

import asyncio
import socket
import time
from contextlib import ExitStack
from itertools import pairwise

import pytest

from api import Process, member_url, refusal, serving, value
from earnest.bot import Bot
from earnest_worker import bot_api
from earnest_worker.calls import Client
from fake_telegram import FakeTelegram, Refusal, too_many_requests
from foreground import eventually
from installation import skip_ahead

pytestmark = pytest.mark.waits

SECRET_HEADER = "X-Telegram-Bot-Api-Secret-Token"


@pytest.fixture
def telegram(monkeypatch):
    with FakeTelegram(slack=0.5) as telegram:
        for name, setting in telegram.env.items():
            monkeypatch.setenv(name, setting)
        yield telegram


@pytest.fixture
def start_worker(database_url, telegram):
    url = member_url(database_url, "earnest_worker")
    with ExitStack() as running:
        yield lambda *arguments, **env: running.enter_context(Process(url, "worker", *arguments, **env))


@pytest.fixture
def run_once(start_worker, telegram):
    """Returns the log, which may never hold a token."""

    def run_once(status=0, **env):
        worker = start_worker("--once", **env)
        assert worker.wait(60) == status, worker.log
        assert env.get("EARNEST_TELEGRAM_TOKEN", telegram.token).partition(":")[2] not in worker.log
        return worker.log

    return run_once


def add_users(db, count):
    db.execute("select earnest.upsert_user('u' || n, telegram_id => n) from generate_series(1, %s) n", [count])


def send(db, *chats, text="Hi"):
    for chat in chats:
        db.execute("select earnest.send_message(%s, %s, %s)", [f"u{chat}", text, text])


def broadcast(db):
    db.execute("select earnest.create_broadcast('news', 'News'); select earnest.start_broadcast('news')")


def fates(db):
    return db.execute("select status, attempts from earnest.outbox order by user_ref, created_at").fetchall()


def recipients(telegram):
    return [call.parameters["chat_id"] for call in telegram.messages]


def test_several_workers_keep_to_the_rates_and_a_reply_overtakes_their_broadcast(db, telegram, start_worker):
    add_users(db, 1000)
    workers = [start_worker() for _ in range(3)]
    started = "select count(distinct pid) >= 3 from pg_stat_activity where datname = current_database()"
    eventually(lambda: value(db, started + " and application_name like '%worker'"))
    for text in "abc":
        send(db, 1, text=text)
    broadcast(db)
    eventually(lambda: len(telegram.messages) >= 20)

    telegram.say(1000, "/help")
    [reply] = eventually(lambda: telegram.texts(1000))
    eventually(lambda: len(telegram.messages) >= 45 and len(telegram.texts(1)) == 4)
    pollers_in_conflict = telegram.calls_of("getUpdates", 409)
    for worker in workers:
        worker.terminate()

    assert [worker.wait(30) for worker in workers] == [0, 0, 0]
    assert reply.startswith("/tasks")
    sent_meanwhile = """
        select count(*) from earnest.outbox reply, earnest.message_attempts a
        where reply.lane = 'telegram:replies' and a.started_at between reply.created_at and reply.finished_at
    """
    assert value(db, sent_meanwhile) < 150, "some 200 of the broadcast were queued before it"
    assert telegram.texts(1) == ["a", "b", "c", "News"]
    assert not telegram.calls_of("sendMessage", 429)
    assert not pollers_in_conflict
    starts = [at for (at,) in db.execute("select started_at from earnest.message_attempts order by 1")]
    assert len(starts) == len(telegram.messages), "SIGTERM lets every call be reported"
    assert min(later - at for at, later in zip(starts, starts[30:], strict=False)).total_seconds() > 1
    in_one_chat = [call.at for call in telegram.messages if call.parameters["chat_id"] == 1]
    assert min(later - at for at, later in pairwise(in_one_chat)) >= 1


def test_a_killed_worker_neither_loses_the_rest_nor_repeats_what_went_out(db, telegram, start_worker, run_once):
    add_users(db, 5)
    send(db, 1, 2, 3, 4, 5)
    telegram.hang("sendMessage", chat_id=2)
    # On a stopped clock, each message waits for its turn until the test gives it.
    db.execute("select tests.set_clock(now())")
    worker = start_worker()
    eventually(lambda: fates(db)[0] == ("delivered", 1))
    db.execute("select tests.bot_wait('1 second')")
    eventually(lambda: recipients(telegram) == [1, 2])
    worker.kill()
    worker.wait()

    skip_ahead(db, 60)
    run_once()

    assert recipients(telegram) == [1, 2, 3, 4, 5]
    assert fates(db) == [("delivered", 1), ("unknown", 1), *[("delivered", 1)] * 3]


def test_a_paused_broadcast_resumes_with_those_who_are_left(db, telegram, start_worker):
    add_users(db, 5)
    db.execute("select tests.set_clock(now())")
    broadcast(db)
    start_worker()
    eventually(lambda: recipients(telegram) == [1])
    db.execute("select tests.bot_wait('1 second')")
    eventually(lambda: recipients(telegram) == [1, 2])

    db.execute("select earnest.pause_broadcast('news')")
    skip_ahead(db, 5)
    time.sleep(0.5)
    assert recipients(telegram) == [1, 2]

    db.execute("select earnest.resume_broadcast('news')")
    eventually(lambda: value(db, "select state = 'finished' from earnest.broadcasts"))
    assert sorted(recipients(telegram)) == [1, 2, 3, 4, 5]


def test_a_message_waits_out_the_whole_retry_after_and_uses_no_attempt(db, telegram, run_once):
    add_users(db, 1)
    send(db, 1)
    telegram.refuse("sendMessage", too_many_requests(10072))
    run_once()
    assert fates(db) == [("pending", 0)]
    assert len(telegram.calls_of("sendMessage")) == 1
    assert value(db, "select wait_seconds from earnest.claim_telegram_call(4200, null)") > 10000

    skip_ahead(db, 10072)
    telegram.recover()
    run_once()
    assert telegram.texts(1) == ["Hi"]
    assert fates(db) == [("delivered", 1)]


def test_a_send_without_telegram_s_own_answer_is_not_repeated_unless_it_was_turned_away(db, telegram, run_once):
    add_users(db, 4)
    send(db, 1, 2, 3, 4)
    telegram.hang("sendMessage", chat_id=1, seconds=0.1)
    telegram.refuse("sendMessage", Refusal(200, "<h1>Sign in to this network</h1>", by_gateway=True), chat_id=2)
    telegram.refuse("sendMessage", Refusal(403, "<h1>Forbidden</h1>", by_gateway=True), chat_id=3, times=99)
    run_once()

    assert sorted(recipients(telegram)) == [1, 4]
    assert [status for status, _ in fates(db)] == ["unknown", "unknown", "pending", "delivered"]


def test_a_call_that_times_out_is_reported_as_one_that_may_have_arrived(telegram):
    async def ask():
        async with Client() as client:
            return await bot_api.call(client, Bot.configured(), "sendMessage", {"chat_id": 1, "text": "Hi"}, 0.2)

    telegram.hang("sendMessage")
    answer = asyncio.run(ask())
    assert (answer.status, answer.connected, str(answer)) == (None, True, "no answer in 0.2 seconds")


def test_a_broadcast_goes_on_past_those_who_blocked_the_bot_or_were_erased(db, telegram, run_once):
    add_users(db, 5)
    broadcast(db)
    db.execute("select earnest.run_step('broadcasts')")
    telegram.forbidden[2] = "bot was blocked by the user"
    db.execute("select tests.bot_membership(3, 'kicked', 1, 1); select earnest.erase_user('u4')")
    run_once()

    assert sorted(recipients(telegram)) == [1, 5]
    assert [call.parameters["chat_id"] for call in telegram.calls_of("sendMessage", 403)] == [2]
    assert db.execute("select state, delivered, dropped from earnest.broadcasts").fetchall() == [("finished", 2, 3)]
    db.execute("select earnest.create_broadcast('more', 'More')")
    assert value(db, "select recipients from earnest.count_broadcast('more')") == 2


def test_a_wrong_token_or_an_outage_loses_no_message_and_logs_no_token(db, telegram, run_once):
    add_users(db, 2)
    send(db, 1, 2)

    assert "Unauthorized" in run_once(1, EARNEST_TELEGRAM_TOKEN="4200:a-revoked-token")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert "could not connect" in run_once(1, EARNEST_TELEGRAM_API_URL=url)
    for method in ("getMe", "getUpdates", "sendMessage"):
        telegram.refuse(method, Refusal(502, f"No route to /bot{telegram.token.replace(':', '%3A')}"), times=99)
    assert "No route" in run_once(1)
    assert fates(db) == [("pending", 0)] * 2

    telegram.recover()
    run_once()
    assert sorted(recipients(telegram)) == [1, 2]


def test_a_single_run_ends_with_the_error_on_record_when_only_sending_is_not_found(db, telegram, run_once):
    add_users(db, 1)
    send(db, 1)
    telegram.refuse("sendMessage", Refusal(404, "Not Found"), times=99)
    run_once()
    assert db.execute("select status, last_error from earnest.outbox").fetchall() == [("pending", "Not Found")]


def test_a_429_to_get_me_makes_the_whole_bot_wait(db, telegram, run_once):
    add_users(db, 1)
    send(db, 1)
    telegram.refuse("getMe", too_many_requests(600), times=99)
    run_once(1)
    assert 540 < value(db, "select wait_seconds from earnest.claim_telegram_call(%s, null)", Bot.configured().id) <= 600


@pytest.mark.parametrize("result", [True, None, {"username": 5}])
def test_an_answer_to_get_me_that_names_no_bot_stops_no_message(db, run_once, monkeypatch, result):
    add_users(db, 1)
    send(db, 1)
    monkeypatch.setattr(FakeTelegram, "bot", result)
    run_once()
    assert value(db, "select status from earnest.outbox") == "delivered"


def test_a_hold_on_effects_stops_every_call_until_it_is_lifted(db, telegram, start_worker):
    add_users(db, 1)
    send(db, 1)
    telegram.say(2, "/help")
    db.execute("select earnest.configure(hold_effects => true)")
    start_worker()
    eventually(lambda: value(db, "select exists (select from earnest_private.job_runs)"))
    time.sleep(0.5)
    assert telegram.calls == []

    db.execute("select earnest.configure(hold_effects => false)")
    eventually(lambda: sorted(recipients(telegram)) == [1, 2])


def test_one_worker_polls_and_hands_over_when_it_stops(db, telegram, start_worker):
    take_over = "select earnest.hold_telegram_polling(4200, gen_random_uuid(), 30)"
    worker = start_worker()
    eventually(lambda: telegram.calls_of("getUpdates"))
    assert not value(db, take_over)

    worker.terminate()
    assert worker.wait(15) == 0, "it does not wait for its long poll"
    assert value(db, take_over)


def test_each_update_is_handled_once_though_ids_fall_or_the_bot_changes(db, telegram, start_worker, run_once):
    worker = start_worker()
    for chat, update_id in [(1, 727334708), (2, 117314199), (1, 727334708)]:
        telegram.next_update_id = update_id
        telegram.say(chat, "/help")
        eventually(lambda chat=chat: telegram.texts(chat) and not telegram.updates)
    worker.terminate()
    worker.wait()

    telegram.token, telegram.next_update_id = "4300:another-bot", 117314199
    telegram.say(3, "/help")
    run_once(**telegram.env)
    assert recipients(telegram) == [1, 2, 3]
    assert fates(db) == [("delivered", 1)] * 3


def test_an_update_is_confirmed_only_once_it_is_stored_or_never_can_be(db, telegram, run_once):
    telegram.say(1, "a \0 b")
    update = telegram.say(2, "/help")
    db.execute("select tests.plant_fault('insert', 'telegram_updates')")
    run_once(1)
    assert update in telegram.updates

    db.execute("select tests.remove_fault('telegram_updates')")
    assert "cannot be stored" in run_once()
    assert (recipients(telegram), telegram.updates) == ([2], [])


def test_updates_come_by_webhook_or_forwarding_and_are_answered_before_any_worker_runs(
    database_url, telegram, cli, run_once
):
    done = cli("telegram", "set-webhook", "https://bot.example/")
    assert done.returncode == 0, done.stderr
    assert telegram.webhook["url"] == "https://bot.example/v1/telegram/webhook"

    with serving(database_url) as api:
        forged, delivered, forwarded = (telegram.say(chat, "/help") for chat in (1, 2, 3))
        for headers in ({}, {SECRET_HEADER: ""}, {SECRET_HEADER: telegram.webhook["secret_token"][:-1]}):
            assert refusal(api.post("/v1/telegram/webhook", json=forged, headers=headers)) == (401, "unauthorized")
        assert [telegram.deliver(delivered, api.base_url.port)["stored"] for _ in range(2)] == [True, False]
        assert [api.ok("POST", "/v1/telegram/updates", u)["stored"] for u in (forwarded, delivered)] == [True, False]
        assert "fake-token" not in api.process.log + done.stdout + done.stderr

    assert run_once() == "", "a webhook is no failure of polling"
    assert sorted(recipients(telegram)) == [2, 3]
    assert telegram.webhook

    assert cli("telegram", "delete-webhook").returncode == 0
    assert telegram.webhook is None


def test_polling_can_be_left_to_the_app(db, telegram, run_once):
    add_users(db, 1)
    send(db, 1)
    run_once(EARNEST_TELEGRAM_POLLING="false")
    assert [call.method for call in telegram.calls if call.method != "getMe"] == ["sendMessage"]


@pytest.mark.parametrize(
    ("env", "complaint"),
    [({}, "HTTPS URL must be provided"), ({"EARNEST_TELEGRAM_TOKEN": ""}, "EARNEST_TELEGRAM_TOKEN is not set")],
)
def test_set_webhook_says_why_it_failed(telegram, cli, env, complaint):
    done = cli("telegram", "set-webhook", "http://bot.example", env=env)
    assert done.returncode == 1
    assert complaint in done.stderr
    assert "fake-token" not in done.stderr
