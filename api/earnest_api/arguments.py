"""Reads a request into the arguments of its function. Only their types are checked here; the function does the rest."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl, unquote

import falcon
import msgspec
from gunicorn.http.errors import ParseException

from earnest.catalog import Field
from earnest.operators import digest
from earnest_api.operation import Operation
from earnest_api.problems import Problem
from earnest_api.sql_types import SQL_TYPES

BODY_LIMIT = 8 * 1024 * 1024
_WHERE_FIELDS_ARE = "/openapi.json lists the fields of each route."
_EXPONENT = re.compile(r"[eE][-+]?([0-9]{2,}+)\s*+[,\]}]")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')


def read_body(req: falcon.Request) -> bytes:
    """Never more than the limit is read, whether the length is declared or the body is chunked."""
    if (req.content_length or 0) <= BODY_LIMIT:
        try:
            body = req.stream.read(BODY_LIMIT + 1)
        except (OSError, ParseException):
            raise Problem("malformed_request", "the body broke off, or its chunks are malformed") from None
        if len(body) <= BODY_LIMIT:
            return body
    raise Problem("body_too_large", "the body is over the limit of 8 MiB")


def read_bearer(req: falcon.Request) -> bytes | None:
    """The SHA-256 of the key or token."""
    scheme, _, secret = req.env.get("HTTP_AUTHORIZATION", "").partition(" ")
    return digest(secret) if scheme.lower() == "bearer" else None


def read_idempotency_key(req: falcon.Request, operation: Operation) -> str | None:
    header = req.env.get("HTTP_IDEMPOTENCY_KEY")
    if not header and operation.needs_key:
        raise Problem("idempotency_key_required")
    try:
        # WSGI hands over a header's bytes as Latin-1. The key must be the text that SQL callers would pass.
        return header.encode("latin-1").decode() if header else None
    except UnicodeError:
        raise Problem("malformed_request", "the Idempotency-Key header is not UTF-8") from None


def read_arguments(operation: Operation, path: dict[str, str], query: str, body: bytes) -> dict[str, Any]:
    """Leaves out what was absent or null, so that the function's defaults apply."""
    with refusing_bad_json():
        arguments = {
            field.name: from_text(field, unquote(path[name], errors="strict")) for name, field in operation.path.items()
        }
        if query or operation.query:
            arguments |= _read_query(operation.query, query)
        if operation.batch:
            arguments[operation.batch.name] = _for_sql(msgspec.json.decode(body, type=msgspec.Raw))
        elif body or operation.body:
            fields = msgspec.structs.asdict(operation.body_decoder.decode(body or b"{}"))
            arguments |= {name: _for_sql(value) for name, value in fields.items() if value not in _ABSENT}
            # The decoder takes a null for any JSON, required or not.
            _require(operation.body, arguments)
        return arguments


@contextmanager
def refusing_bad_json() -> Iterator[None]:
    try:
        yield
    except msgspec.ValidationError as error:
        raise _invalid(str(error)) from None
    except msgspec.DecodeError as error:
        raise Problem("malformed_request", str(error)) from None
    except UnicodeError:
        raise Problem("malformed_request", "the request holds text that is not UTF-8") from None
    except RecursionError:
        raise Problem("limit_exceeded", "the body is nested too deeply") from None


_ABSENT = (None, msgspec.Raw(b"null"))


def _for_sql(value: Any) -> Any:
    if not isinstance(value, msgspec.Raw):
        return value
    text = str(value, "utf-8")
    # PostgreSQL writes numbers out in full, so a few kilobytes of 1e100000 would cost it a gigabyte.
    if _EXPONENT.search(text) and sum(map(float, _EXPONENT.findall(_STRING.sub("", text)))) > BODY_LIMIT:
        raise Problem("limit_exceeded", "with its numbers written out in full, the body is over the limit of 8 MiB")
    return text


def _read_query(fields: list[Field], query: str) -> dict[str, Any]:
    pairs = parse_qsl(query, keep_blank_values=True, errors="strict")
    given = dict(pairs)
    if len(given) < len(pairs):
        raise Problem("invalid_argument", "a query parameter is given more than once")
    arguments = {field.name: from_text(field, given.pop(field.name)) for field in fields if field.name in given}
    if given:
        raise Problem("unknown_field", f"there is no query parameter {min(given)[:255]!r}", _WHERE_FIELDS_ARE)
    _require(fields, arguments)
    return arguments


def _require(fields: list[Field], arguments: dict[str, Any]) -> None:
    if missing := [field.name for field in fields if field.default is None and field.name not in arguments]:
        raise Problem("missing_argument", f"{missing[0]} is required")


def from_text(field: Field, text: str) -> Any:
    if field.type == "text":
        return text
    try:
        # Numbers and booleans are read from text only when not strict, but so would 20260329 be: as a time in 1970.
        return msgspec.convert(text, SQL_TYPES[field.type].python, strict=field.type.startswith("timestamp"))
    except msgspec.ValidationError as error:
        raise Problem("invalid_argument", f"{field.name}: {error}") from None


def _invalid(message: str) -> Problem:
    if message.startswith("Object missing required field"):
        return Problem("missing_argument", message)
    if message.startswith("Object contains unknown field"):
        return Problem("unknown_field", message[:300], _WHERE_FIELDS_ARE)
    if "duration" in message:
        return Problem("invalid_argument", message, "Write a duration like PT30S, PT12H or P7D.")
    return Problem("invalid_argument", message)
