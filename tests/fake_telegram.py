"""Telegram's Bot API on loopback, with its limits and its refusals, for one bot that talks in private chats and
administers one channel.

with FakeTelegram() as telegram, Process(url, "worker", **telegram.env):
    telegram.say(42, "/start")
    [greeting] = eventually(lambda: telegram.texts(42))
"""

import hmac
import itertools
import json
import re
import threading
import time
import urllib.request
from collections import defaultdict, deque
from dataclasses import dataclass
from html import unescape
from urllib.parse import urlencode

from fake_receiver import Receiver

TOKEN = "4200:fake-token_for-tests"
_TAGS = {"a", "b", "strong", "i", "em", "u", "ins", "s", "strike", "del", "code", "pre", "blockquote", "span"}
_TAGS |= {"tg-spoiler", "tg-emoji", "tg-time"}
CHANNEL = {"id": -1001234567890, "type": "channel", "title": "News", "username": "Fake_News"}
_ON_REQUEST = {"chat_member", "message_reaction", "message_reaction_count"}
_ADMINISTRATOR = """is_anonymous can_be_edited can_manage_chat can_delete_messages can_manage_video_chats
    can_restrict_members can_promote_members can_change_info can_invite_users can_post_stories can_edit_stories
    can_delete_stories can_send_welcome_messages"""
_RESTRICTED = """can_send_messages can_send_audios can_send_documents can_send_photos can_send_videos
    can_send_video_notes can_send_voice_notes can_send_polls can_send_other_messages can_add_web_page_previews
    can_react_to_messages can_edit_tag can_change_info can_invite_users can_pin_messages can_manage_topics"""
_MEMBER_FIELDS = {
    "creator": {"is_anonymous": False},
    "administrator": dict.fromkeys(_ADMINISTRATOR.split(), False),
    "restricted": dict.fromkeys(_RESTRICTED.split(), False) | {"until_date": 0},
    "kicked": {"until_date": 0},
}
_REASONS = {400: "Bad Request: ", 403: "Forbidden: ", 409: "Conflict: ", 429: "Too Many Requests: "}


class Refusal(Exception):
    def __init__(self, status, description, *, by_gateway=False, **parameters):
        self.page = description if by_gateway else None
        self.answer = {"ok": False, "error_code": status, "description": _REASONS.get(status, "") + description}
        self.answer |= {"parameters": parameters} if parameters else {}


def too_many_requests(seconds):
    return Refusal(429, f"retry after {seconds}", retry_after=seconds)


@dataclass
class Call:
    at: float
    """By time.monotonic()."""
    method: str
    parameters: dict
    answer: dict | None = None
    """None while a long poll lasts. A call that hangs has the answer that its caller does not get."""

    @property
    def status(self):
        return self.answer and self.answer.get("error_code", 200)


@dataclass
class _Script:
    method: str
    chat_id: int | None
    times: float
    refusal: Refusal | None = None
    seconds: float = 0


def visible_text(markup):
    """What the user sees of a text in parse_mode HTML."""
    text, open_tags = "", []
    for piece in re.findall(r"<[^<>]*>|<|[^<]+", markup):
        tag = re.fullmatch(r'<(/?)([\w-]+)((?:\s+[\w-]+(?:="[^"]*")?)*)\s*>', piece)
        if not piece.startswith("<"):
            text += re.sub(r"&(lt|gt|amp|quot|#\d+|#x[0-9a-fA-F]+);", _character, piece)
        elif not tag or tag[2] not in _TAGS or (tag[2] == "span" and not tag[1] and "tg-spoiler" not in tag[3]):
            raise Refusal(400, f"can't parse entities: Unsupported start tag {piece!r}")
        elif not tag[1]:
            open_tags.append(tag[2])
        elif not open_tags or open_tags.pop() != tag[2]:
            raise Refusal(400, f"can't parse entities: Unmatched end tag {piece!r}")
    if open_tags:
        raise Refusal(400, f"can't parse entities: Can't find end tag corresponding to start tag {open_tags[-1]!r}")
    return text


