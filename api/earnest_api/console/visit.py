"""One request to the console, as its templates see it."""

import hashlib
import hmac
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

import msgspec
import psycopg

from earnest.operators import digest
from earnest.pool import Database
from earnest_api.call import Call
from earnest_api.console.forms import Form, arguments_of, fields_of
from earnest_api.operation import Operation
from earnest_api.problems import Problem, as_problem
from earnest_api.replica import Replica

Row = Mapping[str, Any] | None
UNDECIDED = ("internal_error", "database_unavailable")
"""Failures that are no refusal: the call may have been made."""


def link(page: str, /, **query: object) -> str:
    """Names go in the query, where no browser reads a ".." or a "/" in them."""
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return "/console" + (f"/{page}" if page != "overview" else "") + (f"?{given}" if given else "")


@dataclass
class Visit:
    database: Database
    replica: Replica | None
    operations: Mapping[str, Operation]
    page: str
    query: dict[str, str]
    cookie: str
    """The sign-in's token or, before there is one, a random one that the forms are bound to."""
    sent: dict[str, str] = field(default_factory=dict)

    @cached_property
    def csrf(self) -> str:
        return hmac.new(self.cookie.encode(), b"earnest form", hashlib.sha256).hexdigest()

    @cached_property
    def me(self) -> dict[str, Any]:
        return dict(self.read("get_sign_in"))

    @cached_property
    def currencies(self) -> list[str]:
        """The oldest first, since that is the likeliest to be meant."""
        return [row["code"] for row in sorted(self.rows("currencies"), key=lambda row: row["created_at"])]

    def require_operator(self) -> None:
        """The cookie must be an operator's, and not an API key, of whatever scope, that somebody has put there."""
        try:
            _ = self.me
        except psycopg.Error as error:
            problem = as_problem(error)
            raise Problem("operator_required") if problem.name == "forbidden" else problem from None

    def may(self, name: str) -> bool:
        """Only to leave out what would be refused. The database decides."""
        return self.operations[name].route.scope in self.me["scopes"]

    def call(self, name: str, fields: Mapping[str, str]) -> Call:
        if name not in self.operations:
            raise Problem("unknown_route")
        operation = self.operations[name]
        return Call(
            self.database,
            operation,
            digest(self.cookie),
            arguments_of(operation, fields),
            fields.get("_key"),
            self.replica,
        )

    def read(self, name: str, /, **arguments: object) -> Any:
        fields = {argument: str(value) for argument, value in arguments.items() if value is not None}
        return msgspec.json.decode(self.call(name, fields).answer())

    def rows(self, name: str, /, **arguments: object) -> Any:
        return self.read(name, **arguments)["items"]

    def attempt(self, name: str, /, **arguments: object) -> Any:
        """A read whose refusal is part of the page."""
        try:
            return self.read(name, **arguments)
        except (Problem, psycopg.Error) as error:
            if (problem := as_problem(error)).name in (*UNDECIDED, "unauthorized", "role_too_low"):
                raise problem from None
            return {"refusal": problem.detail}

    def here(self, **changes: object) -> str:
        return link(self.page, **(self.query | {"done": None} | changes))

    def form(self, action: str, fixed: Mapping[str, object], editing: Row = None, copying: Row = None) -> Form:
        hidden = {name: str(value) for name, value in fixed.items()}
        # Without the version, so that a form refused as stale is still the same form, and keeps what was typed.
        name = "f" + hashlib.sha256(msgspec.json.encode([action, hidden | {"version": ""}])).hexdigest()[:10]
        was_sent = self.sent.get("_form") == name
        values = fields_of(self.operations[action], editing or copying or {})
        if editing:
            hidden["_was"] = (was_sent and self.sent.get("_was")) or msgspec.json.encode(values).decode()
        # The key makes a form that is sent twice count once.
        key = (was_sent and self.sent.get("_key")) or secrets.token_hex(16)
        hidden |= {"_action": action, "_form": name, "_csrf": self.csrf, "_key": key}
        return Form(name, self.sent if was_sent else values, hidden, was_sent)
