"""Deliveries to receivers on loopback. What is queued, and when it is due, is tested in SQL."""

import signal
import socket
import ssl
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from standardwebhooks import Webhook, WebhookVerificationError

from api import serving, value, worker
from carriers import carry, grant, outcomes, subscribe
from earnest.keyring import KeyRing, new_key
from earnest.signatures import signature
from earnest_worker.calls import is_public
from earnest_worker.webhooks import BATCH
from fake_receiver import Receiver
from foreground import eventually

pytestmark = pytest.mark.once

DELIVERED = ("delivered", None)


@pytest.fixture(autouse=True)
def _settings(monkeypatch):
    monkeypatch.setenv("EARNEST_ENCRYPTION_KEYS", new_key())
    monkeypatch.setenv("EARNEST_ALLOW_PRIVATE_WEBHOOKS", "true")


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


def verifies(secret, request):
    try:
        Webhook(secret).verify(request.body, dict(request.headers))
    except WebhookVerificationError:
        return False
    return True


def advance(conn, interval):
    conn.execute("select tests.set_clock(earnest_private.clock() + %s::interval)", [interval])


def test_the_signature_is_that_of_the_standards_example():
    assert (
        signature(
            ["whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"],
            "msg_p5jXN8AQM9LWM0D4loKWxJek",
            1614265330,
            b'{"test": 2432232314}',
        )
        == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
    )


def test_an_endpoint_made_on_the_command_line_gets_verifiable_deliveries_through_a_rotation(
    database_url, db, cli, receiver
):
    def delivery():
        receiver.requests.clear()
        grant(db)
        [request] = eventually(lambda: receiver.requests)
        return request

    url = f"{receiver.url}/hooks?token=in-the-url"
    with worker(database_url) as process:
        old = cli("webhooks", "create", "shop", url, "--event", "transaction.posted", check=True).stdout.strip()
        first = delivery()
        assert Webhook(old).verify(first.body, dict(first.headers))["data"]["memo"] == "Grüße 🎉"
        assert (first.path, first.headers["Content-Type"]) == ("/hooks?token=in-the-url", "application/json")
        assert first.headers["webhook-id"] == str(value(db, "select id from earnest.outbox"))

        new = cli("webhooks", "rotate", "shop", "--overlap-hours", 1, check=True).stdout.strip()
        during = delivery()
        eventually(lambda: outcomes(db) == [DELIVERED] * 2)
        advance(db, "1 hour")
        after = delivery()
        assert [(verifies(old, request), verifies(new, request)) for request in (first, during, after)] == [
            (True, False),
            (True, True),
            (False, True),
        ]

        receiver.status = None
        delivery()
        eventually(lambda: ("pending", "no answer: ServerDisconnectedError") in outcomes(db))
        assert process.log == ""

    assert cli("webhooks", "list").stdout.split()[-4:] == ["shop", url, "transaction.posted", "enabled"]
    assert "Deleted shop, and 1 undelivered" in cli("webhooks", "delete", "shop").stderr
    assert value(db, "select count(*) from earnest.webhooks") == 0


def test_the_api_shows_a_secret_only_when_it_makes_it(database_url, db, receiver):
    with serving(database_url) as api:
        old = api.ok("POST", "/v1/webhooks", {"webhook": "shop", "url": receiver.url})["secret"]
        new = api.ok("POST", "/v1/webhooks/shop/secrets", {})["secret"]
        listed = api.call("GET", "/v1/webhooks").text
        assert (receiver.url in listed, "secret" in listed, api.process.log.count("whsec_")) == (True, False, 0)
    grant(db)
    carry(database_url)
    [request] = receiver.requests
    assert (old != new, verifies(old, request), verifies(new, request)) == (True, True, True)


