"""/openapi.json, from the route table and the catalog."""

from importlib.metadata import version
from typing import Any

import msgspec

from earnest.catalog import Error, Field
from earnest_api import client_names
from earnest_api.entrances import ENTRANCES, Entrance
from earnest_api.operation import Operation
from earnest_api.routes import TELEGRAM_WEBHOOK, TOPICS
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
    models = {"Problem": _problem(errors)}
    paths = _with_references(paths, models)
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
            "schemas": dict(sorted(models.items())),
        },
    }


def _with_references(node: Any, models: Json) -> Any:
    """Moves each schema that has a title into models, so that a generated client has one class for it."""
    if not isinstance(node, dict):
        return node
    node = {key: _with_references(value, models) for key, value in node.items()}
    if not isinstance(name := node.get("title"), str):
        return node
    # Routes that share a model differ only in whether they add the optional "replayed".
    models.setdefault(name, node)
    model = models[name]
    if model.get("required") != node.get("required"):
        raise ValueError(f"Two models are named {name}.")
    model["properties"] |= node["properties"]
    return {"$ref": f"#/components/schemas/{name}"}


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


def _object(name: str, properties: Json) -> Json:
    return {"title": name, "type": "object", "properties": properties, "required": list(properties)}


_TOPIC_OF = {(route.method, route.path): topic for topic, routes in TOPICS.items() for route in routes}
_UPDATE = _object("TelegramUpdate", {})

_HEALTH = {
    "operationId": "health",
    "description": "Whether the API can reach its database.",
    "tags": ["running"],
    "security": [],
    "responses": _responses(_object("Health", {"status": {"const": "ok"}})),
}

_METRICS = {
    "operationId": "metrics",
    "description": "Requests, queues, payouts and jobs, in Prometheus's text format. Scope: metrics.",
    "tags": ["running"],
    "responses": _responses({"type": "string"}, "text/plain"),
}

_TELEGRAM = {
    "operationId": "telegram_webhook",
    "description": 'Where Telegram delivers updates after "earnest telegram set-webhook".',
    "tags": ["messages"],
    "security": [{"telegram": []}],
    "requestBody": {"required": True, "content": {"application/json": {"schema": _UPDATE}}},
    "responses": _responses(_object("TelegramWebhookResult", {"stored": {"type": "boolean"}})),
}


def _entrance(entrance: Entrance) -> Json:
    takes, gives = (msgspec.json.schema(shape)["$defs"][shape.__name__] for shape in (entrance.takes, entrance.gives))
    return {
        "operationId": entrance.act.__name__,
        "description": entrance.act.__doc__,
        "tags": ["payouts" if entrance.path.startswith("/v1/payouts/") else "operators"],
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
        "operationId": client_names.method(route),
        "description": f"{operation.entry.description} Scope: {route.scope}.",
        "tags": [_TOPIC_OF[route.method, route.path]],
        "parameters": parameters,
        "responses": _responses({"type": "string"}, "text/csv") if route.is_csv else _responses(_answer(operation)),
    }
    if operation.caller:
        described["security"] = [{"userToken": []}, {"initData": []}]
    elif operation.takes_secret:
        described["security"] = []
    if route.whole_body:
        described["requestBody"] = _body(_UPDATE, True)
    elif route.batch:
        fields = [Field(name.rstrip("?"), type, "null" if "?" in name else None) for name, type in route.batch.items()]
        item = _arguments(client_names.request(route), fields)
        described["requestBody"] = _body({"type": "array", "maxItems": 10_000, "items": item}, True)
    elif operation.body:
        arguments = _arguments(client_names.request(route), operation.body)
        described["requestBody"] = _body(arguments, bool(arguments["required"]))
    return described


def _parameter(name: str, where: str, field: Field) -> Json:
    return {"name": name, "in": where, "required": field.default is None, "schema": SQL_TYPES[field.type].schema}


def _body(schema: Json, required: bool) -> Json:
    return {"required": required, "content": {"application/json": {"schema": schema}}}


def _arguments(name: str, fields: list[Field]) -> Json:
    def schema(field: Field) -> Json:
        schema = SQL_TYPES[field.type].argument_schema or SQL_TYPES[field.type].schema
        return schema if field.default is None else _or_null(schema)

    return {
        "title": name,
        "type": "object",
        "properties": {field.name: schema(field) for field in fields},
        "required": [field.name for field in fields if field.default is None],
        "additionalProperties": False,
    }


def _answer(operation: Operation) -> Json:
    properties = {
        column.name.removeprefix("sealed_"): _or_null(SQL_TYPES[column.type].schema) for column in operation.columns
    }
    name = client_names.row(operation)
    if operation.entry.returns_rows:
        properties = {"items": {"type": "array", "items": _object(name, properties)}}
        name += "Page" if operation.route.cursor else "List"
    if operation.route.cursor:
        properties["next_cursor"] = {"type": ["string", "null"]}
    answer = _object(name, properties)
    if operation.remembers:
        properties.setdefault("replayed", {"type": "boolean"})
    return answer


def _or_null(schema: Json) -> Json:
    if "type" not in schema:
        return schema
    types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    return schema | {"type": [*types, "null"]}


def _problem(errors: dict[str, Error]) -> Json:
    text = {"type": "string"}
    code = text | {"enum": list(errors)}
    problem = _object(
        "Problem",
        {"type": text, "title": text, "status": {"type": "integer"}, "code": code, "detail": text, "hint": text},
    )
    problem["properties"]["item"] = {"type": "integer", "description": "Which item of a batch, counted from 1."}
    return problem
