"""Postbacks over HTTP in the shapes that networks send, and races. Their rules are tested in tests/sql/verification."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock, patch
from urllib.parse import quote

import httpx
import pytest
from gunicorn.config import Config

from api import refusal, serving, unique, value
from earnest_api.server import _Worker
from installation import problems
from races import READ_COMMITTED, every_isolation, overlap, race, remove_guard, with_and_without_guard

pytestmark = pytest.mark.once

SECRET = "s3cret+/&=é and 16 more"
ADSGRAM = "telegram_id=[userId]"
MONETAG = "attempt={ymid}&status={reward_event_type}"
ADGATE = "user_ref={s1}&event_id={conversion_id}&amount={points}&status={state}"


@pytest.fixture(scope="module")
def shared_url(server, template):
    with server.temporary_database(template) as name:
        server.execute("select earnest.create_currency('PTS', 0), earnest.upsert_user('ann', telegram_id => 42)", name)
        yield server.url(name)


@pytest.fixture(scope="module")
def api(shared_url):
    with serving(shared_url) as api:
        yield api


class Network:
    """Has a task of its own, and sends nothing but a URL."""

    def __init__(self, api):
        self.api, self.task = api, unique()
        terms = {"currency": "PTS", "amount": 10, "repeats": "unlimited", "verified_by": "postback", "secret": SECRET}
        api.ok("POST", "/v1/tasks", terms | {"task": self.task}, once=self.task)
        self.token = api.ok("POST", "/v1/users/ann/tokens")["token"]
        self.before = 0
        self.before = self.paid

    def get(self, query, secret=SECRET):
        path = f"/v1/postbacks/{self.task}?secret={quote(secret, safe='')}&{query}"
        return self.api.send(httpx.Request("GET", self.api.base_url.join(path)))

    def send(self, query):
        response = self.get(query)
        assert (response.status_code, response.headers["Cache-Control"]) == (200, "no-store"), response.text
        return response.json()["outcome"] + " again" * response.json()["replayed"]

    def start(self):
        return self.api.ok("POST", f"/v1/me/tasks/{self.task}/attempts", key=self.token)["id"]

    @property
    def paid(self):
        return int(self.api.ok("GET", "/v1/users/ann/balances/PTS")["balance"]) - self.before


@pytest.fixture
def network(api):
    return Network(api)


def test_adsgram_completes_one_started_attempt_with_each_postback(network):
    view = ADSGRAM.replace("[userId]", "42")
    assert network.send(view) == "no_attempt"
    for views in (1, 2):
        network.start()
        with ThreadPoolExecutor(4) as threads:
            assert sorted(threads.map(network.send, [view] * 4)) == ["no_attempt"] * 3 + ["paid"]
        assert network.paid == 10 * views


def test_monetag_pays_an_attempt_once_and_only_when_it_is_valued(network):
    def event(kind, ymid):
        return MONETAG.format(ymid=ymid, reward_event_type=kind)

    first = network.start()
    assert {network.send(event(kind, first)) for kind in ("non_valued", "not_valued")} == {"ignored"}
    assert network.send(event("valued", first)) == "paid"
    assert network.start() != first
    assert network.send(event("valued", first)) == "paid again"
    assert refusal(network.get(event("valued", unique()))) == (404, "unknown_attempt")
    assert refusal(network.get(event("valued", "made-up"))) == (422, "invalid_argument")
    assert network.paid == 10


@pytest.mark.parametrize(
    ("states", "outcomes", "paid"),
    [
        ("pending approved approved", ["ignored", "paid", "paid again"], 7),
        ("approved rejected rejected approved", ["paid", "reversed", "reversed again", "paid again"], 0),
        ("rejected approved", ["reversed", "reversed again"], 0),
    ],
)
def test_adgate_pays_a_conversion_once_unless_it_is_reversed(network, states, outcomes, paid):
    def event(state):
        return ADGATE.format(s1="ann", conversion_id="c1", points=-7 if state == "rejected" else "7.00", state=state)

    assert ([network.send(event(state)) for state in states.split()], network.paid) == (outcomes, paid)


def test_a_reward_names_the_postback_as_its_actor(api, network):
    id = network.get("user_ref=ann&event_id=1").json()["id"]
    assert api.ok("GET", f"/v1/transactions/{id}")["actor"] == "earnest_api_login/postback"


def test_a_mistake_in_the_url_pays_nothing_and_no_answer_table_or_log_holds_a_secret(api, shared_url, network):
    code = {"task": unique(), "currency": "PTS", "amount": 1, "verified_by": "code", "secret": SECRET}
    event = "user_ref=ann&event_id=1"
    refused = [
        (network.get(event, SECRET + "x"), "wrong_postback_secret"),
        (network.get(event, ""), "wrong_postback_secret"),
        (api.get(f"/v1/postbacks/{network.task}?{event}"), "wrong_postback_secret"),
        (api.get(f"/v1/postbacks/{network.task}?{event}&secret%3D{quote(SECRET)}"), "wrong_postback_secret"),
        (network.get(f"{event}&state=rejected"), "unknown_field"),
        (network.get(f"{event}&status="), "invalid_argument"),
        (network.get(f"{event}&status={{state}}"), "invalid_argument"),
        (network.get(f"{event}&secret=x"), "invalid_argument"),
        (network.get(f"{event}%00"), "invalid_argument"),
        (network.get(f"{event}%FF"), "malformed_request"),
        (network.get(event + "1" * 9000), "limit_exceeded"),
        (network.get(f"{event}&amount=NaN"), "invalid_amount"),
        (network.get(f"{event}&amount=1e999999"), "invalid_argument"),
        (network.get(f"telegram_id={2**63}"), "invalid_argument"),
        (api.call("POST", "/v1/tasks", code | {"verified_by": "nothing"}), "conflicting_arguments"),
        (api.call("POST", "/v1/tasks", code | {"secret": SECRET * 20}), "invalid_argument"),
        (api.call("POST", "/v1/tasks", code | {"secret": SECRET + "\0"}), "invalid_argument"),
        (api.call("POST", "/v1/tasks", code | {"task": network.task}), "task_exists"),
    ]
    assert [refusal(response)[1] for response, _ in refused] == [name for _, name in refused]
    assert network.paid == 0

    answers = [
        api.ok("POST", "/v1/tasks", code, once=unique()),
        api.ok("PUT", f"/v1/tasks/{code['task']}", {"secret": SECRET}, once=unique()),
        api.ok("POST", f"/v1/me/tasks/{code['task']}/claims", {"proof": SECRET}, once="k", key=network.token),
        api.ok("GET", "/v1/tasks"),
        *(response.text for response, _ in refused),
    ]
    dump = subprocess.check_output(["pg_dump", "--data-only", shared_url], text=True)
    assert code["task"] in dump
    assert [text for text in (dump, api.process.log, *map(str, answers)) if "s3cret" in text] == []


def test_a_failure_outside_the_application_is_logged_without_the_query():
    worker = _Worker.__new__(_Worker)
    worker.log, worker.cfg = Mock(), Config()
    request = Mock(method="GET", path="/v1/postbacks/wall", uri="/v1/postbacks/wall?secret=s3cret")
    with patch("gunicorn.workers.base.default_environ", return_value={}):
        worker.handle_error(request, Mock(), ("127.0.0.1", 1), RuntimeError())
    logged = str(worker.log.exception.call_args)
    assert ("/v1/postbacks/wall" in logged, "s3cret" in logged) == (True, False)


def postback(arguments):
    return f"select * from earnest.record_postback('wall', sha256(convert_to('{SECRET}', 'UTF8')), {arguments})"


PAY, REVERSE = postback("'ann', event_id => 'e'"), postback("event_id => 'e', status => 'rejected'")


@pytest.fixture
def wall(db):
    db.execute(f"""
        select earnest.create_currency('PTS', 0), earnest.upsert_user('ann'), earnest.upsert_user('bob');
        select earnest.create_task('wall', 'PTS', 10, 'unlimited', verified_by => 'postback', secret => '{SECRET}');
    """)


def total(db):
    return value(db, "select earnest.balance('ann', 'PTS') + earnest.balance('bob', 'PTS')")


def overlap_and_retry(db, connect, first, second, isolation):
    _, rival = overlap(connect, first, second, isolation)
    if rival.error:
        assert (rival.error, isolation != READ_COMMITTED) == ("SerializationFailure", True)
        db.execute(second)


RACES = {
    "one event for two users": (PAY, postback("'bob', event_id => 'e'"), 10),
    "a reversal during its event": (PAY, REVERSE, 0),
    "an event during its reversal": (REVERSE, PAY, 0),
}


@every_isolation
def test_an_event_and_its_rivals_take_turns(db, connect, wall, isolation):
    for case, (first, second, paid) in RACES.items():
        before = total(db)
        overlap_and_retry(db, connect, *(call.replace("'e'", f"'{case}'") for call in (first, second)), isolation)
        assert total(db) - before == paid, case
    assert problems(db) == []


def test_without_the_unique_event_each_of_those_races_pays_too_much(db, connect, wall):
    db.execute("alter table earnest_private.task_postbacks drop constraint uq_task_postbacks_event")
    # Looking instead, which is right for calls that do not overlap.
    remove_guard(
        db,
        "earnest_private.pay_postback",
        "if not found then",
        """if exists (
        select from task_postbacks b where b.event_digest = v_event having count(*) > 1) then""",
    )
    for case, (first, second, paid) in RACES.items():
        before = total(db)
        overlap(connect, *(call.replace("'e'", f"'{case}'") for call in (first, second)))
        assert total(db) - before == paid + 10, case


@with_and_without_guard
def test_two_postbacks_that_name_one_attempt_in_two_ways_pay_it_once(db, connect, wall, guarded):
    db.execute("select earnest.start_task('ann', 'wall')")
    if not guarded:
        remove_guard(db, "earnest_private.lock_postback_user", "lock_user(", "find_user(")
    _, rival = overlap(connect, postback("'ann', event_id => 'e'"), postback("'ann'"))
    # Without the user's lock, only the ledger's own key stands in the way.
    assert total(db) == 10
    assert (rival.error or rival.rows[0].outcome) == ("no_attempt" if guarded else "UniqueViolation")


def test_a_storm_of_duplicates_and_reversals_leaves_nothing_paid_and_never_deadlocks(db, connect, wall):
    db.execute(PAY)
    calls = [call.replace("'e'", event) for event in ("'e'", "'f'") for call in (PAY, REVERSE)] * 4
    assert [outcome.error for outcome in race(connect, calls)] == [None] * 16
    assert (total(db), problems(db)) == (0, [])
