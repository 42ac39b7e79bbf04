"""A programme with something of everything in it, and calls of each public function that succeed there."""

import json
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg
import pytest
from psycopg import sql

from api import value
from earnest import catalog
from earnest.destinations import seal
from earnest.keyring import new_key
from earnest.operators import digest
from earnest_api.operation import Operation
from fake_telegram import signed
from staff import enrolled

NOW = "2026-03-04T12:00:00Z"


class Query(str):
    """Of an argument's value."""


def _withdrawal(user, column="id"):
    return Query(f"select {column} from earnest.user_withdrawals('{user}')")


def _sha256(query):
    return Query(f"select sha256(convert_to(({query}), 'UTF8'))")


_INVITATION = _sha256("select invitation from earnest.invite_operator(gen_random_uuid()::text, 'viewer')")
_GRANT = Query("select id from earnest.transactions where kind = 'grant' and state = 'posted' and to_user = 'ann'")
_NOTES = {"reason": "why", "reference": "order", "memo": "note", "metadata": {"a": 1}}
_SAMPLE = {"user": "ann", "kind": "steps", "occurred_at": NOW, "value": 1, "ref": "s", "source": "watch"}
_REPORT = {"status": "paid", "event_id": "e", "reference": "r", "asset": "USDT", "amount": "1.00", "reason": "why"}
_SENDER = {"id": 1001, "first_name": "Ann", "language_code": "en", "allows_write_to_pm": True}
_BONUSES = [{"days": 3, "amount": 5, "freezes": 1}]

BY_NAME = {
    **dict.fromkeys(("user_ref", "from_user", "query"), "ann"),
    **dict.fromkeys(("amount", "min_total", "version", "batch", "bot_id", "freezes", "batch_size", "seconds"), 1),
    **dict.fromkeys(("from_date", "to_date"), "2026-03-04"),
    **dict.fromkeys(("kind", "arrival_kind"), "steps"),
    **dict.fromkeys(("body", "reason", "resolution", "request", "idempotency_key", "password_hash"), "Some words"),
    **dict.fromkeys(("secret_encrypted", "totp_encrypted", "encrypted"), "\\x00"),
    **dict.fromkeys(("token", "poller"), Query("select md5('any')::uuid")),
    **dict.fromkeys(("paid", "writes"), True),
    **{"to_user": "bob", "currency": "PTS", "task": "hello", "box": "chest", "board": "top", "broadcast": "news"},
    **{"webhook": "shop", "template": "start", "provider": "webhook", "operator": "spare", "name": "spare"},
    **{"role": "viewer", "scope": "read", "lane": "telegram:messages", "telegram_id": 77, "totp_step": 2},
    "endpoint_id": Query("select min(id) from earnest_private.webhook_endpoints"),
    "proof": {"telegram_user": _SENDER, "auth_date": 1772625600, "start_param": "code"},
    "key_digest": _sha256("select earnest.create_api_key(gen_random_uuid()::text)"),
    "invitation_digest": _INVITATION,
    "enrollment_digest": _sha256(f"select enrollment from earnest.accept_invitation(({_INVITATION}))"),
}
"""For a required argument that CALLS leaves out."""

