"""Corrections between logins, and those that race one another."""

import pytest

from api import member_url, value
from installation import problems
from races import READ_COMMITTED, attempt, every_isolation, overlap, remove_guard


def asking(key="k", user="ada"):
    return f"select * from earnest.request_correction('{user}', 'PTS', 10, 'a lost order', '{key}')"


@pytest.fixture(autouse=True)
def _users(db):
    db.execute("""
        select earnest.create_currency('PTS', 0), earnest.upsert_user('ada'), earnest.upsert_user('bob');
        -- Or rivals would wait for the account to be opened, instead of for the guard under test.
        select earnest.grant_reward('ada', 'PTS', 1, 'a'), earnest.grant_reward('bob', 'PTS', 1, 'b');
    """)


@pytest.fixture
def dba(database_url, connect):
    """A second login: the fixture `db` is the first."""
    member_url(database_url, "earnest_admin")
    return connect(user="earnest_admin_login")


def review(verb, asked):
    return f"select * from earnest.{verb}_correction('{asked}', 1)"


def ask(conn, *arguments):
    return conn.execute(asking(*arguments)).fetchone()[0]


def balance(db):
    return value(db, "select earnest.balance('ada', 'PTS')")


def test_one_login_is_one_person_under_any_role_or_setting_and_a_second_login_approves(db, dba):
    asked = ask(dba)
    for disguise, error in [
        ("set role earnest_admin", "own_correction"),
        ("set earnest.operator = 'someone'", "own_correction"),
        ("set earnest.sign_in = 'someone'", "own_correction"),
        ("set earnest.api_key = 'shop'", "operator_required"),
    ]:
        dba.execute(disguise)
        assert attempt(dba, review("approve", asked)).error == error, disguise
    [approved] = attempt(db, review("approve", asked)).rows
    assert (approved.requested_by, approved.reviewed_by) == ("login earnest_admin_login", f"login {db.info.user}")
    assert balance(db) == 11


@every_isolation
def test_one_key_sent_twice_at_once_asks_once(connect, isolation):
    first, late = overlap(connect, asking(), asking(), isolation)
    if isolation == READ_COMMITTED:
        assert (late.waited, late.rows) == (True, [first.rows[0]._replace(replayed=True)])
    else:
        assert late.error == "SerializationFailure"


def test_one_key_for_two_users_at_once_is_stopped_by_its_index(connect):
    _, late = overlap(connect, asking(), asking(user="bob"))
    assert (late.waited, late.error) == (True, "idempotency_mismatch")


def test_without_that_index_both_would_be_asked_for(connect, db):
    index = "constraint uq_wallet_corrections_request_key"
    db.execute(f"alter table earnest_private.wallet_corrections drop {index} cascade")
    remove_guard(db, "earnest.request_correction", f"on conflict on {index} do nothing")
    assert overlap(connect, asking(), asking(user="bob"))[1].error is None


@every_isolation
@pytest.mark.parametrize(
    ("first", "second", "left"), [("approve", "approve", 11), ("approve", "reject", 11), ("reject", "approve", 1)]
)
def test_of_two_reviews_at_once_the_second_is_stale(connect, db, dba, isolation, first, second, left):
    asked = ask(dba)
    _, late = overlap(connect, review(first, asked), review(second, asked), isolation)
    error = "stale_version" if isolation == READ_COMMITTED else "SerializationFailure"
    assert (late.waited, late.error, balance(db)) == (True, error, left)
    assert problems(db) == []


@every_isolation
def test_a_debit_that_is_approved_during_a_spend_does_not_overdraw(connect, db, dba, isolation):
    asked = value(dba, "select id from earnest.request_correction('ada', 'PTS', -1, 'a mistake', 'k')")
    _, late = overlap(connect, "select earnest.spend('ada', 'PTS', 1, 'order')", review("approve", asked), isolation)
    error = "insufficient_funds" if isolation == READ_COMMITTED else "SerializationFailure"
    assert (late.waited, late.error, balance(db)) == (True, error, 0)


def test_without_the_locks_a_correction_would_be_both_posted_and_rejected(connect, db, dba):
    asked = ask(dba)
    remove_guard(db, "earnest_private.lock_correction_for_review", "lock_holders(c.user_id)")
    remove_guard(db, "earnest_private.lock_correction_for_review", " for update")
    _, late = overlap(connect, review("approve", asked), review("reject", asked))
    assert (late.rows[0].status, balance(db)) == ("rejected", 11)


def test_if_two_approvals_shared_a_transaction_the_index_would_stop_the_second(connect, db, dba):
    approvals = [review("approve", ask(dba, user, user)) for user in ("ada", "bob")]
    remove_guard(db, "earnest_private.close_correction", "= p_transaction_public_id", "= md5('')::uuid")
    _, late = overlap(connect, *approvals)
    assert (late.waited, late.error) == (True, "UniqueViolation")
    assert "uq_wallet_corrections_ledger_tx" in late.message