def test_nothing_is_sent_for_an_open_transaction_or_during_a_hold(database_url, db, connect, receiver):
    subscribe(db, "shop", receiver.url)
    with connect(autocommit=False) as app:
        grant(app)
        carry(database_url)
        app.rollback()
    db.execute("select earnest.configure(hold_effects => true)")
    grant(db)
    carry(database_url)
    assert receiver.requests == []

    db.execute("select earnest.configure(hold_effects => false)")
    carry(database_url)
    assert len(receiver.requests) == 1


def test_a_failure_is_retried_under_the_same_id_until_the_endpoint_is_gone(database_url, db, receiver):
    subscribe(db, "shop", receiver.url)
    grant(db)
    for receiver.status in (500, 410, 200):
        carry(database_url)
        advance(db, "1 day")
    assert receiver.ids == [receiver.ids[0]] * 2
    assert outcomes(db) == [("pending", "HTTP 410")]
    assert value(db, "select enabled from earnest.webhooks") is False


def test_a_redirect_is_a_failure_and_is_not_followed(database_url, db, receiver):
    with Receiver(302, {"Location": receiver.url}) as found, Receiver(307, {"Location": receiver.url}) as moved:
        subscribe(db, "found", found.url)
        subscribe(db, "moved", moved.url)
        grant(db)
        carry(database_url)
    assert outcomes(db) == [("pending", "HTTP 302"), ("pending", "HTTP 307")]
    assert receiver.requests == []


def test_a_url_that_cannot_be_called_fails_alone_and_stays_out_of_its_error(database_url, db, receiver):
    with socket.socket() as not_listening, Receiver(body=bytes(5_000_000)) as wordy:
        not_listening.bind(("127.0.0.1", 0))
        subscribe(db, "a", f"http://127.0.0.1:{not_listening.getsockname()[1]}/in-the-url")
        subscribe(db, "b", "http://127.0.0.1:99999/in-the-url")
        subscribe(db, "c", "http://[127.0.0.1/in-the-url")
        subscribe(db, "d", wordy.url)
        subscribe(db, "e", receiver.url)
        grant(db)
        assert carry(database_url) == {}
    [(_, refused), *others] = outcomes(db)
    assert refused.startswith("could not connect")
    assert "in-the-url" not in refused
    assert others == [("pending", "the URL is not valid")] * 2 + [DELIVERED] * 2


def test_a_certificate_that_nobody_vouches_for_gets_no_delivery(database_url, db, tmp_path):
    key, name, now = Ed25519PrivateKey.generate(), x509.Name.from_rfc4514_string("CN=127.0.0.1"), datetime.now(UTC)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(1)).sign(key, None)
    (tmp_path / "pem").write_bytes(
        key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()) + certificate.public_bytes(Encoding.PEM)
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "pem")
    receiver = Receiver()
    receiver.socket = context.wrap_socket(receiver.socket, server_side=True)
    with receiver:
        subscribe(db, "shop", receiver.url.replace("http", "https"))
        grant(db)
        carry(database_url)
    assert receiver.requests == []
    assert "certificate verify failed" in value(db, "select last_error from earnest.outbox")


def test_a_private_address_is_refused_by_default_whatever_names_it(database_url, db, receiver, monkeypatch):
    monkeypatch.delenv("EARNEST_ALLOW_PRIVATE_WEBHOOKS")
    for host in ("127.0.0.1", "localhost"):
        subscribe(db, host, f"http://{host}:{receiver.server_port}")
    grant(db)
    assert carry(database_url) == {}
    assert receiver.requests == []
    assert ["EARNEST_ALLOW_PRIVATE_WEBHOOKS" in error for _, error in outcomes(db)] == [True, True]


def test_only_addresses_of_the_open_internet_are_public():
    private = """
        127.0.0.1 127.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 224.0.0.1 255.255.255.255
        ::1 :: fe80::1%eth0 fc00::1 fec0::1 ff02::1 ::127.0.0.1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1::
    """
    public = "93.184.216.34 2606:2800:220:1::1 ::ffff:93.184.216.34 64:ff9b::93.184.216.34"
    assert [host for host in f"{private} {public}".split() if is_public(host)] == public.split()


