"""Whole conversations with the bot. aiogram, which shares no code with us or the fake, checks what was exchanged."""

import re
from functools import partial
from importlib import import_module
from threading import Thread

import pytest

from api import Process, member_url, value
from earnest_worker.telegram_in import ALLOWED_UPDATES
from fake_telegram import FakeTelegram
from foreground import eventually
from installation import skip_ahead

pytestmark = pytest.mark.waits


@pytest.fixture
def telegram(database_url):
    url = member_url(database_url, "earnest_worker")
    with FakeTelegram() as telegram, Process(url, "worker", **telegram.env) as worker:
        yield telegram
        assert worker.log == ""


def strangers(model):
    """The fields, at any depth, that aiogram does not know."""
    if isinstance(model, list):
        return [name for item in model for name in strangers(item)]
    if not hasattr(model, "model_extra"):
        return []
    return [*(model.model_extra or ()), *strangers([getattr(model, name) for name in model.model_fields_set])]


def check_shapes(calls, updates):
    from aiogram import methods, types

    assert strangers([types.Update.model_validate(update) for update in updates]) == []
    for call in calls:
        method = getattr(methods, call.method[0].upper() + call.method[1:])
        assert strangers(method.model_validate(call.parameters, strict=True)) == [], call
        if call.answer:
            assert strangers(methods.Response[method.__returning__].model_validate(call.answer)) == [], call


def test_a_user_starts_claims_and_is_reminded_and_told_the_news(db, telegram, cli):
    def hears(count):
        return eventually(lambda: telegram.chat(42)[count - 1 :])[0]

    def move_clock_to(time):
        skip_ahead(db, value(db, "select (%s::timestamptz - now())::text", time))

    # It takes seconds, which the conversation spends waiting for the chat's rate anyway.
    importing = Thread(target=import_module, args=["aiogram"])
    importing.start()
    move_clock_to("2026-05-01 12:00Z")
    db.execute("""
        select earnest.create_currency('points', 0);
        select earnest.create_task('check-in', 'points', 3, 'daily', verified_by => 'nothing');
        select earnest.create_reminder('evening', '19:00', 'Time for {task}, <b>{name}</b>.', 'check-in');
    """)

    updates = [telegram.say(42, "/start", first_name="a >_< & b", language_code="en")]
    assert hears(1)["text"].startswith("Hello!")

    updates.append(telegram.say(42, "/tasks"))
    [[button]] = hears(2)["reply_markup"]["inline_keyboard"]
    assert button["text"] == "Claim check-in"
    updates += [telegram.tap(42, button["callback_data"]) for _ in range(2)]
    assert hears(3)["text"] == "You earned 3 points for check-in. You now have 3."
    eventually(lambda: len(telegram.answers()) == 2)
    assert sorted(telegram.answers()) == ["+3 points", "You have already claimed this."]

    updates.append(telegram.say(42, "/balance"))
    assert hears(4)["text"] == "Your balance\n3 points"

    eventually(lambda: value(db, "select count(*) = 0 from earnest.outbox where status <> 'delivered'"))
    move_clock_to("2026-05-02 19:00Z")
    assert hears(5)["text"] == "Time for check-in, a >_< & b."

    db.execute("select earnest.create_broadcast('news', 'News for {name}!'); select earnest.start_broadcast('news')")
    assert hears(6)["text"] == "News for a >_< & b!"

    reachable = "select count(*) from earnest_private.listeners"
    updates.append(telegram.block(42))
    eventually(lambda: value(db, reachable) == 0)
    updates.append(telegram.unblock(42))
    eventually(lambda: value(db, reachable) == 1)

    assert len(telegram.messages) == 6
    assert cli("telegram", "set-webhook", "https://bot.example", env=telegram.env).returncode == 0
    importing.join()
    check_shapes(list(telegram.calls), updates)


