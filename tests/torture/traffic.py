"""A mixed load whose clients retry with their keys, over HTTP or in SQL, and keep a record of what they were told."""

import http.client
import itertools
import json
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from threading import Event
from urllib.parse import quote

import psycopg
from psycopg.errors import DeadlockDetected, InternalError_, SerializationFailure

from api import member_url, value
from carriers import subscribe
from earnest.errors import read_refusal
from earnest.keyring import new_key
from earnest_api.routes import END_USER, ROUTES
from fake_crypto_pay import CryptoPay
from fake_receiver import Receiver
from fake_telegram import FakeTelegram
from foreground import eventually

REGULARS = [f"u{number:02}" for number in range(24)]
GUESTS = [f"{user}-guest" for user in REGULARS[::6]]
"""They are erased, and come back. In the lock order they stand among the regulars."""

_PROGRAMME = """
    select earnest.create_currency('PTS', 0);
    select earnest.set_withdrawal_policy(
        'PTS', provider => 'crypto_pay', fee => 1, asset => 'USDT', rate => 0.01, auto_approve_below => 1000
    );
    select earnest.create_task('tap', 'PTS', 2, repeats => 'unlimited', verified_by => 'nothing', budget => 1e9);
    select earnest.create_task('walk', 'PTS', 7, repeats => 'daily', arrival_kind => 'steps', min_total => 3);
    select earnest.create_box('chest', 'PTS', '[{"amount": 1, "weight": 3}, {"amount": 5, "weight": 1}]', '1 ms');
    select earnest.set_referral_policy('PTS', 10, 5, activates_on => 'joining', commission_percents => '{50}');
    select earnest.create_leaderboard('top', currency => 'PTS');
"""
_ROUTES = {route.target: route for route in ROUTES if route.scope != END_USER}


def _linger(seconds):
    """A call that takes a moment can be under way when its worker is killed."""
    time.sleep(random.uniform(0, seconds))


class _App(Receiver):
    def answer(self, request):
        _linger(0.05)
        return super().answer(request)


class _Telegram(FakeTelegram):
    def answer(self, path, parameters):
        answer = super().answer(path, parameters)
        _linger(0.1)
        return answer


class _CryptoPay(CryptoPay):
    def answer(self, request):
        answer = super().answer(request)
        _linger(0.2)
        return answer


class Outside:
    """The fakes. Workers that start after this will call them."""

    def __init__(self, stack, monkeypatch):
        self.app = stack.enter_context(_App())
        self.telegram = stack.enter_context(_Telegram(slack=0.5))
        self.crypto_pay = stack.enter_context(_CryptoPay())
        settings = {"EARNEST_ENCRYPTION_KEYS": new_key(), "EARNEST_ALLOW_PRIVATE_WEBHOOKS": "true"}
        for name, setting in (settings | self.telegram.env | self.crypto_pay.settings).items():
            monkeypatch.setenv(name, setting)


def open_programme(url, outside):
    """Returns an API key."""
    for role in ("earnest_api", "earnest_worker"):
        member_url(url, role)
    with psycopg.connect(url, autocommit=True) as conn:
        subscribe(conn, "app", outside.app.url)
        conn.execute(_PROGRAMME)
        for user in REGULARS + GUESTS:
            conn.execute("select earnest.upsert_user(%s, telegram_id => %s)", [user, telegram_id(user)])
            conn.execute("select earnest.record_opening_balance(%s, 'PTS', 100, %s)", [user, user])
        return value(conn, "select earnest.create_api_key('load', '{admin}')")


def telegram_id(user):
    return 1000 + (REGULARS + GUESTS).index(user)


class Refused(Exception):
    pass


class Undecided(Exception):
    """The write may or may not have been made."""


