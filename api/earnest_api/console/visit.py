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

Row = Mapping[str, Any] | None


def link(page: str, /, **query: object) -> str:
    """Names go in the query, where no browser reads a ".." or a "/" in them."""
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return "/console" + (f"/{page}" if page != "overview" else "") + (f"?{given}" if given else "")


@dataclass
class Visit:
    database: Database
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

    def may(self, name: str) -> bool:
        """Only to leave out what would be refused. The database decides."""
        return self.operations[name].route.scope in self.me["scopes"]

    def call(self, name: str, fields: Mapping[str, str]) -> Call:
        if name not in self.operations:
            raise Problem("unknown_route")
        operation = self.operations[name]
        return Call(self.database, operation, digest(self.cookie), arguments_of(operation, fields), fields.get("_key"))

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
            if (problem := as_problem(error)).name in ("internal_error", "database_unavailable"):
                raise problem from None
            return {"refusal": problem.detail}

    def here(self, **changes: object) -> str:
        return link(self.page, **(self.query | {"done": None} | changes))

    def form(self, action: str, fixed: Mapping[str, object], editing: Row = None, copying: Row = None) -> Form:
        hidden = {name: str(value) for name, value in fixed.items()}
        name = "f" + hashlib.sha256(msgspec.json.encode([action, hidden])).hexdigest()[:10]
        was_sent = self.sent.get("_form") == name
        values = fields_of(self.operations[action], editing or copying or {})
        if editing:
            hidden["_was"] = (was_sent and self.sent.get("_was")) or msgspec.json.encode(values).decode()
        # The key makes a form that is sent twice count once.
        hidden |= {"_action": action, "_form": name, "_csrf": self.csrf, "_key": secrets.token_hex(16)}
        return Form(name, hidden, self.sent if was_sent else values, was_sent)
