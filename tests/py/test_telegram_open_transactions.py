"""An app's open transaction holds up neither a claim nor a report."""

import asyncio
from types import SimpleNamespace
from uuid import uuid4

import psycopg
import pytest

from api import value
from earnest_worker import carrier
from earnest_worker.state import State
from earnest_worker.telegram_out import TelegramSender
from races import begin

RELINK = "select earnest.upsert_user('u1', telegram_id => 99)"


@pytest.fixture(autouse=True)
def _chats(db):
    db.execute("""
        set lock_timeout = '1s';
        select tests.set_clock('2026-05-01 12:00Z');
        select earnest.upsert_user('u' || n, telegram_id => n), tests.bot_reaches('u' || n)
        from generate_series(1, 2) n;
    """)


def test_a_chat_that_is_being_relinked_is_passed_over(db, connect):
    db.execute("select earnest.send_message(u, u, 'k') from unnest('{u1, u2}'::text[]) u")
    app = begin(connect())
    app.execute(RELINK)
    assert value(db, "select tests.bot_texts()") == ["u2"]
    app.execute("rollback")
    assert value(db, "select tests.bot_texts()") == ["u1"]


def test_a_delivery_is_recorded_while_its_chat_is_being_relinked(db, connect):
    db.execute("select earnest.send_message('u1', 'Hi', 'k')")
    token = uuid4()
    id = value(db, "select message_id from earnest.claim_telegram_call(1, %s)", token)
    begin(connect()).execute(RELINK)
    assert value(db, "select earnest.settle_telegram_call(1, %s, %s, 200)", token, id)


def test_a_broadcast_is_dropped_sent_and_counted_while_its_pause_is_uncommitted(db, connect):
    db.execute("""
        select earnest.create_broadcast('news', 'News'), earnest.start_broadcast('news'), tests.queue_unasked();
        select earnest.set_preferences('u1', muted => true);
    """)
    begin(connect()).execute("select earnest.pause_broadcast('news')")
    assert value(db, "select tests.bot_texts()") == ["News"]
    assert value(db, "select tests.broadcast_progress('news')") == "sending 2: delivered 1 dropped 1"


def test_a_report_that_is_given_up_is_logged(monkeypatch, caplog):
    def rows(*_):
        raise psycopg.OperationalError("lock timeout")

    monkeypatch.setattr(carrier, "_SECONDS_TO_REPORT", -1)
    sender = TelegramSender(SimpleNamespace(rows=rows), None, State(), False, None)
    with pytest.raises(psycopg.OperationalError):
        asyncio.run(sender.report(b"select"))
    assert caplog.messages == ["sending to Telegram gave up reporting an outcome: lock timeout"]
