"""A route joined to its function: where each argument comes from, and the one statement that answers a request."""

import re
from functools import cached_property
from typing import Any

import msgspec

from earnest.catalog import Entry, Field
from earnest_api.routes import END_USER, NETWORK, Route
from earnest_api.sql_types import SQL_TYPES


class Operation:
    def __init__(self, route: Route, entry: Entry) -> None:
        self.route = route
        self.entry = entry
        arguments = {argument.name: argument for argument in entry.arguments if argument.name not in route.hidden}
        first = next(iter(arguments), "")
        placeholders = re.findall(r"{(\w+)}", route.path)

        self.caller = arguments.pop(first) if route.scope == END_USER else None
        self.path = {name: arguments.pop(first if name == "user" else name) for name in placeholders}
        self.batch = arguments.pop(first) if route.batch or route.whole_body else None
        self.takes_key = arguments.pop("idempotency_key", None) is not None
        self.needs_key = self.takes_key or route.needs_key
        self.makes_secret = arguments.pop("secret_encrypted", None) is not None
        self.takes_secret = route.scope == NETWORK
        if self.takes_secret:
            del arguments["secret_digest"]
            arguments["secret"] = Field("secret", "text")
        self.seals_destination = arguments.pop("sealed_destination", None) is not None
        if self.seals_destination:
            arguments["destination"] = Field("destination", "text")
        self.takes_bot = "bot_id" in arguments
        if self.takes_bot:
            arguments["bot_id"] = msgspec.structs.replace(arguments["bot_id"], default="the configured bot's")
        # A batch of postings has a key on each item, and its answer names too many users to be erased with one.
        self.remembers = entry.writes and not (
            self.takes_key
            or self.takes_secret
            or route.forgets
            or self.caller
            or "idempotency_key" in (route.batch or {})
        )
        self.columns = [column for column in entry.columns if column.name in (route.columns or [column.name])]
        self.unseals = any(column.name.startswith("sealed_") for column in self.columns)
        self.names_refusals = any(column.name == "error" for column in self.columns)
        in_body = route.method in ("POST", "PUT") and not self.batch
        self.body = list(arguments.values()) if in_body else []
        self.query = [] if in_body else list(arguments.values())
        self.fields = [*self.path.values(), *([self.batch] if self.batch else []), *arguments.values()]
        self._statements: dict[tuple[tuple[str, ...], bool], bytes] = {}

    @cached_property
    def body_decoder(self) -> msgspec.json.Decoder[Any]:
        return msgspec.json.Decoder(_struct(self.body))

    def statement(self, names: tuple[str, ...], remembered: bool) -> bytes:
        """Takes the caller's credential, the named arguments and, if remembered, the key and the request."""
        if (names, remembered) not in self._statements:
            answer = f"({self._answer(names, '(select earnest.authorize_user($1::jsonb))')})"
            if remembered:
                record = f"'{self.entry.name}', ${len(names) + 2}::text"
                user = f"${names.index('user_ref') + 2}::text" if "user_ref" in names else "null"
                answer = (
                    f"coalesce(earnest.recall_answer({record}, ${len(names) + 3}::text),"
                    f" earnest.remember_answer({record}, {answer}, {user}))"
                )
            if not (self.caller or self.takes_secret):
                # The subquery is evaluated only once the CASE reaches it, so nothing runs for a key that is refused.
                answer = f"case when earnest.authorize($1, '{self.route.scope}') then {answer} end"
            self._statements[names, remembered] = f"select {answer}::text".encode()
        return self._statements[names, remembered]

    @cached_property
    def admission(self) -> str:
        """For the primary, before a read from a replica: checks the credential, and names the end user if it is one."""
        check = "authorize_user($1::jsonb)" if self.caller else f"authorize($1, '{self.route.scope}')"
        return f"earnest.{check}::text"

    def replica_statement(self, names: tuple[str, ...]) -> bytes:
        """Takes the admission's value, and the named arguments."""
        return f"select case when $1::text is not null then ({self._answer(names, '$1::text')}) end::text".encode()

    def _answer(self, names: tuple[str, ...], caller: str) -> str:
        entry = self.entry
        types = {argument.name: argument.type for argument in entry.arguments}
        values = {name: f"${place}::{types[name]}" for place, name in enumerate(names, 2)}
        if self.caller:
            values[self.caller.name] = caller
        elif self.takes_secret:
            values["secret_digest"] = "$1::bytea"
        arguments = ", ".join(f'"{name}" => {value}' for name, value in values.items())
        source = f"earnest.{entry.name}" if entry.kind == "view" else f"earnest.{entry.name}({arguments})"
        aliases = ", ".join(f'"{column.name}"' for column in entry.columns)
        columns = ", ".join(
            SQL_TYPES[column.type].to_json.format(f'r."{column.name}"') + f' as "{column.name}"'
            for column in self.columns
        )
        # No column's name starts with an underscore, so none can be taken for the row.
        rows = f"(select {columns} from {source} r ({aliases})) _row"
        if not entry.returns_rows:
            return f"select to_json(_row) from {rows}"

        page = "coalesce(array_agg(to_json(_row)), '{}') as items"
        if self.route.cursor:
            size = values.get("page_size") or next(a.default for a in entry.arguments if a.name == "page_size")
            last = f'(array_agg(_row."{self.route.cursor}"))[{size}]::text'
            page += f", {last} as next_cursor"
        return f"select to_json(page) from (select {page} from {rows}) page"


def _struct(fields: list[Field]) -> type[msgspec.Struct]:
    def declare(field: Field) -> Any:
        python = SQL_TYPES[field.type].python
        if field.default is None:
            return field.name, python
        # Raw takes a null as it does any other JSON.
        return field.name, python if python is msgspec.Raw else python | None, None

    return msgspec.defstruct("Arguments", map(declare, fields), kw_only=True, forbid_unknown_fields=True)
