"""/openapi.json, from the route table and the catalog."""

from importlib.metadata import version
from typing import Any

import msgspec

from earnest.catalog import Error, Field
from earnest_api.entrances import ENTRANCES, Entrance
from earnest_api.operation import Operation
from earnest_api.routes import TELEGRAM_WEBHOOK
from earnest_api.sql_types import SQL_TYPES

Json = dict[str, Any]


def describe(operations: list[Operation], errors: dict[str, Error]) -> Json:
    paths: dict[str, Json] = {
        "/healthz": {"get": _HEALTH},
        "/metrics": {"get": _METRICS},
        TELEGRAM_WEBHOOK: {"post": _TELEGRAM},
    }
    paths |= {entrance.path: {"post": _entrance(entrance)} for entrance in ENTRANCES}
    for operation in operations:
        paths.setdefault(operation.route.path, {})[operation.route.method.lower()] = _operation(operation)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Earnest", "version": version("earnest"), "summary": "A rewards ledger in PostgreSQL."},
        "security": [{"apiKey": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {
                "apiKey": {"type": "http", "scheme": "bearer"},
                "userToken": {"type": "http", "scheme": "bearer"},
                "initData": {"type": "http", "scheme": "tma"},
                "telegram": {"type": "apiKey", "in": "header", "name": "X-Telegram-Bot-Api-Secret-Token"},
            },
            "schemas": {"Problem": _problem(errors)},
        },
    }


def _responses(schema: Json, media_type: str = "application/json") -> Json:
    problem = {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {
        "200": {"description": "Done.", "content": {media_type: {"schema": schema}}},
        "4XX": {
            "description": "Refused. Nothing has changed, but for a count of writes or guesses.",
            "content": problem,
        },
        "5XX": {"description": "Failed. It is safe to repeat with the same Idempotency-Key.", "content": problem},
    }


_HEALTH = {
    "operationId": "health",
    "description": "Whether the API can reach its database.",
    "security": [],
    "responses": _responses({"type": "object", "properties": {"status": {"const": "ok"}}}),
}

_METRICS = {
    "operationId": "metrics",
    "description": "Requests, queues, payouts and jobs, in Prometheus's text format. Scope: metrics.",
    "tags": ["metrics"],
    "responses": _responses({"type": "string"}, "text/plain"),
}

_TELEGRAM = {
    "operationId": "telegram_webhook",
    "description": 'Where Telegram delivers updates after "earnest telegram set-webhook".',
    "security": [{"telegram": []}],
    "requestBody": {"required": True, "content": {"application/json": {"schema": {"type": "object"}}}},
    "responses": _responses({"type": "object", "properties": {"stored": {"type": "boolean"}}}),
}


def _entrance(entrance: Entrance) -> Json:
    takes, gives = (msgspec.json.schema(shape)["$defs"][shape.__name__] for shape in (entrance.takes, entrance.gives))
    return {
        "operationId": entrance.act.__name__,
        "description": entrance.act.__doc__,
        "security": [],
        "requestBody": _body(takes, True),
        "responses": _responses(gives),
    }


def _operation(operation: Operation) -> Json:
    route = operation.route
    parameters = [
        *(_parameter(name, "path", field) for name, field in operation.path.items()),
        *(_parameter(field.name, "query", field) for field in operation.query),
    ]
    if operation.needs_key or operation.remembers:
        key = Field("idempotency_key", "text", None if operation.needs_key else "null")
        parameters.append(_parameter("Idempotency-Key", "header", key))

    described: Json = {
        "operationId": route.name,
        "description": f"{operation.entry.description} Scope: {route.scope}.",
        "tags": [route.scope],
        "parameters": parameters,
        "responses": _responses({"type": "string"}, "text/csv") if route.is_csv else _responses(_answer(operation)),
    }
    if operation.caller:
        described["security"] = [{"userToken": []}, {"initData": []}]
    elif operation.takes_secret:
        described["security"] = []
    if route.whole_body:
        described["requestBody"] = _body({"type": "object"}, True)
    elif route.batch:
        fields = [Field(name.rstrip("?"), type, "null" if "?" in name else None) for name, type in route.batch.items()]
        described["requestBody"] = _body({"type": "array", "maxItems": 10_000, "items": _arguments(fields)}, True)
    elif operation.body:
        arguments = _arguments(operation.body)
        described["requestBody"] = _body(arguments, bool(arguments["required"]))
    return described


def _parameter(name: str, where: str, field: Field) -> Json:
    return {"name": name, "in": where, "required": field.default is None, "schema": SQL_TYPES[field.type].schema}


def _body(schema: Json, required: bool) -> Json:
    return {"required": required, "content": {"application/json": {"schema": schema}}}


def _arguments(fields: list[Field]) -> Json:
    def schema(field: Field) -> Json:
        schema = SQL_TYPES[field.type].argument_schema or SQL_TYPES[field.type].schema
        return schema if field.default is None else _or_null(schema)

    return {
        "type": "object",
        "properties": {field.name: schema(field) for field in fields},
        "required": [field.name for field in fields if field.default is None],
        "additionalProperties": False,
    }


def _answer(operation: Operation) -> Json:
    properties = {
        column.name.removeprefix("sealed_"): _or_null(SQL_TYPES[column.type].schema) for column in operation.columns
    }
    if operation.entry.returns_rows:
        properties = {"items": {"type": "array", "items": _object(properties)}}
    if operation.route.cursor:
        properties["next_cursor"] = {"type": ["string", "null"]}
    answer = _object(properties)
    if operation.remembers:
        properties.setdefault("replayed", {"type": "boolean"})
    return answer


def _object(properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _or_null(schema: Json) -> Json:
    types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    return schema | {"type": [*types, "null"]}


def _problem(errors: dict[str, Error]) -> Json:
    text = {"type": "string"}
    code = text | {"enum": list(errors)}
    problem = _object(
        {"type": text, "title": text, "status": {"type": "integer"}, "code": code, "detail": text, "hint": text}
    )
    problem["properties"]["item"] = {"type": "integer", "description": "Which item of a batch, counted from 1."}
    return problem