CALLS = {
    "activate_referral": {"user_ref": "eve"},
    "add_key create_api_key": {"name": "another"},
    "approve_correction reject_correction get_correction": {"id": Query("select id from earnest.list_corrections()")},
    "approve_proof reject_proof get_attempt own_attempt": {"id": Query("select id from earnest.list_proofs()")},
    "approve_referral reject_referral": {"id": Query("select id from earnest.list_held_referrals()")},
    "approve_withdrawal reject_withdrawal cancel_withdrawal get_withdrawal": {"id": _withdrawal("bob")},
    "attach_referral": {"user_ref": "new", "code": Query("select earnest.referral_code('ann')")},
    "cancel_own_withdrawal": {"user_ref": "bob", "id": _withdrawal("bob")},
    "check_payouts": {"payouts": [{"id": _withdrawal("payee"), "asset": "USDT", "amount": "1", "reference": "r"}]},
    "claim_task claim_open_task": [{}, {"user_ref": "bob", "task": "photo", "proof": "a photo"}],
    "claw_back": {"id": Query("select id from earnest.statement('bob') where kind = 'task_reward'")},
    "configure set_preferences": {"quiet_from": "22:00", "quiet_until": "08:00"},
    "create_box": {
        "box": "another",
        "cooldown": "1 day",
        "prizes": [{"label": "Big", "amount": 9, "weight": 1, "stock": 1}, {"amount": 0, "weight": 1}],
    },
    "create_broadcast": {"broadcast": "another", "currency": "PTS", "min_balance": 1},
    "create_currency": {"code": "NEW", "decimals": 2},
    "create_leaderboard": [
        {"board": "another", "currency": "PTS", "period": "daily", "prizes": "{1}"},
        {"board": "another", "metric": "samples", "arrival_kind": "steps"},
    ],
    "create_reminder": {"reminder": "another", "at_time": "12:00"},
    "create_task": [
        {"task": "another", "repeats": "daily", "streak_bonuses": _BONUSES},
        {"task": "another", "repeats": "daily", "arrival_kind": "steps", "min_total": 1},
        {"task": "another", "verified_by": "link", "url": "http://127.0.0.1:1/"},
        {"task": "another", "verified_by": "code", "secret": "open sesame"},
        {"task": "another", "verified_by": "channel", "chat": "@channel"},
    ],
    "create_webhook": {"webhook": "another", "url": "http://127.0.0.1:1/"},
    "enroll_operator": {"password_hash": "$argon2id$"},
    "find_transactions": [{"reference": "order"}, {"currency": "PTS"}],
    "finish_sign_in": {
        "name": "admin",
        "password_hash": Query("select password_hash from earnest.begin_sign_in('admin')"),
        "totp_step": 59087520,
    },
    "get_message retry_message": {"id": Query("select id from earnest.list_dead_messages() limit 1")},
    "get_referral": {"user_ref": "eve"},
    "get_transaction refund reverse_transaction": {"id": _GRANT},
    "grant_reward spend": [{}, {"pending": True}],
    "grant_rewards": {
        "grants": [
            {"user": "ann", "currency": "PTS", "amount": 1, "idempotency_key": "k", "pending": True}
            | _NOTES
            | {"post_at": "2027-01-01T00:00Z", "void_at": None}
        ]
    },
    "import_balances": {"balances": [{"user": "new", "currency": "PTS", "amount": 1}]},
    "import_completions": {"completions": [{"user": "ann", "task": "hello", "completed_at": "2026-03-01T12:00Z"}]},
    "import_referral_codes": {"codes": [{"user": "new", "code": "SHARED"}]},
    "import_referrals": {"referrals": [{"referee": "new", "referrer": "ann", "status": "active", "referred_at": NOW}]},
    "import_streaks": {
        "streaks": [{"user": "ann", "task": "hello", "current": 2, "longest": 3, "last_day": "2026-03-03"}]
    },
    "import_users": {"users": [{"user": "old", "timezone": "UTC", "telegram_id": 78, "joined_at": NOW}]},
    "invite_operator": {"operator": "another"},
    "mark_payout": {"id": _withdrawal("dan"), "version": _withdrawal("dan", "version")},
    "move_telegram_id": {"user_ref": "new", "telegram_id": 1007},
    "pause_broadcast": {"broadcast": "running"},
    "post_pending void_pending": {"id": Query("select id from earnest.pending_transactions('ann') where amount = 5")},
    "preview_template": {"body": "Hello {name}", "variables": {"name": "Ann"}},
    "record_arrivals": {"samples": [_SAMPLE]},
    "record_payout_report": {"report": _REPORT | {"id": _withdrawal("payee")}},
    "record_postback": {
        "task": "ad",
        "secret_digest": _sha256("select 'the network''s own secret'"),
        "user_ref": "ann",
        "event_id": "e",
    },
    "record_telegram_update": {
        "update": {
            "update_id": 1,
            "message": {"from": _SENDER, "chat": {"id": 1001, "type": "private"}, "date": 1772625600, "text": "/top"},
        }
    },
    "remember_answer": {"answer": {"user_ref": "ann", "referrer": "bob"}},
    "remove_withdrawal_policy": {"currency": "SPARE"},
    "request_withdrawal": {"quote_id": Query("select id from earnest.quote_withdrawal('ann', 'PTS', 10)")},
    "reseal": {"sealed": Query("select min(sealed) from earnest.sealed_values where sealed like '%webhook shop'")},
    "resolve_contradiction": {"id": Query("select id from earnest.list_contradictions()")},
    "resume_broadcast": {"broadcast": "paused"},
    "retract_sample": {"ref": "r"},
    "review_withdrawals": {"reviews": [{"id": _withdrawal("bob"), "version": 1, "decision": "reject", "reason": "no"}]},
    "run_step": {"name": "arrivals"},
    "save_destination": {"sealed_destination": lambda: seal("an account")},
    "send_message": {"html": True},
    "set_payer": {"webhook": "payer"},
    "set_sample_kind": {"combine_sources": "max"},
    "set_withdrawal_policy": {"asset": "USD", "rate": 1, "asset_decimals": 2},
    "settle_line": {
        "message_id": Query("select message_id from earnest.claim_line(md5('any')::uuid)"),
        "status_code": 500,
    },
    "settle_payout": [
        {"id": _withdrawal("payee"), "outcome": "reported", "report": _REPORT},
        {"id": _withdrawal("payee"), "outcome": "refused", "status_code": 400, "error": "no"},
    ],
    "settle_telegram_call": {
        "message_id": Query("select message_id from earnest.claim_telegram_call(1, md5('any')::uuid)"),
        "status_code": 429,
        "result": {"status": "member", "is_member": True},
    },
    "settle_webhooks": {
        "message_ids": Query(
            "select array_agg(c.id) from earnest.claim_webhooks("
            f"({BY_NAME['endpoint_id']}), md5('any')::uuid, 1) c (id)"
        ),
        "status_codes": "{500}",
    },
    "start_task start_open_task": {"task": "visit"},
    "stop_reminder": {"reminder": "evening"},
    "unsuspend_user": {"user_ref": "cat"},
    "update_leaderboard": {"prizes": "{1}"},
    "update_task": [{"streak_bonuses": _BONUSES}, {"task": "walk"}, {"task": "visit"}, {"task": "join"}],
}