class HttpDoor:
    """Goes on to the next port after each failure, as a load balancer would."""

    def __init__(self, ports, api_key, first=0):
        self._ports, self._api_key = itertools.islice(itertools.cycle(ports), first, None), api_key
        self._conn = None

    def call(self, function, key, arguments):
        route, body = _ROUTES[function], dict(arguments)
        first = next(iter(body))
        names = [part[1:-1] for part in route.path.split("/") if part.startswith("{")]
        path = route.path.format(**{name: quote(body.pop(first if name == "user" else name)) for name in names})
        body = body[first] if route.batch else body
        headers = {"Authorization": f"Bearer {self._api_key}", "Idempotency-Key": key}
        self._conn = self._conn or http.client.HTTPConnection("127.0.0.1", next(self._ports), timeout=30)
        try:
            self._conn.request(route.method, path, json.dumps(body).encode() if body else None, headers)
            response = self._conn.getresponse()
            answer = json.loads(response.read())
        except (OSError, http.client.HTTPException) as error:
            self.close()
            raise Undecided("no answer") from error
        if response.status == 503:
            raise Undecided(answer["code"])
        assert response.status < 500, (function, arguments, answer)
        if response.status != 200:
            raise Refused(answer["code"])
        return answer.get("items", answer)

    def close(self):
        if self._conn:
            self._conn.close()
        self._conn = None


class SqlDoor:
    def __init__(self, url, isolation):
        self._conn = psycopg.connect(url, autocommit=True)
        self._conn.execute("select set_config('default_transaction_isolation', %s, false)", [isolation])
        taking = "select proname from pg_proc where 'idempotency_key' = any (proargnames)"
        self._take_keys = {name for (name,) in self._conn.execute(taking)}

    def call(self, function, key, arguments):
        arguments = arguments | ({"idempotency_key": key} if function in self._take_keys else {})
        named = ", ".join(f'"{name}" => %s' for name in arguments)
        texts = [json.dumps(given) if isinstance(given, list) else str(given) for given in arguments.values()]
        try:
            rows = self._conn.execute(f"select to_json(r) from earnest.{function}({named}) r", texts).fetchall()
        except (SerializationFailure, DeadlockDetected) as error:
            raise Undecided(type(error).__name__) from error
        except psycopg.Error as error:
            if refusal := read_refusal(error):
                raise Refused(refusal.name) from error
            if isinstance(error, InternalError_) and "more than one updating member" in str(error):
                raise Undecided("multixact") from error
            raise
        if function == "grant_rewards":
            return [row for (row,) in rows]
        [(answer,)] = rows
        return answer if isinstance(answer, dict) else {function: answer}

    def close(self):
        self._conn.close()


@dataclass
class Write:
    function: str
    key: str
    arguments: dict
    answer: dict | list | None = None
    refusal: str | None = None
    failures: int = 0

    @property
    def is_in_doubt(self):
        """A refused retry does not settle it, since the first try may still have been waiting for its turn."""
        return self.answer is None and self.failures > 0


class _Unacknowledged(Exception):
    """Ends an errand whose next write needs the answer."""


