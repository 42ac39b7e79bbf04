"""Operators over HTTP and at the command line. The tests share one process and one database, whose clock is set."""

import base64
import re
import subprocess
from contextlib import ExitStack, closing
from hashlib import sha256

import pyotp
import pytest

import staff
from api import refusal, serving, unique, value
from earnest import operators
from earnest.errors import Busy
from earnest.keyring import new_key
from earnest.pool import Database
from earnest.rotation import rotate
from earnest_api.routes import END_USER, NETWORK, ROUTES
from foreground import EARNEST

pytestmark = pytest.mark.once

KEYS = "EARNEST_ENCRYPTION_KEYS"
KEY = new_key()
REFUSED = (401, "sign_in_refused")


@pytest.fixture(scope="module")
def database_url(server, template):
    with server.temporary_database(template) as name:
        server.execute("select tests.set_clock('2026-06-10T12:00:10Z'), earnest.create_currency('PTS', 0)", name)
        yield server.url(name)


@pytest.fixture(scope="module")
def api(database_url):
    with serving(database_url, **{KEYS: KEY}) as api:
        yield api


@pytest.fixture(autouse=True)
def _the_apis_key(monkeypatch):
    monkeypatch.setenv(KEYS, KEY)


@pytest.fixture
def admin(db):
    return staff.enrolled(db, unique())


@pytest.fixture
def unstaffed_url(server, template):
    with server.temporary_database(template) as name:
        yield server.url(name)


def sign_in(api, credentials):
    return api.call("POST", "/v1/sign-in", credentials)


def test_an_invitation_leads_to_a_sign_in_and_no_secret_to_a_dump_or_a_log(api, db, database_url, admin):
    invited = api.ok("POST", "/v1/invitations", {"operator": "Zoë B", "role": "reviewer"}, key=admin.token, once="k")
    invitation = {"invitation": invited["invitation"]}
    accepted = api.ok("POST", "/v1/invitations/accept", invitation)
    assert refusal(api.call("POST", "/v1/invitations/accept", invitation)) == (403, "invalid_invitation")
    totp = pyotp.parse_uri(accepted["totp_uri"])
    assert (totp.secret, totp.name, totp.issuer) == (accepted["totp_secret"], "zoë b", "Earnest")

    enrolling = {"enrollment": accepted["enrollment"], "password": "caf\u00e9 au lait!", "code": staff.code(db, totp)}
    short = api.call("POST", "/v1/enrollments", enrolling | {"password": "eleven char"})
    assert (refusal(short), "eleven" in short.text) == ((422, "invalid_argument"), False)
    late = api.call("POST", "/v1/enrollments", enrolling | {"code": staff.code(db, totp, -2)})
    assert refusal(late) == (422, "wrong_totp_code")
    enrolled = api.ok("POST", "/v1/enrollments", enrolling)
    assert refusal(api.call("POST", "/v1/enrollments", enrolling)) == (403, "invalid_invitation")

    # Another keyboard composes the accent differently.
    credentials = {"operator": "zoë b", "password": "cafe\u0301 au lait!", "code": enrolling["code"]}
    assert refusal(sign_in(api, credentials)) == REFUSED
    signed_in = sign_in(api, credentials | {"code": staff.code(db, totp, 1)})
    assert signed_in.headers["Cache-Control"] == "no-store"
    token = signed_in.json()["token"]
    assert api.ok("GET", "/v1/sign-in", key=token)["scopes"] == ["read", "reviews"]
    api.ok("DELETE", "/v1/sign-in", key=token)
    assert refusal(api.call("GET", "/v1/sign-in", key=token)) == (401, "unauthorized")

    kept = subprocess.check_output(["pg_dump", "--data-only", database_url], text=True) + api.process.log
    assert sha256(enrolled["token"].encode()).hexdigest() in kept
    assert "$argon2id$v=19$m=65536,t=3" in kept
    tokens = [each[-64:] for each in (invited["invitation"], accepted["enrollment"], enrolled["token"], token)]
    for secret in (*tokens, "au lait", totp.secret):
        assert secret not in kept
        assert secret.encode().hex() not in kept
    assert base64.b32decode(totp.secret).hex() not in kept


