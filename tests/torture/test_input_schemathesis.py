"""schemathesis makes requests from /openapi.json. No worker runs, so no URL that it makes up is ever called."""

import random
from collections import Counter
from contextlib import suppress
from unittest import SkipTest

import hypothesis
import pytest
import requests
import schemathesis
from furnished import furnished, request_for
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from api import serving, unique, value
from earnest.bot import Bot
from earnest_api.routes import END_USER, ROUTES

pytestmark = pytest.mark.once

BOT = Bot("42:TEST")
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


def generated(operation, seed, count):
    """So many requests that fit the schema, and as many that do not."""
    cases = []
    for mode in schemathesis.GenerationMode:

        @hypothesis.seed(seed)
        @hypothesis.settings(
            max_examples=count,
            database=None,
            deadline=None,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(operation.as_strategy(generation_mode=mode))
        def keep(case):
            cases.append(case)

        # An operation that takes nothing cannot be asked wrongly.
        with suppress(SkipTest, hypothesis.errors.Unsatisfiable):
            keep()
    assert cases, operation.label
    return cases


def aim(case, route, call, chance):
    """A made-up name gets no further than its look-up, so most of the request becomes that of a call that succeeds."""
    url, valid = request_for(route, call)
    steps = zip(route.path.split("/"), url.split("/"), strict=True)
    case.path_parameters = {step[1:-1]: filled for step, filled in steps if step.startswith("{")}
    case.headers = {"Idempotency-Key": unique()}

    def mixed(made_up, valid):
        return valid | dict(chance.sample(list(made_up.items()), min(len(made_up), chance.randint(0, 1))))

    case.query = mixed(case.query or {}, valid["params"])
    if isinstance(case.body, dict):
        case.body = mixed(case.body, valid["json"] if isinstance(valid["json"], dict) else {})


def test_schemathesis_finds_no_500_and_no_answer_outside_the_schema(server, template, seed, scale, report):
    with (
        furnished(server, template) as programme,
        serving(programme.url, EARNEST_TELEGRAM_TOKEN=BOT.token) as api,
        requests.Session() as session,
    ):
        session.trust_env = False
        schema = schemathesis.openapi.from_dict(api.get("/openapi.json").json())
        operations = [result.ok() for result in schema.get_all_operations()]
        chance, statuses, failures = random.Random(seed), Counter(), {}
        calls = {call.entry.name: call for call in programme.calls}
        routes = {(route.method, route.path): route for route in ROUTES}
        user_token = value(programme.db, "select token from earnest.create_user_token('ann')")

        def send(case, route):
            is_operators = route and route.scope in ("admin", "reviews")
            secret = (
                user_token if route and route.scope == END_USER else programme.admin_token if is_operators else api.key
            )
            headers = {"Authorization": f"Bearer {secret}", "X-Telegram-Bot-Api-Secret-Token": BOT.webhook_secret}
            response = case.call(base_url=str(api.base_url), session=session, headers=headers)
            statuses[response.status_code] += 1
            try:
                case.validate_response(response, checks=CHECKS)
            except BaseExceptionGroup as found:
                request = case.path_parameters, case.query, case.body
                failures.setdefault(case.operation.label, f"{request!r:.300}: {found.exceptions[0]!s:.400}")

        chosen = chance.sample(operations, scale(5, len(operations)))
        # Those that take something away come last, and the erasure of the caller last of all.
        chosen.sort(key=lambda o: (o.method == "delete", o.label == "DELETE /v1/users/{user}"))
        for operation in chosen:
            route = routes.get((operation.method.upper(), operation.path))
            for case in generated(operation, seed, scale(4, 8)):
                send(case, route)
                if route:
                    aim(case, route, calls[route.target], chance)
                    send(case, route)
        assert not failures, "\n".join(f"{label}: {failure}" for label, failure in failures.items())
        assert statuses[200] > statuses.total() / 10, statuses
        assert "Traceback" not in api.process.log
    report(f"schemathesis: {statuses.total():,} requests to {len(chosen)} operations, {statuses[200]:,} answered 200")