class _Client:
    def __init__(self, traffic, door, name):
        self._traffic, self._door, self._name = traffic, door, name
        self._random, self._serial = random.Random(name), itertools.count()

    def run(self, errands, pause):
        with closing(self._door):
            while not self._traffic.stopping.wait(pause):
                [errand] = self._random.choices(list(errands), list(errands.values()))
                try:
                    getattr(self, errand)()
                except _Unacknowledged:
                    continue

    def _key(self):
        return f"{self._name}.{next(self._serial)}"

    def _write(self, function, key=None, **arguments):
        """One write in ten is given up at its first failure, and so is never acknowledged."""
        write, gives_up = Write(function, key or self._key(), arguments), self._random.random() < 0.1
        deadline = time.monotonic() + 90
        while write.answer is None and not (write.refusal or (write.failures and gives_up)):
            try:
                write.answer = self._door.call(function, write.key, arguments)
            except Refused as refused:
                write.refusal = str(refused)
            except Undecided as failure:
                write.failures += 1
                self._traffic.failures.append(str(failure))
                assert not self._traffic.aborted
                assert time.monotonic() < deadline, write
                time.sleep(min(0.1, 0.005 * write.failures))
        self._traffic.writes.append(write)
        if write.answer is None:
            raise _Unacknowledged
        self._traffic.acknowledged.append(write)
        return write.answer

    def _users(self, count):
        return self._random.sample(REGULARS + GUESTS * 2, count)

    def _user(self):
        return self._users(1)[0]

    def _posting(self, function, **users):
        key, amount = self._key(), self._random.randint(1, 30)
        return self._write(function, key, **users, currency="PTS", amount=amount, reference=key, memo="Thanks")

    def grant(self):
        self._posting("grant_reward", user_ref=self._user())

    def spend(self):
        self._posting("spend", user_ref=self._user())

    def transfer(self):
        sender, receiver = self._users(2)
        posting = self._posting("transfer", from_user=sender, to_user=receiver)
        if self._random.random() < 0.3:
            self._write("reverse_transaction", id=posting["id"])

    def batch(self):
        keys = {self._key(): user for user in self._users(3)}
        grant = {"currency": "PTS", "amount": 3}
        grants = [grant | {"user": user, "idempotency_key": key, "reference": key} for key, user in keys.items()]
        self._write("grant_rewards", grants=grants)

    def claim(self):
        self._write("claim_task", user_ref=self._user(), task="tap")

    def box(self):
        self._write("open_box", user_ref=self._user(), box="chest")

    def arrive(self):
        sample = {"kind": "steps", "occurred_at": datetime.now(UTC).isoformat()}
        self._write("record_arrivals", samples=[sample | {"user": user, "ref": self._key()} for user in self._users(3)])

    def refer(self):
        friend = f"{self._random.choice(REGULARS)}-friend-{self._key()}"
        [code] = (text for text in self._write("referral_code", user_ref=self._user()).values() if type(text) is str)
        self._write("upsert_user", user_ref=friend)
        self._write("attach_referral", user_ref=friend, code=code)
        self._write("claim_task", user_ref=friend, task="tap")

    def withdraw(self):
        user = self._random.choice(REGULARS)
        quote = self._write("quote_withdrawal", user_ref=user, currency="PTS", amount=self._random.randint(2, 40))
        withdrawal = self._write("request_withdrawal", user_ref=user, quote_id=quote["id"])
        if self._random.random() < 0.2:
            self._write("cancel_withdrawal", id=withdrawal["id"])

    def message(self):
        key = self._key()
        self._write("send_message", key, user_ref=self._user(), body=key)

    def erase(self):
        guest = self._random.choice(GUESTS)
        try:
            self._write("erase_user", user_ref=guest)
        finally:
            self._write("upsert_user", user_ref=guest, telegram_id=telegram_id(guest))

    def step(self):
        steps = ["arrivals", "referrals", "balance-snapshots", "analytics", "leaderboards", "erasures"]
        self._write("run_step", name=self._random.choice(steps))


MIX = {"grant": 16, "spend": 12, "transfer": 16, "batch": 4, "claim": 10, "box": 8, "arrive": 10, "refer": 3}
MIX |= {"withdraw": 4, "message": 4, "erase": 2}


class Traffic:
    """A client at each door, for as long as the block lasts. Each finishes the write that it is at."""

    def __init__(self, doors, seed, errands=MIX, pause=0.03):
        self.writes, self.acknowledged, self.failures = [], [], []
        self.stopping, self.aborted = Event(), False
        self._threads = ThreadPoolExecutor(len(doors))
        clients = [_Client(self, door, f"{seed}.{number}") for number, door in enumerate(doors)]
        self._running = [self._threads.submit(client.run, errands, pause) for client in clients]

    def go_on(self, writes, seconds=60):
        """Until that many more have been acknowledged."""
        goal = len(self.acknowledged) + writes

        def reached():
            for client in self._running:
                if client.done():
                    client.result()
            return len(self.acknowledged) >= goal

        eventually(reached, seconds)

    def __str__(self):
        replayed = sum(isinstance(w.answer, dict) and w.answer.get("replayed", False) for w in self.acknowledged)
        return (
            f"{len(self.acknowledged):,} writes acknowledged ({replayed} as replays),"
            f" {sum(write.is_in_doubt for write in self.writes)} left in doubt,"
            f" failed tries {dict(Counter(self.failures))}"
        )

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.aborted = bool(failure)
        self.stopping.set()
        self._threads.shutdown()
        if not failure:
            for client in self._running:
                client.result()