@dataclass(frozen=True)
class Call:
    entry: catalog.Entry
    arguments: dict

    def statement(self, **changes):
        types = {argument.name: argument.type for argument in self.entry.arguments}
        arguments = ", ".join(
            f'"{name}" => {_literal(given)}::pg_catalog.{_PLAIN_TYPES.get(types[name], types[name])}'
            for name, given in (self.arguments | changes).items()
        )
        source = self.entry.name if self.entry.kind == "view" else f"{self.entry.name}({arguments})"
        return f"select * from earnest.{source}"


_PLAIN_TYPES = {"integer": "int4", "integer[]": "int4[]", "bigint": "int8", "bigint[]": "int8[]", "boolean": "bool"}
_PLAIN_TYPES |= {"timestamp with time zone": "timestamptz", "time without time zone": "time", "smallint": "int2"}


def _literal(given):
    return sql.quote(given if given is None or isinstance(given, str) else json.dumps(given))


def request_for(route, call):
    """The call as a URL, and httpx's options."""
    operation = Operation(route, call.entry)
    given = (
        call.arguments | {"destination": "an account"} | ({"cooldown": "P1D"} if "cooldown" in call.arguments else {})
    )
    given |= {"prizes": [1]} if given.get("prizes") == "{1}" else {}
    url = route.path.format_map({name: given[field.name] for name, field in operation.path.items()})
    query, body = (
        {f.name: given[f.name] for f in fields if f.name in given} for fields in (operation.query, operation.body)
    )
    return url, {"params": query, "json": given[operation.batch.name] if operation.batch else body or None}


def init_data(token, user=_SENDER, date=1772625600):
    return signed(token, auth_date=date, user=json.dumps(user))


def as_form(call):
    """As the console's fields."""
    fields = {"destination": "an account"}
    for name, given in call.arguments.items():
        if isinstance(given, list | dict):
            fields[f"{name}.0"] = json.dumps(given[0] if isinstance(given, list) else given)
        else:
            fields[name] = str(given).strip("{}")
    return fields | {"scopes": "read"}


def _resolved(conn, given):
    match given:
        case Query():
            found = value(conn, f"select to_json(({given}))")
            found = f"{{{found[0]}}}" if isinstance(found, list) else found
            assert found, given
            return found
        case dict():
            return {name: _resolved(conn, member) for name, member in given.items()}
        case list():
            return [_resolved(conn, item) for item in given]
    return given() if callable(given) else given


def _calls(conn):
    chosen = {name: calls for names, calls in CALLS.items() for name in names.split()}
    for entry in catalog.read_entries(conn).values():
        calls = chosen.get(entry.name, {})
        for given in calls if isinstance(calls, list) else [calls] * (entry.kind != "procedure"):
            required = {a.name: BY_NAME[a.name] for a in entry.arguments if not (a.default or a.name in given)}
            yield Call(entry, _resolved(conn, required | given))


@dataclass(frozen=True)
class Programme:
    url: str
    db: psycopg.Connection
    """An admin has signed in on it."""
    admin_token: str
    calls: list[Call]


@contextmanager
def furnished(server, template):
    with server.temporary_database(template) as name, pytest.MonkeyPatch.context() as patch:
        patch.setenv("EARNEST_ENCRYPTION_KEYS", new_key())
        with psycopg.connect(server.url(name), autocommit=True, prepare_threshold=None) as db:
            db.execute(Path(__file__).with_suffix(".sql").read_text())
            token = enrolled(db, "admin").token
            db.execute("select set_config('earnest.sign_in', %s, false)", [digest(token).hex()])
            yield Programme(server.url(name), db, token, list(_calls(db)))