def test_a_slow_receiver_delays_no_other_and_sigterm_waits_for_it(database_url, db, receiver):
    with Receiver() as slow:
        slow.answering.clear()
        subscribe(db, "a slow one", slow.url)
        subscribe(db, "shop", receiver.url)
        grant(db, BATCH + 8)
        with worker(database_url) as process:
            eventually(lambda: (len(slow.requests), outcomes(db).count(DELIVERED)) == (BATCH, BATCH + 8), 15)
            busy = "select count(*) from pg_stat_activity where datname = current_database() and state ~ 'transaction'"
            assert value(db, busy) == 0

            process.send_signal(signal.SIGTERM)
            time.sleep(0.5)
            assert process.poll() is None
            slow.answering.set()
            assert process.wait(10) == 0
    assert (outcomes(db).count(DELIVERED), outcomes(db).count(("pending", None))) == (2 * BATCH + 8, 8)


def test_a_killed_worker_means_a_repeat_under_the_same_id(database_url, db, receiver):
    subscribe(db, "shop", receiver.url)
    grant(db)
    receiver.answering.clear()
    with worker(database_url) as process:
        eventually(lambda: receiver.requests)
        process.kill()
    receiver.answering.set()
    carry(database_url)
    assert len(receiver.requests) == 1

    advance(db, "30 seconds")
    carry(database_url)
    assert receiver.ids == [receiver.ids[0]] * 2
    assert outcomes(db) == [DELIVERED]


def test_workers_that_run_once_share_the_backlog_deliver_each_message_once_and_exit(database_url, db, receiver):
    subscribe(db, "shop", receiver.url)
    grant(db, 300)
    receiver.answering.clear()
    with ExitStack() as stack:
        processes = [stack.enter_context(worker(database_url, "--once")) for _ in range(2)]
        eventually(lambda: len(receiver.requests) == 2 * BATCH, 15)
        receiver.answering.set()
        assert [process.wait(30) for process in processes] == [0, 0]
    assert len(receiver.ids) == len(set(receiver.ids)) == 300
    assert outcomes(db) == [DELIVERED] * 300


def test_an_endpoint_whose_key_is_lost_holds_up_no_other_and_recovers_with_a_new_secret(
    database_url, db, receiver, monkeypatch, caplog
):
    subscribe(db, "lost", f"{receiver.url}/lost")
    monkeypatch.setenv("EARNEST_ENCRYPTION_KEYS", new_key())
    subscribe(db, "shop", f"{receiver.url}/shop")
    grant(db)
    assert list(carry(database_url)) == ["webhooks"]
    assert caplog.messages == [
        "webhooks failed: No key in EARNEST_ENCRYPTION_KEYS opens the stored value of: webhook lost."
    ]
    assert outcomes(db) == [("pending", None), DELIVERED]

    secret, encrypted = KeyRing.configured().new_webhook_secret("lost")
    db.execute("select earnest.rotate_webhook_secret('lost', %s)", [encrypted])
    assert carry(database_url) == {}
    assert [(request.path, verifies(secret, request)) for request in receiver.requests] == [
        ("/shop", False),
        ("/lost", True),
    ]


def test_with_nothing_configured_the_worker_needs_no_key_and_calls_nobody(database_url, db, monkeypatch):
    monkeypatch.delenv("EARNEST_ENCRYPTION_KEYS")
    monkeypatch.setenv("EARNEST_DATABASE_URL", database_url)
    calls = []
    monkeypatch.setattr("aiohttp.ClientSession.post", lambda *arguments, **_: calls.append(arguments))
    grant(db)
    db.execute("select earnest.upsert_user('ann', telegram_id => 7), tests.walk('ann', '2026-06-10T12:00Z', 1)")
    assert carry(database_url) == {}
    assert (calls, outcomes(db)) == ([], [])