def _character(entity):
    code = int(entity[1][2:], 16) if entity[1].startswith("#x") else int(entity[1][1:]) if "#" in entity[1] else 0
    if 0xD800 <= code <= 0xDFFF:
        raise Refusal(400, "text contains invalid Unicode characters after decoding HTML entities")
    return unescape(entity[0])


def _utf16_length(text):
    return len(text.encode("utf-16-le")) // 2


class FakeTelegram:
    """`slack` is how many seconds early a call may come before it counts as too fast: the real limits are approximate,
    and on a busy machine calls that leave evenly do not arrive so."""

    def __init__(self, token=TOKEN, *, per_second=30, slack=0.0):
        self.token, self.per_second, self.slack = token, per_second, slack
        self.calls = []
        self.messages = []
        """The calls of sendMessage that reached their chat."""
        self.forbidden = {}
        """From a chat to why the bot may not write to it."""
        self.members = {}
        """From a user to their ChatMember in the channel."""
        self.is_admin = True
        self.allowed_updates = []
        self.webhook = None
        self.updates = []
        """Those that the bot has not confirmed."""
        self.next_update_id = 1000
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._scripts, self._open_queries = [], set()
        self._recent, self._last_in_chat = deque(), defaultdict(lambda: float("-inf"))
        self._ids, self._poller, self._banned_until = itertools.count(1), None, 0
        self._server = _Server(self)
        self.url = self._server.url

    def __enter__(self):
        self._server.__enter__()
        return self

    def __exit__(self, *_):
        self._closed.set()
        with self._changed:
            self._changed.notify_all()
        self._server.__exit__()

    @property
    def env(self):
        return {"EARNEST_TELEGRAM_TOKEN": self.token, "EARNEST_TELEGRAM_API_URL": self.url}

    @property
    def bot(self):
        return {"id": int(self.token.partition(":")[0]), "is_bot": True, "first_name": "Fake", "username": "fake_bot"}

    # What has happened

    def calls_of(self, method, status=None):
        return [call for call in self.calls if call.method == method and status in (None, call.status)]

    def chat(self, chat_id):
        return [call.answer["result"] for call in self.messages if call.parameters["chat_id"] == chat_id]

    def texts(self, chat_id):
        return [message["text"] for message in self.chat(chat_id)]

    def answers(self):
        """The texts with which taps on buttons were answered."""
        return [call.parameters.get("text") for call in self.calls_of("answerCallbackQuery", 200)]

    # What is to go wrong

    def refuse(self, method, refusal, *, chat_id=None, times=1):
        """A private chat's id is its user's, so it also picks the checks about that user."""
        self._scripts.append(_Script(method, chat_id, times, refusal=refusal))

    def hang(self, method, *, seconds=3600, chat_id=None, times=1):
        """The call takes effect, but after that long its connection is closed with no answer."""
        self._scripts.append(_Script(method, chat_id, times, seconds=seconds))

    def recover(self):
        self._scripts, self._banned_until = [], 0

    # What users do. Each returns its update.

    def say(self, user_id, text, **user):
        message = self._message(user_id, text) | {"from": _user(user_id, **user)}
        if command := re.match(r"/\S+", text):
            message["entities"] = [{"type": "bot_command", "offset": 0, "length": _utf16_length(command[0])}]
        return self.push(message=message)

    def tap(self, user_id, data, **user):
        query = {"id": str(next(self._ids)), "from": _user(user_id, **user), "chat_instance": "1", "data": data}
        self._open_queries.add(query["id"])
        return self.push(callback_query=query | {"message": self._message(user_id, "…") | {"from": self.bot}})

    def block(self, user_id):
        self.forbidden[user_id] = "bot was blocked by the user"
        return self._change_membership(user_id, {"status": "member"}, {"status": "kicked", "until_date": 0})

    def unblock(self, user_id):
        self.forbidden.pop(user_id, None)
        return self._change_membership(user_id, {"status": "kicked", "until_date": 0}, {"status": "member"})

    def set_member(self, user_id, status, **fields):
        """In the channel. Returns None where the bot is not told."""
        old = self._member(user_id)
        self.members[user_id] = _member(user_id, status, **fields)
        change = {"old_chat_member": old, "new_chat_member": self.members[user_id]}
        actor = _user(user_id if status in ("member", "left") else 777)
        if not self.is_admin:
            return None
        return self.push(chat_member={"chat": CHANNEL, "from": actor, "date": int(time.time())} | change)

    def push(self, **content):
        [kind] = content
        if kind not in self.allowed_updates and (self.allowed_updates or kind in _ON_REQUEST):
            return None
        with self._changed:
            update = {"update_id": self.next_update_id} | content
            self.next_update_id += 1
            self.updates.append(update)
            self._changed.notify_all()
        return update

    def deliver(self, update, port):
        """Posts to the webhook's path, as if its host were a proxy for that port on loopback. Returns the body."""
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/{self.webhook['url'].split('/', 3)[3]}",
            json.dumps(update).encode(),
            {"Content-Type": "application/json", "X-Telegram-Bot-Api-Secret-Token": self.webhook["secret_token"]},
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as response:
            self.updates = [kept for kept in self.updates if kept is not update]
            return json.load(response)

    def _member(self, user_id):
        return self.members.get(user_id) or _member(user_id, "left")

    def _message(self, chat_id, text):
        chat = {"id": chat_id, "type": "private"}
        return {"message_id": next(self._ids), "date": int(time.time()), "chat": chat, "text": text}

    def _change_membership(self, user_id, old, new):
        members = {"old_chat_member": old | {"user": self.bot}, "new_chat_member": new | {"user": self.bot}}
        chat = {"id": user_id, "type": "private"}
        return self.push(my_chat_member={"chat": chat, "from": _user(user_id), "date": int(time.time())} | members)

    # The API

    def answer(self, path, parameters):
        """The status and the body, or None for no answer."""
        token, _, method = path.removeprefix("/bot").partition("/")
        with self._changed:
            call = Call(time.monotonic(), method, parameters)
            self.calls.append(call)
            script = self._script_for(call)
            try:
                if token != self.token:
                    raise Refusal(401, "Unauthorized")
                if script and script.refusal:
                    raise script.refusal
                if method not in _METHODS:
                    raise Refusal(404, "Not Found")
                call.answer = {"ok": True, "result": _METHODS[method](self, call, **parameters)}
                if method == "sendMessage":
                    self.messages.append(call)
            except Refusal as refusal:
                call.answer = refusal.answer
                if call.status == 429 and method == "sendMessage":
                    wait = refusal.answer["parameters"]["retry_after"]
                    self._banned_until = max(self._banned_until, call.at + wait if script else 0)
        if script and not script.refusal:
            self._closed.wait(script.seconds)
            return None
        return call.status, (script and script.refusal.page) or json.dumps(call.answer)

    def _script_for(self, call):
        for script in self._scripts:
            if (
                script.times
                and script.method == call.method
                and script.chat_id in (None, call.parameters.get("chat_id"), call.parameters.get("user_id"))
            ):
                script.times -= 1
                return script
        return None

    def _get_me(self, _):
        return self.bot

    def _send_message(self, call, chat_id=None, text="", parse_mode=None, reply_markup=None):
        if not isinstance(chat_id, int):
            raise Refusal(400, "chat not found")
        if chat_id in self.forbidden:
            raise Refusal(403, self.forbidden[chat_id])
        if len(text.encode()) > 32768:
            raise Refusal(400, "text is too long")
        shown = (visible_text(text) if parse_mode == "HTML" else text).strip()
        if not shown:
            raise Refusal(400, "message text is empty")
        if _utf16_length(shown) > 4096:
            raise Refusal(400, "message is too long")
        for button in itertools.chain(*(reply_markup or {}).get("inline_keyboard", [])):
            if not button.get("text", "").strip():
                raise Refusal(400, "can't parse inline keyboard button: the text is empty")
            if "url" in button:
                if not re.fullmatch(r"(https?|tg)://\S+", button["url"]):
                    raise Refusal(400, "BUTTON_URL_INVALID")
            elif not 1 <= len(button.get("callback_data", "").encode()) <= 64:
                raise Refusal(400, "BUTTON_DATA_INVALID")
        self._count_against_rates(chat_id, call.at)
        return (
            self._message(chat_id, shown)
            | {"from": self.bot}
            | ({"reply_markup": reply_markup} if reply_markup else {})
        )

    def _count_against_rates(self, chat_id, now):
        if now < self._banned_until:
            raise too_many_requests(int(self._banned_until - now) + 1)
        window_start = now - 1 + self.slack
        while self._recent and self._recent[0] <= window_start:
            self._recent.popleft()
        if len(self._recent) >= self.per_second or self._last_in_chat[chat_id] > window_start:
            raise too_many_requests(1)
        self._recent.append(now)
        self._last_in_chat[chat_id] = now

    def _answer_callback_query(self, _, callback_query_id=None, text=""):
        if _utf16_length(text) > 200:
            raise Refusal(400, "MESSAGE_TOO_LONG")
        if callback_query_id not in self._open_queries:
            raise Refusal(400, "query is too old and response timeout expired or query ID is invalid")
        self._open_queries.remove(callback_query_id)
        return True

    def _get_chat_member(self, _, chat_id=None, user_id=None):
        if str(chat_id).lower() not in (str(CHANNEL["id"]), f"@{CHANNEL['username'].lower()}"):
            raise Refusal(400, "chat not found")
        if not isinstance(user_id, int):
            raise Refusal(400, "invalid user_id specified")
        if not self.is_admin:
            raise Refusal(400, "member list is inaccessible")
        return self._member(user_id)

    def _allow(self, kinds):
        self.allowed_updates = self.allowed_updates if kinds is None else kinds

    def _get_updates(self, call, offset=0, limit=100, timeout=0, allowed_updates=None):
        if self.webhook:
            raise Refusal(409, "can't use getUpdates method while webhook is active; use deleteWebhook first")
        self._allow(allowed_updates)
        # An offset confirms what leads up to it. One that follows no update in the queue is rejected.
        ids = [update["update_id"] for update in self.updates]
        if offset < 0:
            del self.updates[:offset]
        elif offset - 1 in ids:
            del self.updates[: ids.index(offset - 1) + 1]
        self._poller = call
        self._changed.notify_all()
        self._changed.wait_for(lambda: self.updates or self._poller is not call or self._closed.is_set(), timeout)
        if self._poller is not call:
            by = "setWebhook request" if self.webhook else "other getUpdates request; make sure that only one bot runs"
            raise Refusal(409, f"terminated by {by}")
        return self.updates[:limit]

    def _set_webhook(self, _, url="", secret_token=None, allowed_updates=None):
        if not url.startswith("https://"):
            raise Refusal(400, "bad webhook: An HTTPS URL must be provided for webhook")
        if secret_token is not None and not re.fullmatch(r"[A-Za-z0-9_-]{1,256}", secret_token):
            raise Refusal(400, "secret token contains unallowed characters")
        self._allow(allowed_updates)
        self.webhook, self._poller = {"url": url, "secret_token": secret_token}, None
        self._changed.notify_all()
        return True

    def _delete_webhook(self, _):
        self.webhook = None
        return True


