"""Every route, as every kind of caller, and every function and view beside a caller's own look-alikes."""

import hmac
import random

import psycopg
import pytest
from furnished import as_form, furnished, init_data, request_for
from psycopg import sql

from api import member_url, serving, value
from console import COOKIE, DOORS, PAGES
from earnest.bot import Bot
from earnest.keyring import KeyRing
from earnest_api.entrances import ENTRANCES
from earnest_api.routes import END_USER, NETWORK, ROUTES, TELEGRAM_WEBHOOK
from races import attempt
from staff import enrolled

pytestmark = pytest.mark.once

BOT = Bot("42:TEST")
SCOPES = {route.scope for route in ROUTES} - {END_USER, NETWORK} | {"metrics"}
ROLES = {
    "viewer": {"read"},
    "reviewer": {"read", "reviews"},
    "admin": {"read", "reviews", "users", "messages", "payouts", "admin"},
}
PAGE_SCOPES = dict.fromkeys(("referrals", "proofs"), "reviews") | dict.fromkeys(
    "operators keys webhooks settings audit messages templates template broadcasts broadcast".split(),  # noqa: SIM905
    "admin",
)
"""Any other page is for every operator."""
SHUT_OUT = {"unauthorized", "unauthorized_user", "forbidden", "role_too_low"}


class Caller:
    """`lacking` is the refusal that it gets for a scope that it has not."""

    def __init__(self, secret, scopes=(), lacking="unauthorized", scheme="Bearer"):
        self.secret, self.scopes, self.lacking = secret, set(scopes), lacking
        self.headers = {"Authorization": f"{scheme} {secret}"} if secret else {}

    def refusal_for(self, scope):
        return None if scope in self.scopes else "unauthorized_user" if scope == END_USER else self.lacking


@pytest.fixture(scope="module")
def programme(server, template):
    with furnished(server, template) as programme:
        _, secret = KeyRing.configured().new_webhook_secret("payer")
        programme.db.execute("select earnest.rotate_webhook_secret('payer', %s, 0)", [secret])
        yield programme


@pytest.fixture(scope="module")
def api(programme):
    with serving(programme.url, EARNEST_TELEGRAM_TOKEN=BOT.token) as api:
        del api.headers["Authorization"]
        yield api


@pytest.fixture(scope="module")
def callers(programme):
    db = programme.db

    def key(name, scope):
        return value(db, "select earnest.create_api_key(%s, array[%s])", name, scope)

    assert {role for (role,) in db.execute("select role from earnest.operator_roles")} == ROLES.keys()
    callers = {
        "nobody": Caller(None),
        "a revoked key": Caller(key("revoked", "admin")),
        "a user's token": Caller(value(db, "select token from earnest.create_user_token('ann')"), [END_USER]),
        "initData": Caller(init_data(BOT.token), [END_USER], scheme="tma"),
        "another bot's initData": Caller(init_data("43:TEST"), scheme="tma"),
        "a disabled operator": Caller(enrolled(db, "disabled").token),
        **{f"a key for {s}": Caller(key(s, s), SCOPES if s == "admin" else [s], "forbidden") for s in sorted(SCOPES)},
        **{role: Caller(enrolled(db, f"the {role}", role).token, ROLES[role], "role_too_low") for role in ROLES},
    }
    db.execute("select earnest.revoke_api_key('revoked'), earnest.disable_operator('disabled')")
    return callers


@pytest.fixture
def some(callers, seed, scale):
    """`some(3)` is so many of the callers, with their names, and at full length all of them."""
    chance = random.Random(seed)
    return lambda count: chance.sample(list(callers.items()), scale(count, len(callers)))


def code_of(response):
    assert response.status_code < 500, response.text
    return response.json()["code"] if response.is_error else None