def test_a_referral_by_link_survives_until_its_user_has_joined_the_channel(db, telegram):
    def hears(chat, count):
        return eventually(lambda: telegram.chat(chat)[count - 1 :])[0]

    def tap(button):
        updates.append(telegram.tap(2, button["callback_data"]))

    db.execute("""
        select earnest.create_currency('points', 0);
        select earnest.create_task('join', 'points', 5, verified_by => 'channel', chat => '@fake_news',
            must_stay => '1 day');
        select earnest.set_referral_policy('points', 20, activates_on => 'task', task => 'join');
    """)
    updates = [telegram.say(1, "/invite")]
    [code] = re.findall(r"https://t\.me/fake_bot\?start=(\w+)", hears(1, 1)["text"])
    updates += [telegram.say(2, f"/start {code}"), telegram.say(2, "/tasks")]
    tap(hears(2, 2)["reply_markup"]["inline_keyboard"][0][0])
    [link], [claim] = hears(2, 3)["reply_markup"]["inline_keyboard"]
    assert link["url"] == "https://t.me/fake_news"
    tap(claim)
    assert hears(2, 4)["text"] == "join: you are not in the channel. Join it, then claim again."
    assert value(db, "select status from earnest.referrals") == "pending"

    updates += [telegram.set_member(2, "member"), telegram.say(2, "/start")]
    tap(claim)
    assert hears(1, 2)["text"] == "You earned 20 points for bringing a friend."
    updates.append(telegram.set_member(2, "left"))
    eventually(lambda: "A reward of 5 points was taken back." in telegram.texts(2))
    assert "You earned 5 points for join. You now have 5." in telegram.texts(2)

    updates += [telegram.set_member(3, status) for status in ("creator", "administrator", "kicked")]
    updates.append(telegram.set_member(3, "restricted", is_member=True))
    check_shapes(list(telegram.calls), updates)


def test_the_bot_asks_for_chat_member_and_for_all_that_it_would_get_unasked(telegram, cli):
    from aiogram.enums import UpdateType

    assert set(ALLOWED_UPDATES) == {kind.value for kind in UpdateType} - {"message_reaction", "message_reaction_count"}
    assert cli("telegram", "set-webhook", "https://bot.example", env=telegram.env).returncode == 0
    for method in ("getUpdates", "setWebhook"):
        assert eventually(partial(telegram.calls_of, method))[0].parameters["allowed_updates"] == list(ALLOWED_UPDATES)


def test_no_template_or_long_list_makes_telegram_refuse_a_reply(db, telegram):
    db.execute("""
        select earnest.create_currency('c' || n, 0) from generate_series(1, 30) n;
        select earnest.upsert_user('u' || n, telegram_id => n) from generate_series(1, 4) n;
        select earnest.grant_reward('u1', 'c' || n, 1, n::text) from generate_series(1, 30) n;
        select earnest.create_task(n || repeat('😀<', 120), 'c1', 1, verified_by => 'nothing')
        from generate_series(1, 12) n;

        select earnest.save_template('balance', '<b>{lines}{lines}</b>');
        select earnest.save_template('balance_line', repeat('<i>&lt;😀</i>', 1000));
        select earnest.save_template('tasks_open', '<a href="https://a.example/' || repeat('x', 9000) || '">a</a>');
        select earnest.save_template('claim_button', repeat(' ', 200) || '{task}');
        select earnest.save_template('claim_paid', repeat('😀', 150));
        select earnest.save_template('start', repeat('{name}', 31) || repeat('x', 128));
    """)
    telegram.say(1, "/balance")
    telegram.say(2, "/tasks")
    telegram.say(3, "/start", first_name="😀" * 64)
    telegram.tap(4, "earnest:claim:1")

    eventually(lambda: value(db, "select count(finished_at) = 4 from earnest.outbox"))
    assert db.execute("select last_error from earnest.outbox where status <> 'delivered'").fetchall() == []
    assert telegram.texts(1)[0].endswith("...")
    assert len(telegram.chat(2)[0]["reply_markup"]["inline_keyboard"]) == 11
    assert telegram.texts(3) == ["😀" * 64 * 31 + "x" * 128]
    assert telegram.answers() == ["😀" * 100]


def test_no_webhook_is_set_while_effects_are_held(db, telegram, cli):
    db.execute("select earnest.configure(hold_effects => true)")
    done = cli("telegram", "set-webhook", "https://bot.example", env=telegram.env)
    assert (done.returncode, telegram.webhook) == (1, None)
    assert "Effects are held" in done.stderr