_METHODS = {
    "getMe": FakeTelegram._get_me,
    "sendMessage": FakeTelegram._send_message,
    "answerCallbackQuery": FakeTelegram._answer_callback_query,
    "getChatMember": FakeTelegram._get_chat_member,
    "getUpdates": FakeTelegram._get_updates,
    "setWebhook": FakeTelegram._set_webhook,
    "deleteWebhook": FakeTelegram._delete_webhook,
}


def _user(user_id, **fields):
    return {"id": user_id, "is_bot": False, "first_name": "Ann"} | fields


def _member(user_id, status, **fields):
    return {"status": status, "user": _user(user_id)} | _MEMBER_FIELDS.get(status, {}) | fields


class _Server(Receiver):
    def __init__(self, telegram):
        super().__init__(headers={"Content-Type": "application/json"})
        self._telegram = telegram

    def answer(self, request):
        status, text = self._telegram.answer(request.path, json.loads(request.body or "{}")) or (None, "")
        return status, text.encode()


def signed(token="42:TEST", **fields):
    """A Mini App's initData."""
    lines = "\n".join(f"{name}={field}" for name, field in sorted(fields.items()))
    key = hmac.digest(b"WebAppData", token.encode(), "sha256")
    return urlencode(fields | {"hash": hmac.digest(key, lines.encode(), "sha256").hex()})