def test_each_route_lets_in_those_with_its_scope_and_nobody_else(api, callers, some, programme, report):
    calls, wrong = {call.entry.name: call for call in programme.calls}, []
    for route in ROUTES:
        url, options = request_for(route, calls[route.target])
        for name, caller in some(3):
            expected = caller.refusal_for(route.scope)
            if route.scope == NETWORK:
                expected, options["params"]["secret"] = "wrong_postback_secret", caller.secret
            # Whoever is let in is then refused for a parameter, or the next caller would find another programme.
            spoil = {"params": {"no such": "parameter"}} if route.method != "GET" and not expected else {}
            headers = caller.headers | {"Idempotency-Key": "k"}
            got = code_of(api.request(route.method, url, headers=headers, **options | spoil))
            if got != expected if expected else got in SHUT_OUT:
                wrong.append(f"{route.method} {url} as {name}: {got}, not {expected}")
    assert wrong == []
    report(f"Access: {len(ROUTES)} routes, each as {len(callers)} kinds of caller")


def test_no_callers_proof_opens_a_route_that_has_one_of_its_own(api, some):
    refusals = {
        TELEGRAM_WEBHOOK: "unauthorized",
        "/v1/invitations/accept": "invalid_invitation",
        "/v1/enrollments": "invalid_invitation",
        "/v1/sign-in": "sign_in_refused",
        "/v1/payouts/callback": "wrong_signature",
    }
    served = {(m.upper(), path) for path, methods in api.get("/openapi.json").json()["paths"].items() for m in methods}
    others = {("GET", "/healthz"), ("GET", "/metrics"), *(("POST", path) for path in refusals)}
    assert served - {(route.method, route.path) for route in ROUTES} == others

    fields = {entrance.path: entrance.takes.__struct_fields__ for entrance in ENTRANCES}
    for name, caller in some(3):
        secret = caller.secret or "none"
        headers = caller.headers | {"X-Telegram-Bot-Api-Secret-Token": secret, "webhook-signature": secret}
        for path, expected in refusals.items():
            body = dict.fromkeys(fields.get(path, ()), secret) | ({"operator": name} if "sign-in" in path else {})
            assert code_of(api.post(path, json=body, headers=headers)) == expected, (name, path)
        assert code_of(api.get("/metrics", headers=caller.headers)) == caller.refusal_for("metrics"), name
        assert api.get("/healthz", headers=caller.headers).is_success


def test_the_console_shows_and_does_only_what_an_operators_role_allows(api, callers, some, programme):
    calls = {call.entry.name: call for call in programme.calls}
    subjects = {"user": "ann", "board": "top", "broadcast": "news", "template": "start"}
    ids = {page: calls[f"get_{page}"].arguments["id"] for page in ("transaction", "withdrawal")}
    for name, caller in dict(some(1), viewer=callers["viewer"]).items():
        headers = caller.headers | {"Cookie": f"{COOKIE}={caller.secret or 'none'}"}
        for page in PAGES - DOORS:
            response = api.get(f"/console/{page}", params=subjects | {"id": ids.get(page)}, headers=headers)
            expected = 303 if name not in ROLES else 200 if PAGE_SCOPES.get(page, "read") in caller.scopes else 403
            assert response.status_code == expected, (name, page)

        csrf = hmac.digest((caller.secret or "none").encode(), b"earnest form", "sha256").hex()
        for route in ROUTES:
            if name in ROLES and route.scope in caller.scopes:
                continue
            form = as_form(calls[route.target]) | {"_action": route.name, "_csrf": csrf, "_key": "k"}
            if route.is_csv:
                response = api.get("/console/download", params=form | {"of": route.target}, headers=headers)
            elif name in ROLES or route.target == "suspend_user":
                response = api.post("/console/corrections", data=form, headers=headers)
            else:
                continue
            if name in ROLES:
                assert response.status_code == (404 if route.scope in (END_USER, NETWORK) else 403), (name, route)
            else:
                assert response.headers["Location"] == "/console/sign-in", (name, route)


