"""Answers a request: find who is calling, read the arguments, run one statement."""

import hashlib
import hmac
from dataclasses import dataclass
from typing import Any

import falcon
import msgspec
import psycopg

from earnest import destinations
from earnest.bot import Bot, required
from earnest.errors import EarnestError, read_refusal
from earnest.pool import Database
from earnest_api.arguments import read_arguments, read_bearer, read_body, read_idempotency_key
from earnest_api.call import Call
from earnest_api.operation import Operation
from earnest_api.problems import Problem
from earnest_api.replica import Replica


@dataclass(frozen=True)
class Responder:
    database: Database
    replica: Replica | None
    bot: Bot | None

    def respond(self, operation: Operation, req: falcon.Request, resp: falcon.Response, **path: str) -> None:
        if operation.takes_secret:
            resp.text = self._serve_network(operation, req, path)
        elif operation.caller:
            resp.text = self._serve_end_user(operation, req, path)
        else:
            self._serve_back_end(operation, req, resp, path)
        resp.cache_control = ["no-store"]

    def take_update(self, req: falcon.Request, resp: falcon.Response) -> None:
        """Telegram's webhook. The update is only stored: the worker acts on it."""
        bot = required(self.bot)
        secret = req.env.get("HTTP_X_TELEGRAM_BOT_API_SECRET_TOKEN", "")
        if not hmac.compare_digest(secret.encode(), bot.webhook_secret.encode()):
            raise Problem("unauthorized", "the secret token is missing or wrong", 'Run "earnest telegram set-webhook".')
        resp.text = self.database.answer(
            b"select json_build_object('stored', earnest.record_telegram_update(convert_from($1, 'UTF8')::jsonb, $2))"
            b"::text",
            [destinations.seal_update(read_body(req)), bot.id],
        )

    def _serve_network(self, operation: Operation, req: falcon.Request, path: dict[str, str]) -> str:
        if "secret" not in req.params:
            raise Problem("wrong_postback_secret")
        arguments = read_arguments(operation, path, req.query_string, b"")
        digest = hashlib.sha256(arguments.pop("secret").encode()).digest()
        return Call(self.database, operation, digest, arguments).answer()

    def _serve_back_end(
        self, operation: Operation, req: falcon.Request, resp: falcon.Response, path: dict[str, str]
    ) -> None:
        if not (digest := read_bearer(req)):
            raise Problem("unauthorized")
        try:
            call = self._read(operation, digest, req, path)
            if operation.route.is_csv:
                call.export(resp)
            else:
                resp.text = call.answer()
        except (Problem, EarnestError, psycopg.DataError):
            # Whoever may not make the request hears that first, and not what else was wrong with it.
            self.database.answer(b"select earnest.authorize($1, $2)", [digest, operation.route.scope])
            raise

    def _serve_end_user(self, operation: Operation, req: falcon.Request, path: dict[str, str]) -> str:
        proof = self._proof(req)
        admission = b"select earnest.admit_user($1::jsonb, $2)", [proof, operation.entry.writes]
        if operation.entry.writes:
            self.database.answer(*admission)
        try:
            call = self._read(operation, proof, req, path)
        except Problem:
            if not operation.entry.writes:
                self.database.answer(*admission)
            raise
        try:
            return call.answer()
        except psycopg.Error as error:
            if not (refusal := read_refusal(error)) or refusal.name != "unknown_user":
                raise
        # A Mini App's first request. A read cannot see a user that its own statement creates.
        self.database.answer(*admission)
        return call.answer()

    def _proof(self, req: falcon.Request) -> str:
        scheme, _, init_data = req.env.get("HTTP_AUTHORIZATION", "").partition(" ")
        proof: dict[str, Any] | None = None
        if digest := read_bearer(req):
            proof = {"token_digest": digest.hex()}
        elif scheme.lower() == "tma":
            proof = required(self.bot).read_init_data(init_data.strip())
        if proof is None:
            raise Problem("unauthorized_user")
        return msgspec.json.encode(proof).decode()

    def _read(self, operation: Operation, credential: object, req: falcon.Request, path: dict[str, str]) -> Call:
        key = read_idempotency_key(req, operation)
        arguments = read_arguments(operation, path, req.query_string, read_body(req))
        if operation.takes_bot and "bot_id" not in arguments:
            arguments["bot_id"] = required(self.bot).id
        return Call(self.database, operation, credential, arguments, key, self.replica)
