"""Reads a request into the arguments of its function. Only their types are checked here; the function does the rest."""

from typing import Any
from urllib.parse import parse_qsl, unquote

import falcon
import msgspec

from earnest_api.operation import Operation
from earnest_api.problems import Problem
from earnest_api.sql_types import SQL_TYPES

BODY_LIMIT = 8 * 1024 * 1024


def read_body(req: falcon.Request) -> bytes:
    """Never more than the limit is read, whether the length is declared or the body is chunked."""
    if (req.content_length or 0) <= BODY_LIMIT:
        try:
            body = req.stream.read(BODY_LIMIT + 1)
        except OSError:
            raise Problem("malformed_request", "the body broke off, or its chunks are malformed") from None
        if len(body) <= BODY_LIMIT:
            return body
    raise Problem("body_too_large", "the body is over the limit of 8 MiB")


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
    try:
        arguments = {field.name: _from_path(name, path[name], field.type) for name, field in operation.path.items()}
        if query or operation.query:
            parameters = dict(parse_qsl(query, errors="strict"))
            arguments |= msgspec.structs.asdict(msgspec.convert(parameters, operation.query_type, strict=False))
        if operation.batch:
            arguments[operation.batch.name] = msgspec.json.decode(body, type=msgspec.Raw)
        elif body or operation.body:
            arguments |= msgspec.structs.asdict(operation.body_decoder.decode(body or b"{}"))
        return {name: _for_sql(value) for name, value in arguments.items() if value is not None and value != _NULL}
    except msgspec.ValidationError as error:
        raise _invalid(str(error)) from None
    except msgspec.DecodeError as error:
        raise Problem("malformed_request", str(error)) from None
    except UnicodeError:
        raise Problem("malformed_request", "the request holds text that is not UTF-8") from None
    except RecursionError:
        raise Problem("limit_exceeded", "the body is nested too deeply") from None


_NULL = msgspec.Raw(b"null")


def _for_sql(value: Any) -> Any:
    return str(value, "utf-8") if isinstance(value, msgspec.Raw) else value


def _from_path(name: str, segment: str, sql_type: str) -> Any:
    text = unquote(segment.encode("latin-1"), errors="strict")
    try:
        return text if sql_type == "text" else msgspec.convert(text, SQL_TYPES[sql_type].python, strict=False)
    except msgspec.ValidationError as error:
        raise Problem("invalid_argument", f"{name} in the path: {error}") from None


def _invalid(message: str) -> Problem:
    if message.startswith("Object missing required field"):
        return Problem("missing_argument", message)
    if message.startswith("Object contains unknown field"):
        return Problem("unknown_field", message[:300], "/openapi.json lists the fields of each route.")
    return Problem("invalid_argument", message)
