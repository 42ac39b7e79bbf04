"""The writes that the model does not predict. Other users make them in another currency, amid the modelled calls.

Each must end in an answer or a catalogued refusal, move none of the model's money, and leave reconcile() empty.
"""

from hashlib import sha256
from uuid import UUID

NOT_DRIVEN = {
    "it needs an operator to have signed in within its transaction, and touches no user": "add_key remove_key sign_out",
    "it needs a value that was sealed with an encryption key, and changes nothing else": "reseal",
    "it only loops over run_step": "work",
}


def hashed(text):
    return "\\x" + sha256(text.encode()).hexdigest()


class Bystanders:
    def __init__(self, run):
        self.run, self.answers, self.turn = run, {}, run.between(0, 99)

    def set_up(self):
        send = self.run.send
        send("create_currency", code="GEM", decimals=2)
        send("set_withdrawal_policy", currency="GEM")
        for way, terms in {
            "link": {"url": "https://example.com/"},
            "code": {"secret": "sesame"},
            "postback": {"secret": "a secret of the network"},
            "review": {},
        }.items():
            _, refusal = send(
                "create_task", task=way, currency="GEM", amount=1.5, repeats="daily", verified_by=way, **terms
            )
            assert not refusal, refusal
        payer = {"url": "http://127.0.0.1/", "secret_encrypted": "\\x00", "event_types": ("payout.requested",)}
        send("create_webhook", webhook="payer", **payer)
        for n in range(3):
            send("upsert_user", user_ref=f"b{n}", telegram_id=n + 1)

    def first(self, query):
        return next((value for (value,) in self.run.conn.execute(query)), UUID(int=0))

    def told(self, function, field, otherwise="0"):
        """A field of the function's last answer, as an argument of a later call."""
        return lambda: next((row[field] for row in self.answers.get(function, []) if row[field]), otherwise)

    def act(self):
        stories = self.stories()
        self.turn += 1
        for function, arguments in stories[self.turn % len(stories)]:
            arguments = {name: value() if callable(value) else value for name, value in arguments.items()}
            self.answers[function], _ = self.run.send(function, **arguments)

    def stories(self):
        """Each is a few calls that belong together."""
        run, pick, key = self.run, self.run.pick, self.run.key()
        user, telegram_id = {"user_ref": f"b{run.between(0, 2)}"}, run.between(1, 4)
        task = user | {"task": pick(["link", "code", "review"])}
        proof = {"proof": None if task["task"] == "link" else pick(["sesame", "barley"]), "idempotency_key": key}
        broadcast, board = {"broadcast": key}, {"board": key}
        sealed = {"id": UUID(int=run.keys), "masked": "…", "hash": "ab" * 32, "encrypted": "00"}
        chat = {"id": telegram_id, "type": "private", "first_name": "B", "is_bot": False}
        message = {"message_id": run.keys, "from": chat, "chat": chat, "date": int(run.model.now.timestamp())}
        waiting = {"id": lambda: self.first("select id from earnest.list_proofs()")}
        quote = "select id from earnest_private.withdrawal_quotes where currency = 'GEM' order by expires_at desc"
        asked = "select id from earnest.withdrawals where currency = 'GEM' and status = 'pending' order by requested_at"
        dead = "select public_id from earnest_private.outbox_messages where status = 'dead' order by id"
        contradicted = "select id from earnest.list_contradictions()"
        secret_digest = hashed("a secret of the network")
        token, bot, operator = {"token": UUID(int=run.keys)}, {"bot_id": 1}, {"operator": key}
        endpoint = {"endpoint_id": lambda: self.first("select tests.endpoint_id('app')") or 0} | token
        status = pick([200, 400, 403, 500])
        visit = {"proof": {"auth_date": message["date"], "telegram_user": chat}}
        enrollment = {"enrollment_digest": lambda: hashed(self.told("accept_invitation", "enrollment")())}
        password, request = {"password_hash": "$argon2id$"}, {"scope": "a route", "idempotency_key": key}
        return [
            [(pick(["start_task", "start_open_task"]), task), ("claim_open_task", task | proof)],
            [
                ("claim_task", user | {"task": "review", "proof": "done", "idempotency_key": key}),
                (pick(["approve_proof", "reject_proof"]), waiting),
            ],
            [("record_postback", user | {"task": "postback", "secret_digest": secret_digest, "event_id": key})],
            [("move_telegram_id", user | {"telegram_id": telegram_id})],
            [("erase_user", user), ("upsert_user", user | {"telegram_id": telegram_id})],
            [("import_referral_codes", {"codes": [{"user": user["user_ref"], "code": key}]})],
            [("create_user_token", user), ("create_api_key", {"name": key}), ("revoke_api_key", {"name": key})],
            [("send_message", user | {"body": "Hello", "idempotency_key": key})],
            [("record_telegram_update", {"bot_id": 1, "update": {"update_id": run.keys, "message": message}})],
            [("save_destination", user | {"sealed_destination": sealed}), ("forget_destination", user)],
            [
                ("set_withdrawal_policy", {"currency": "GEM"}),
                ("quote_withdrawal", user | {"currency": "GEM", "amount": 1}),
                ("request_withdrawal", user | {"quote_id": lambda: self.first(quote), "idempotency_key": key}),
                ("remove_withdrawal_policy", {"currency": "GEM"}),
                ("cancel_own_withdrawal", user | {"id": lambda: self.first(asked)}),
            ],
            [("resolve_contradiction", {"id": lambda: self.first(contradicted), "resolution": "seen"})],
            [("payout_batch_lines", {"batch": 1})],
            [
                ("create_broadcast", broadcast | {"body": "News"}),
                ("test_broadcast", broadcast | user),
                *(
                    (f, broadcast)
                    for f in ("start_broadcast", "pause_broadcast", "resume_broadcast", "cancel_broadcast")
                ),
            ],
            [
                ("create_reminder", {"reminder": key, "at_time": "18:00", "body": "Come back"}),
                ("stop_reminder", {"reminder": key}),
            ],
            [
                ("save_template", {"template": "task_paid", "body": f"Paid {key}"}),
                ("roll_back_template", {"template": "task_paid", "version": 1}),
            ],
            [
                ("delete_webhook", {"webhook": "app"}),
                ("create_webhook", {"webhook": "app", "url": "http://127.0.0.1/", "secret_encrypted": "\\x00"}),
                ("rotate_webhook_secret", {"webhook": "app", "secret_encrypted": "\\x01"}),
                ("update_webhook", {"webhook": "app", "enabled": pick([True, False])}),
            ],
            [
                ("claim_webhooks", endpoint | {"batch_size": 1}),
                (
                    "settle_webhooks",
                    endpoint
                    | {
                        "message_ids": lambda: (self.told("claim_webhooks", "message_id")(),),
                        "status_codes": (status,),
                    },
                ),
                ("set_payer", {"webhook": "payer"}),
                ("payer_secrets", {}),
            ],
            [
                ("hold_telegram_polling", bot | {"poller": UUID(int=1), "seconds": 30}),
                ("claim_telegram_call", bot | token),
                (
                    "settle_telegram_call",
                    bot | token | {"message_id": self.told("claim_telegram_call", "message_id"), "status_code": status},
                ),
            ],
            [
                ("offer_line_writer", {}),
                ("claim_line", token),
                ("settle_line", token | {"message_id": self.told("claim_line", "message_id"), "status_code": 500}),
            ],
            [("admit_user", visit | {"writes": True}), ("authorize_user", visit)],
            [
                ("invite_operator", operator | {"role": "admin"}),
                (
                    "accept_invitation",
                    {"invitation_digest": lambda: hashed(self.told("invite_operator", "invitation")())},
                ),
                ("read_enrollment", enrollment),
                ("enroll_operator", enrollment | password | {"totp_encrypted": "\\x00", "totp_step": 1}),
                ("begin_sign_in", operator),
                ("finish_sign_in", password | {"name": key, "totp_step": 2}),
                ("authorize", {"key_digest": lambda: hashed(self.told("enroll_operator", "token")()), "scope": "read"}),
                ("set_operator_role", operator | {"role": "reviewer"}),
                ("disable_operator", operator),
            ],
            [("recall_answer", request | {"request": "{}"}), ("remember_answer", request | {"answer": {}})],
            [
                ("retry_message", {"id": lambda: self.first(dead)}),
                ("retry_dead_messages", {}),
                ("discard_messages", {"lane": "telegram:notices"}),
            ],
            [
                ("create_leaderboard", board | {"metric": "streak", "period": "weekly"}),
                ("update_leaderboard", board | {"hidden": True}),
                ("refresh_leaderboard", board),
                ("archive_leaderboard", board),
            ],
            [("create_task", {"task": key, "currency": "GEM", "amount": 1}), ("archive_task", {"task": key})],
            [
                ("set_sample_kind", {"kind": "steps", "combine_sources": pick(["sum", "max"])}),
                ("configure", {"lines_per_day": run.between(1, 9)}),
            ],
            [(pick(["rebuild_snapshots", "rerun_rollups", "run_reconciliation"]), {})],
        ]
