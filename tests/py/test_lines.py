"""Lines from a provider on loopback. When one is asked for is tested in SQL."""

import base64
import subprocess

import pytest

from api import serving, value, worker
from carriers import carry, outcomes, subscribe
from earnest.errors import NotConfigured
from earnest.keyring import KeyRing, new_key
from earnest_worker import lines
from fake_provider import KEY, Provider, completion, failure
from fake_receiver import Receiver
from fake_telegram import FakeTelegram

pytestmark = pytest.mark.once

LINE = "Splendid striding: 4,321 steps & <b>counting!"


@pytest.fixture
def provider(monkeypatch):
    with Provider(LINE) as provider:
        for name, setting in (provider.settings | {"EARNEST_ENCRYPTION_KEYS": new_key()}).items():
            monkeypatch.setenv(name, setting)
        yield provider


@pytest.fixture
def db(db):
    db.execute("select earnest.create_currency('PTS', 0)")
    db.execute("select earnest.create_task('walk', 'PTS', 10, 'daily', arrival_kind => 'steps', min_total => 1)")
    return db


def arrive(conn, user):
    conn.execute(
        "select tests.report(tests.sample(%s, to_json(clock_timestamp()) #>> '{}', 4321, 'ref-51', 'source-52'))",
        [user],
    )


def react(conn, *users):
    conn.execute("select earnest.offer_line_writer()")
    for user in users:
        arrive(conn, user)
    conn.execute("select tests.drain()")


def sealed_line(conn, user):
    return value(conn, "select sealed_line from earnest.just_in(%s)", user)


def test_a_line_is_asked_for_anonymously_stored_encrypted_sent_and_read_through_just_in(
    database_url, db, provider, monkeypatch
):
    monkeypatch.setenv("EARNEST_ALLOW_PRIVATE_WEBHOOKS", "true")
    db.execute("select earnest.upsert_user('user-50', 'Asia/Tokyo', telegram_id => 530053)")
    db.execute("select earnest.set_preferences('user-50', 'Annabel')")
    db.execute(
        "insert into earnest_private.telegram_chats (user_id, has_started) select id, true from earnest_private.users"
    )
    with Receiver() as receiver, FakeTelegram() as telegram:
        for name, setting in telegram.env.items():
            monkeypatch.setenv(name, setting)
        secret = subscribe(db, "shop", receiver.url)
        arrive(db, "user-50")
        with worker(database_url, "--once") as process, serving(database_url) as api:
            assert process.wait(30) == 0
            assert f'"{LINE}"' in api.call("GET", "/v1/users/user-50/just-in").text
            logs = process.log + api.process.log

    [request] = provider.requests
    asked = f"{request.headers}{request.body.decode()}"
    reaction = str(value(db, "select id from earnest.arrival_reactions"))
    assert "4321" in asked
    assert [s for s in ("user-50", "ref-51", "source-52", "530053", "Annabel", "Tokyo", reaction) if s in asked] == []

    assert telegram.texts(530053).count(LINE) == 1
    dump = subprocess.run(["pg_dump", "--data-only", database_url], capture_output=True, text=True, check=True).stdout
    assert sealed_line(db, "user-50").split()[0] in dump
    elsewhere = dump + logs + str(receiver.bodies)
    for hidden in (LINE.encode(), KEY.encode(), secret.encode(), base64.b64decode(secret.removeprefix("whsec_"))):
        assert hidden.hex() not in elsewhere
    assert [hidden for hidden in ("striding", KEY, secret, provider.url) if hidden in elsewhere] == []


def test_a_line_does_not_open_in_another_row(database_url, db, provider):
    react(db, "ann", "bob")
    carry(database_url)
    ring = KeyRing.configured()
    assert [ring.open(sealed_line(db, user)) for user in ("ann", "bob")] == [LINE, LINE]

    copied = bytes.fromhex(sealed_line(db, "ann").split()[0])
    db.execute("update earnest_private.arrival_reactions set line_encrypted = %s", [copied])
    assert ring.open(sealed_line(db, "ann")) == LINE
    with pytest.raises(NotConfigured, match="opens the stored value of: line"):
        ring.open(sealed_line(db, "bob"))


def test_a_failing_provider_is_asked_once_and_leaves_the_marker_and_the_reward(database_url, db, provider, caplog):
    answers = [(429, failure(f"The key {KEY} has no quota")), (200, completion(None)), (None, b"")]
    for user, (provider.status, provider.body) in zip("abc", answers, strict=True):
        react(db, user)
        assert carry(database_url) == {}
        assert (sealed_line(db, user), value(db, "select earnest.balance(%s, 'PTS')", user)) == (None, 10)
    db.execute("select tests.set_clock(now() + '1 hour')")
    carry(database_url)

    assert len(provider.requests) == 3
    assert outcomes(db) == [
        ("dead", "HTTP 429"),
        ("dead", "the answer holds no text"),
        ("unknown", "no answer: ServerDisconnectedError"),
    ]
    assert caplog.text == ""


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (" Well\r\n\tdone\x00\x01! ", "Well done !"),
        ("\x01 \x02", ""),
        ("🎉" * 240, "🎉" * 240),
        ("🎉" * 241, "🎉" * 239 + "…"),
        ("word " * 100, "word " * 47 + "word…"),
    ],
    ids=["controls", "blank", "longest", "one word", "many words"],
)
def test_a_line_is_one_line_of_at_most_240_characters(text, line):
    assert lines.read_line(completion(text)) == line


def test_an_answer_that_is_no_completion_gives_no_line():
    broken = completion("~").replace(b"~", b"\xff")
    bodies = [
        b"",
        b"<html>",
        b'{"choices": []}',
        completion([1]),
        completion("\ud800"),
        broken,
        b'{"a":' + b"[" * 60000,
    ]
    assert {lines.read_line(body) for body in bodies} == {""}


@pytest.mark.parametrize(
    ("name", "setting"),
    [("EARNEST_LINE_MODEL", ""), ("EARNEST_LINE_API_KEY", "sk-a\nb"), ("EARNEST_ENCRYPTION_KEYS", "short")],
)
def test_a_provider_that_is_set_up_wrongly_is_refused_by_name(provider, monkeypatch, name, setting):
    monkeypatch.setenv(name, setting)
    with pytest.raises(NotConfigured, match=name):
        lines.LineProvider.configured()
