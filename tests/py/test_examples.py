"""Follows the README of each example, on a new installation."""

import re
from collections import defaultdict

import pytest

from fake_telegram import FakeTelegram
from foreground import CHECKOUT, Up, eventually
from manual import examples, run_blocks

pytestmark = pytest.mark.waits

CHATS = {"ann": 41, "bob": 42}


@pytest.fixture
def telegram():
    with FakeTelegram(slack=0.5) as telegram:
        yield telegram


@pytest.fixture
def follow(private, telegram, tmp_path_factory):
    with Up(env=telegram.env | {"WEB_CONCURRENCY": "1"}) as up:
        yield lambda block: run_blocks([block], tmp_path_factory.mktemp("checkout"), up.port, {})


@pytest.mark.parametrize("example", ["step_challenge", "shop"])
def test_the_example_prints_what_its_readme_shows(example, follow):
    [(language, commands, output)] = examples(CHECKOUT / f"examples/{example}/README.md")
    assert output
    follow((language, commands, output))


class Conversation:
    """Plays a transcript. CODE in a message stands for a referral code, which the user can then send."""

    def __init__(self, telegram):
        self.telegram, self.read, self.buttons, self.code = telegram, defaultdict(int), {}, ""

    def play(self, transcript):
        for user, direction, text in re.findall(r"^(\w+) ([<>]) (.*(?:\n +.*)*)", transcript, re.MULTILINE):
            (self.send if direction == ">" else self.expect)(CHATS[user], " ".join(text.split()))

    def send(self, chat, text):
        if text.startswith("["):
            self.telegram.tap(chat, self.buttons[chat, text])
        else:
            self.telegram.say(chat, text.replace("CODE", self.code))

    def expect(self, chat, text):
        message = eventually(lambda: self.telegram.chat(chat)[self.read[chat] :])[0]
        self.read[chat] += 1
        rows = message.get("reply_markup", {}).get("inline_keyboard", [])
        buttons = {f"[{button['text']}]": button["callback_data"] for row in rows for button in row}
        self.buttons |= {(chat, label): data for label, data in buttons.items()}

        shown = " ".join([*message["text"].split(), *buttons])
        found = re.fullmatch(re.escape(text).replace("…", ".*").replace("CODE", r"(\w+)"), shown)
        assert found, f"The bot said {shown!r}, and the page shows {text!r}"
        self.code = found[1] if found.groups() else self.code


def test_the_earn_bot_says_what_its_readme_shows(follow, telegram):
    page = CHECKOUT / "examples/earn_bot/README.md"
    set_up, pay = examples(page)
    earning, being_paid = re.findall(r"^```text\n(ann .*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    conversation = Conversation(telegram)

    follow(set_up)
    conversation.play(earning)
    follow(pay)
    conversation.play(being_paid)

    assert conversation.read == {chat: len(telegram.chat(chat)) for chat in CHATS.values()}