# Each has the name and the arguments of one that PostgreSQL or Earnest has, and fails if it is ever used.
LOOK_ALIKES = """
    set check_function_bodies = off;
    do $$
    declare
        v record;
    begin
        for v in
            select distinct on (proname, proargtypes) proname, oidvectortypes(proargtypes) takes, prorettype::regtype
            from pg_proc p
            where prokind = 'f' and pronamespace::regnamespace::text in ('pg_catalog', 'earnest', 'earnest_private')
                and (proname = any (string_to_array({words}, ' ')) or oid in (select oprcode from pg_operator))
        loop
            begin
                execute format('create function {schema}.%I(%s) returns %s language plpgsql as %L',
                    v.proname, v.takes, v.prorettype, 'begin raise ''a look-alike was used''; end');
            exception when feature_not_supported or invalid_function_definition or insufficient_privilege then
                null;
            end;
        end loop;
        for v in
            select oprname, nullif(oprleft, 0)::regtype l, oprright::regtype r, p.proname
            from pg_operator o join pg_proc p on p.oid = o.oprcode where oprnamespace = 'pg_catalog'::regnamespace
        loop
            begin
                execute format('create operator {schema}.%s (%s rightarg = %s, function = {schema}.%I)',
                    v.oprname, 'leftarg = ' || v.l || ',', v.r, v.proname);
            exception when undefined_function then
                null;
            end;
        end loop;
        for v in
            select array_agg(distinct typname) names from pg_type
            where typnamespace::regnamespace::text in ('pg_catalog', 'earnest', 'earnest_private')
                and typname = any (string_to_array({words}, ' ') || '{{int4, int8, bool, float8}}')
        loop
            execute (select string_agg(format('create table {schema}.%I ()', n), ';') from unnest(v.names) n);
        end loop;
    end;
    $$;
"""
WORDS = """
    select string_agg(distinct word[1], ' ') from (
        select proname || ' ' || prosrc from pg_proc where pronamespace::regnamespace::text like 'earnest%'
        union all select viewname || ' ' || definition from pg_views where schemaname like 'earnest%'
    ) s (source), regexp_matches(source, '[a-z_][a-z_0-9]*', 'g') word
"""


@pytest.mark.parametrize("schema", ["own", "pg_temp"])
def test_nothing_that_a_caller_creates_stands_in_for_what_earnest_uses(server, template, schema):
    with furnished(server, template) as programme:
        db = programme.db
        url = member_url(programme.url, "earnest_admin")
        db.execute("create schema own authorization earnest_admin_login; grant usage on schema own to public")
        with psycopg.connect(url, autocommit=True, prepare_threshold=None) as caller:
            caller.execute(LOOK_ALIKES.format(schema=schema, words=sql.quote(value(db, WORDS))))
            signed_in = value(db, "select current_setting('earnest.sign_in')")
            caller.execute(f"set earnest.sign_in = '{signed_in}'; set search_path = {schema}, pg_catalog")
            for stand_in in ("1 = 1", "clock()", "length('')") if schema == "own" else ():
                assert attempt(caller, f"select {stand_in}").error == "RaiseException"
            assert caller.execute("select * from users").description == []
            assert attempt(caller, "select 'a'::text").error

            failures = []
            for call in programme.calls:
                caller.execute("begin")
                # Deferred triggers run at the commit, when the caller's search_path is back.
                outcome = attempt(caller, f"{call.statement()}; set constraints all immediate")
                caller.execute("rollback")
                failures += [f"{call.entry.name}: {outcome.message}"] * bool(outcome.error)
            assert not failures, "\n".join(failures)

            rewards = value(db, "select count(*) from earnest.transactions where kind = 'task_reward'")
            # Every job is due again, and a sample waits to be paid.
            db.execute("select tests.set_clock('2026-03-06Z')")
            db.execute("select tests.report(tests.sample('bob', '2026-03-06', 20))")
            caller.execute("call earnest.work()")
        assert value(db, "select count(*) from earnest.transactions where kind = 'task_reward'") == rewards + 1
