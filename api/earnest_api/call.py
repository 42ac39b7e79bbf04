"""One call of a route's function, with its arguments read. The HTTP routes and the console both end here."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import falcon
import msgspec

from earnest import destinations
from earnest.csv_export import as_csv
from earnest.keyring import KeyRing
from earnest.pool import Database
from earnest.sealed import unseal
from earnest_api.operation import Operation
from earnest_api.problems import Problem
from earnest_api.replica import Replica


@dataclass
class Call:
    database: Database
    operation: Operation
    credential: object
    arguments: dict[str, Any]
    key: str | None = None
    replica: Replica | None = None

    def answer(self) -> str:
        """As JSON."""
        answer = None
        if self.replica and self.operation.route.replica:
            answer = self.replica.answer(self.operation, self.credential, self.arguments)
        answer = answer or self.database.answer(*self._statement())
        # A refusal that had to be committed comes as a row.
        if self.operation.names_refusals and (error := msgspec.json.decode(answer)["error"]):
            raise Problem(error)
        return _unseal(answer) if self.operation.unseals else answer

    def export(self, resp: falcon.Response) -> None:
        """Every page, as one CSV. The first is read here, so that a refusal is still answered as one."""
        operation, pages = self.operation, self._pages()
        columns = [column.name.removeprefix("sealed_") for column in operation.columns if column.name != "cursor"]
        numbers = {column.name for column in operation.columns if column.type == "numeric"}
        first = as_csv(columns, next(pages), numbers)
        rest = (as_csv(columns, page, numbers, header=False) for page in pages)
        resp.stream = map(str.encode, chain([first], rest))
        resp.content_type = "text/csv; charset=utf-8"
        batch = f"-{self.arguments['batch']}" if "batch" in self.arguments else ""
        resp.downloadable_as = f"{operation.entry.name}{batch}.csv"

    def _pages(self) -> Iterator[list[dict[str, Any]]]:
        page = msgspec.json.decode(self.answer())
        yield page["items"]
        while cursor := page.get("next_cursor"):
            page = msgspec.json.decode(replace(self, arguments=self.arguments | {"cursor": cursor}).answer())
            yield page["items"]

    def _statement(self) -> tuple[bytes, list[object]]:
        operation, arguments, record = self.operation, dict(self.arguments), []
        if operation.takes_key:
            arguments["idempotency_key"] = self.key
        elif operation.remembers and self.key is not None:
            record = [self.key, hashlib.sha256(msgspec.json.encode(arguments)).hexdigest()]

        if operation.makes_secret:
            _, arguments["secret_encrypted"] = KeyRing.configured().new_webhook_secret(arguments["webhook"])
        if operation.seals_destination:
            sealed = destinations.seal(arguments.pop("destination"))
            arguments["sealed_destination"] = msgspec.json.encode(sealed).decode()
        if operation.takes_bot:
            arguments["update"] = destinations.seal_update(arguments["update"].encode()).decode()
        return operation.statement(tuple(arguments), bool(record)), [self.credential, *arguments.values(), *record]


def _unseal(answer: str) -> str:
    document = msgspec.json.decode(answer)
    opened = document | {"items": unseal(document["items"])} if "items" in document else unseal([document])[0]
    return msgspec.json.encode(opened).decode()