def test_a_code_works_once_and_only_within_a_step_of_now(api, db, admin):
    statuses = [sign_in(api, admin.credentials(db, steps)).status_code for steps in (-2, 2, -1, -1, 1, 0)]
    assert statuses == [401, 401, 200, 401, 200, 401]


def test_every_wrong_sign_in_gets_one_answer_and_the_sixth_must_wait(api, db, admin):
    right = admin.credentials(db)
    wrong = [{"password": ""}, {"password": "x" * 100_000}, {"password": "\0"}, {"code": ""}, {"code": "\uff11" * 6}]
    answers = [sign_in(api, right | change) for change in [*wrong, {"operator": "nobody", "password": ""}]]
    assert (refusal(answers[0]), len({answer.text for answer in answers})) == (REFUSED, 1)
    throttled = sign_in(api, right)
    assert (refusal(throttled), "Retry-After" in throttled.headers) == ((429, "too_many_sign_ins"), True)


@pytest.mark.parametrize(
    ("body", "error"),
    [
        (b"", "malformed_request"),
        (b'{"operator": "a", "password": "hunter2"}', "missing_argument"),
        (b'{"operator": "a", "password": "hunter2", "code": 123456}', "invalid_argument"),
        (b'{"operator": "\\u0000", "password": "hunter2", "code": ""}', "invalid_argument"),
        (b'{"operator": "", "password": "hunter2", "code": ""}', "invalid_name"),
        (b'{"operator": "a", "password": "hunter2\xff", "code": ""}', "malformed_request"),
        (b'{"operator": "a", "password": "hunter2\\ud800", "code": ""}', "malformed_request"),
    ],
)
def test_a_malformed_sign_in_is_refused_without_showing_the_password(api, body, error):
    response = api.post("/v1/sign-in", content=body)
    assert (refusal(response)[1], "hunter2" in response.text + api.process.log) == (error, False)


def test_a_sign_in_does_not_wait_for_a_turn_at_hashing(db, database_url, admin):
    with closing(Database(database_url, "test", 2)) as database:
        with ExitStack() as others:
            for _ in range(3):
                others.enter_context(operators._turn_at_hashing())
            with pytest.raises(Busy):
                operators.sign_in(database, **admin.credentials(db))
        assert operators.sign_in(database, **admin.credentials(db)).operator == admin.name


@pytest.mark.parametrize("role", ["viewer", "reviewer", "admin"])
def test_a_role_is_refused_every_route_beyond_its_scopes(api, db, role):
    token = staff.enrolled(db, unique(), role).token
    scopes = [*api.ok("GET", "/v1/sign-in", key=token)["scopes"], END_USER, NETWORK]
    answers = {
        refusal(api.call(route.method, re.sub(r"{\w+}", "1", route.path), key=token))
        for route in ROUTES
        if route.scope not in scopes
    }
    assert answers == {(403, "role_too_low")}
    assert refusal(api.call("GET", "/v1/me", key=token)) == (401, "unauthorized_user")


def test_a_viewer_can_change_nothing_but_their_own_sign_in():
    assert [route.target for route in ROUTES if route.scope == "read" and route.method != "GET"] == ["sign_out"]


