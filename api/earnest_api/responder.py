"""Answers a request: find who is calling, read the arguments, run one statement."""

import hashlib
import hmac
import logging
from dataclasses import dataclass
from typing import Any

import falcon
import msgspec
import psycopg

from earnest import destinations
from earnest.bot import Bot, required
from earnest.csv_export import as_csv
from earnest.errors import EarnestError, NotConfigured, read_refusal
from earnest.keyring import KeyRing
from earnest.pool import Database
from earnest_api.arguments import read_arguments, read_body, read_idempotency_key
from earnest_api.operation import Operation
from earnest_api.problems import Problem

_log = logging.getLogger("earnest.api")


@dataclass(frozen=True)
class Responder:
    database: Database
    bot: Bot | None

    def respond(self, operation: Operation, req: falcon.Request, resp: falcon.Response, **path: str) -> None:
        scheme, _, secret = req.env.get("HTTP_AUTHORIZATION", "").partition(" ")
        if operation.takes_secret:
            answer = self._serve_network(operation, req, path)
        else:
            serve = self._serve_end_user if operation.caller else self._serve_back_end
            answer = serve(operation, scheme.lower(), secret.strip(), req, path)
        # A refusal that had to be committed comes as a row.
        if operation.names_refusals and (error := msgspec.json.decode(answer)["error"]):
            raise Problem(error)
        resp.text = _unseal(answer, operation.sealed) if operation.sealed else answer
        resp.cache_control = ["no-store"]
        if operation.route.is_csv:
            _turn_into_csv(resp, operation, "-".join([operation.entry.name, *filter(str.isdecimal, path.values())]))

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
        return self.database.answer(
            operation.statement(tuple(arguments), remembered=False), [digest, *arguments.values()]
        )

    def _serve_back_end(
        self, operation: Operation, scheme: str, key: str, req: falcon.Request, path: dict[str, str]
    ) -> str:
        if scheme != "bearer":
            raise Problem("unauthorized")
        digest = _digest(key)
        try:
            return self.database.answer(*self._prepare(operation, digest, req, path))
        except (Problem, EarnestError, psycopg.DataError):
            # Whoever may not make the request hears that first, and not what else was wrong with it.
            self.database.answer(b"select earnest.authorize($1, $2)", [digest, operation.route.scope])
            raise

    def _serve_end_user(
        self, operation: Operation, scheme: str, secret: str, req: falcon.Request, path: dict[str, str]
    ) -> str:
        proof = self._proof(scheme, secret)
        admission = b"select earnest.admit_user($1::jsonb, $2)", [proof, operation.entry.writes]
        if operation.entry.writes:
            self.database.answer(*admission)
        try:
            call = self._prepare(operation, proof, req, path)
        except (Problem, EarnestError):
            if not operation.entry.writes:
                self.database.answer(*admission)
            raise
        try:
            return self.database.answer(*call)
        except psycopg.Error as error:
            if not (refusal := read_refusal(error)) or refusal.name != "unknown_user":
                raise
        # A Mini App's first request. A read cannot see a user that its own statement creates.
        self.database.answer(*admission)
        return self.database.answer(*call)

    def _proof(self, scheme: str, secret: str) -> str:
        proof: dict[str, Any] | None = None
        if scheme == "bearer":
            proof = {"token_digest": _digest(secret).hex()}
        elif scheme == "tma":
            proof = required(self.bot).read_init_data(secret)
        if proof is None:
            raise Problem("unauthorized_user")
        return msgspec.json.encode(proof).decode()

    def _prepare(
        self, operation: Operation, credential: object, req: falcon.Request, path: dict[str, str]
    ) -> tuple[bytes, list[object]]:
        key = read_idempotency_key(req, operation)
        arguments = read_arguments(operation, path, req.query_string, read_body(req))
        record = []
        if operation.takes_key:
            arguments["idempotency_key"] = key
        elif operation.remembers and key is not None:
            record = [key, hashlib.sha256(msgspec.json.encode(arguments)).hexdigest()]

        if operation.makes_secret:
            _, arguments["secret_encrypted"] = KeyRing.configured().new_webhook_secret(arguments["webhook"])
        if operation.seals_destination:
            sealed = destinations.seal(arguments.pop("destination"))
            arguments["sealed_destination"] = msgspec.json.encode(sealed).decode()
        if operation.takes_bot:
            arguments["update"] = destinations.seal_update(arguments["update"].encode()).decode()
            if "bot_id" not in arguments:
                arguments["bot_id"] = required(self.bot).id
        return operation.statement(tuple(arguments), bool(record)), [credential, *arguments.values(), *record]


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode("latin-1")).digest()


def _turn_into_csv(resp: falcon.Response, operation: Operation, name: str) -> None:
    columns = [column.name.removeprefix("sealed_") for column in operation.columns]
    numbers = {column.name for column in operation.columns if column.type == "numeric"}
    resp.text = as_csv(columns, msgspec.json.decode(resp.text or "")["items"], numbers)
    resp.content_type = "text/csv; charset=utf-8"
    resp.downloadable_as = f"{name}.csv"


def _unseal(answer: str, columns: list[str]) -> str:
    """Puts what each column sealed_x holds in its place, as x. Without its key it is null, and the rest still reads."""
    document = msgspec.json.decode(answer)
    for row in document.get("items", [document]):
        for column in columns:
            sealed, row[column.removeprefix("sealed_")] = row.pop(column), None
            try:
                row[column.removeprefix("sealed_")] = sealed and KeyRing.configured().open(sealed)
            except NotConfigured as error:
                # A payout with its destination left out would look like one that needs none.
                if column == "sealed_destination":
                    raise
                _log.error("%s", error)
    return msgspec.json.encode(document).decode()
