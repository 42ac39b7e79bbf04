import base64
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from api import serving, value
from carriers import subscribe
from earnest import settings
from earnest.errors import EarnestError, NotConfigured
from earnest.keyring import KeyRing, add_key, new_key
from earnest.rotation import rotate

pytestmark = pytest.mark.once

KEYS = "EARNEST_ENCRYPTION_KEYS"


@pytest.fixture
def key_file(tmp_path, monkeypatch):
    """The private cluster's, which need not run for this."""
    monkeypatch.setenv("EARNEST_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(settings, "private_cluster", lambda: True)
    return tmp_path / "home/encryption-keys"


def store_line(conn, user, line):
    conn.execute("select earnest.offer_line_writer(), tests.walk(%s, '2026-06-10T12:00Z', 1)", [user])
    [(message, context)] = conn.execute("select message_id, context from earnest.claim_line(tests.token('a'))")
    encrypted = KeyRing.configured().encrypt(line, context)
    conn.execute("select earnest.settle_line(tests.token('a'), %s, %s, 200)", [message, encrypted])


def opened(conn, key):
    return {KeyRing([key]).open(sealed) for (sealed,) in conn.execute("select sealed from earnest.sealed_values")}


def test_a_value_is_aes_256_gcm_under_the_first_key_with_a_new_nonce_and_its_context():
    keys = [new_key(), new_key()]
    first, second = (KeyRing(keys).encrypt("Grüße", "row 1") for _ in range(2))
    key = base64.b64decode(keys[0])
    assert (len(key), AESGCM(key).decrypt(first[4:16], first[16:], b"row 1").decode()) == (32, "Grüße")
    assert first[4:16] != second[4:16]
    assert KeyRing(keys[::-1]).open(f"{first.hex()} row 1") == "Grüße"


def test_a_value_that_is_changed_cut_or_under_another_key_does_not_open():
    ring = KeyRing([new_key()])
    good = ring.encrypt("text", "row")
    for bad in (good[:-1] + bytes([good[-1] ^ 1]), good[:10], b"", KeyRing([new_key()]).encrypt("text", "row")):
        with pytest.raises(NotConfigured, match=f"No key in {KEYS} opens the stored value of: row"):
            ring.open(f"{bad.hex()} row")


@pytest.mark.parametrize("keys", ["", ",", "hunter2", "clé", "A" * 22 + "==", "A" * 43 + "=,hunter2"])
def test_keys_that_are_missing_or_malformed_are_refused_by_name_and_not_shown(monkeypatch, keys):
    monkeypatch.setattr(settings, "private_cluster", lambda: None)
    monkeypatch.setenv(KEYS, keys)
    with pytest.raises(NotConfigured, match=f"^{KEYS} (is not set|must list)") as refusal:
        KeyRing.configured()
    assert "hunter2" not in str(refusal.value)


def test_the_private_cluster_makes_one_key_for_its_owner_alone(key_file):
    with ThreadPoolExecutor(8) as threads:
        sealed = threads.map(lambda _: KeyRing.configured().encrypt("text", "row").hex() + " row", range(8))
    assert {KeyRing.configured().open(each) for each in sealed} == {"text"}
    assert len(key_file.read_text().split()) == 1
    assert (key_file.stat().st_mode & 0o777, key_file.parent.stat().st_mode & 0o777) == (0o600, 0o700)

    key_file.write_text("spoilt")
    with pytest.raises(NotConfigured, match="encryption-keys must list"):
        KeyRing.configured()


def test_rotations_at_once_keep_each_others_keys(key_file):
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(add_key, [key_file] * 16))
    assert len(set(key_file.read_text().split())) == 16


def test_rotation_moves_lines_and_secrets_to_the_new_key(db, cli, monkeypatch):
    old, new = new_key(), cli("encryption", "new-key", check=True).stdout.strip()
    monkeypatch.setenv(KEYS, old)
    store_line(db, "ann", "Well done")
    first = subscribe(db, "the café", "http://127.0.0.1/")
    second, encrypted = KeyRing.configured().new_webhook_secret("the café")
    db.execute("select earnest.rotate_webhook_secret('the café', %s)", [encrypted])

    assert cli("encryption", "rotate", env={KEYS: f"{new},{old}"}).stdout == "Values encrypted again: 3\n"
    assert opened(db, new) == {"Well done", first, second}


def test_a_repeated_request_still_gets_its_secret_once_the_old_key_is_gone(database_url, cli):
    old, new = new_key(), new_key()

    def create(keys):
        with serving(database_url, EARNEST_ENCRYPTION_KEYS=keys) as api:
            webhook = {"webhook": "shop", "url": "http://127.0.0.1/"}
            return api.ok("POST", "/v1/webhooks", webhook, once="k", key=key)["secret"]

    key = cli("keys", "create", "ops", "--scope", "admin").stdout.strip()
    secret = create(old)
    assert cli("encryption", "rotate", env={"EARNEST_ENCRYPTION_KEYS": f"{new},{old}"}).returncode == 0
    assert secret.startswith("whsec_")
    assert create(new) == secret


def test_rotation_does_what_it_can_names_what_it_cannot_and_repeats_nothing(database_url, db, monkeypatch):
    lost, old, new = new_key(), new_key(), new_key()
    for name, key in (("lost", lost), ("shop", old)):
        monkeypatch.setenv(KEYS, key)
        subscribe(db, name, "http://127.0.0.1/")
    monkeypatch.setenv(KEYS, f"{new},{old}")
    with pytest.raises(EarnestError, match=r"Encrypted 1 values again, but not 1 others.*webhook lost"):
        rotate(database_url)
    monkeypatch.setenv(KEYS, f"{new}, {lost}")
    assert (rotate(database_url), rotate(database_url)) == (1, 0)


def test_rotation_gives_the_private_cluster_a_new_key_and_keeps_the_old_for_backups(database_url, db, key_file):
    store_line(db, "ann", "Well done")
    [before] = key_file.read_text().split()
    assert rotate(database_url) == 1
    new, old = key_file.read_text().split()
    assert (old, opened(db, new), key_file.stat().st_mode & 0o777) == (before, {"Well done"}, 0o600)


def test_with_a_server_of_ones_own_a_webhook_is_refused_until_there_is_a_key(db, cli):
    refused = cli("webhooks", "create", "shop", "http://127.0.0.1/")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert refused.stderr.startswith(f"Error: {KEYS} is not set.")
    assert value(db, "select count(*) from earnest.webhooks") == 0
    assert not (settings.home() / "encryption-keys").exists()