def test_disabling_ends_a_sign_in_and_the_log_says_who_did_it(api, db, admin):
    other = staff.enrolled(db, unique(), "viewer")
    api.ok("PUT", f"/v1/operators/{other.name}/role", {"role": "reviewer"})
    api.ok("GET", "/v1/proofs", key=other.token)
    api.ok("DELETE", f"/v1/operators/{other.name}", key=admin.token)
    assert refusal(api.call("GET", "/v1/proofs", key=other.token)) == (401, "unauthorized")
    assert refusal(sign_in(api, other.credentials(db))) == REFUSED

    disabled, promoted = api.ok("GET", "/v1/audit-log", params={"subject": other.name, "page_size": 2})["items"]
    assert disabled["actor"] == f"earnest_api_login:{admin.name}"
    assert (disabled["before"]["disabled_at"], disabled["after"]["disabled_at"]) == (None, "2026-06-10T12:00:10+00:00")
    assert promoted["actor"].startswith("earnest_api_login/")
    assert (promoted["before"], promoted["after"]) == ({"role": "viewer"}, {"role": "reviewer"})


def test_a_correction_takes_two_operators_and_no_api_key_is_one(api, db, admin):
    second, user = staff.enrolled(db, unique(), "reviewer"), unique()
    api.ok("PUT", f"/v1/users/{user}")
    asking = "POST", f"/v1/users/{user}/corrections", {"currency": "PTS", "amount": "7", "reason": "a lost order"}
    assert refusal(api.call(*asking, once=user)) == (403, "operator_required")
    assert refusal(api.call(*asking, key=admin.token)) == (400, "idempotency_key_required")
    asked = api.ok(*asking, once=user, key=admin.token)
    approving = "POST", f"/v1/corrections/{asked['id']}/approve", {"version": asked["version"]}

    again = api.ok("POST", "/v1/sign-in", admin.credentials(db))["token"]
    assert refusal(api.call(*approving, once="k", key=again)) == (403, "own_correction")
    assert refusal(api.call(*approving, once="k")) == (403, "operator_required")
    approved = api.ok(*approving, once="k", key=second.token)
    assert api.ok(*approving, once="k", key=second.token) == approved | {"replayed": True}
    assert refusal(api.call(*approving, once="other", key=second.token)) == (409, "stale_version")
    assert value(db, "select earnest.balance(%s, 'PTS')", user) == 7


def test_the_first_admin_is_made_at_the_command_line_and_signs_in_after_a_key_rotation(cli, unstaffed_url, monkeypatch):
    def run(*arguments, **options):
        return cli("operators", *arguments, url=unstaffed_url, **options)

    assert KEYS in run("create", "ann", env={KEYS: ""}, input="").stderr
    monkeypatch.setenv("EARNEST_DATABASE_URL", unstaffed_url)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    # With no terminal of its own, the password is read from standard input.
    with subprocess.Popen([*EARNEST, "operators", "create", "Ann"], text=True, start_new_session=True, **pipes) as made:
        print("tiny", staff.PASSWORD, staff.PASSWORD, sep="\n", file=made.stdin, flush=True)
        totp = pyotp.parse_uri(made.stdout.readline().strip())
        _, said = made.communicate(f"wrong\n{totp.now()}\n")
    assert made.returncode == 0, said
    assert [said.count(text) for text in ("12 to 1,000", "not the current code", "tiny", staff.PASSWORD)] == [
        1,
        1,
        0,
        0,
    ]

    assert "There is an admin already" in run("create", "bob", input="").stderr
    invitation = run("invite", "bob", "--role", "viewer").stdout
    newer = new_key()
    monkeypatch.setenv(KEYS, f"{newer},{KEY}")
    assert rotate(unstaffed_url) == 1
    monkeypatch.setenv(KEYS, newer)
    with closing(Database(unstaffed_url, "test", 2)) as database:
        assert operators.accept_invitation(database, invitation).operator == "bob"
        [(now,)] = database.rows(b"select extract(epoch from now())::integer")
        assert operators.sign_in(database, "ann", staff.PASSWORD, totp.at(now + 30)).role == "admin"

    assert run("disable", "ann").returncode == 0
    listed = [line.split() for line in run("list").stdout.splitlines()[2:]]
    assert listed == [["ann", "admin", "disabled"], ["bob", "viewer", "invited"]]
