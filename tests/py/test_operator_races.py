"""Invitations, sign-ins and disablings that race one another."""

from collections import Counter

import pytest

from api import value
from races import attempt, every_isolation, overlap, race, refusal_at, remove_guard

SIGN_IN = "select * from earnest.finish_sign_in('ann', '$argon2id$', 2)"
DISABLE = "select earnest.disable_operator('ann')"
GUESS = "select earnest.begin_sign_in('ann')"


def inviting(name):
    return f"select invitation from earnest.invite_operator('{name}', 'admin')"


def accepting(db, name="ann"):
    return f"select enrollment from earnest.accept_invitation(tests.sha('{value(db, inviting(name))}'))"


def enrolling(db):
    return f"select earnest.enroll_operator(tests.sha('{value(db, accepting(db))}'), '$argon2id$', '', %s)"


def as_operator(token, call):
    return f"select tests.act_as('{token}'); {call}"


@pytest.fixture
def ann(db):
    return value(db, "select tests.enroll('ann')")


@every_isolation
def test_an_invitation_accepted_twice_at_once_gives_one_enrollment(connect, db, isolation):
    _, late = overlap(connect, *[accepting(db)] * 2, isolation)
    assert (late.waited, late.error) == (True, refusal_at(isolation, "invalid_invitation"))


@every_isolation
def test_an_enrollment_used_twice_at_once_sets_one_password(connect, db, isolation):
    call = enrolling(db)
    _, late = overlap(connect, call % 1, call % 2, isolation)
    assert (late.waited, late.error) == (True, refusal_at(isolation, "invalid_invitation"))


def test_without_using_up_the_enrollment_the_second_would_replace_the_password(connect, db):
    remove_guard(db, "earnest.enroll_operator", "if not found then", "if false then")
    call = enrolling(db)
    assert overlap(connect, call % 1, call % 2)[1].error is None


@pytest.mark.parametrize(
    ("function", "index"),
    [("invite_operator", "uq_operator_invitations_token"), ("accept_invitation", "uq_operator_invitations_enrollment")],
)
def test_if_two_people_drew_one_token_the_index_would_stop_the_second(connect, db, function, index):
    calls = [inviting(name) if function == "invite_operator" else accepting(db, name) for name in ("ann", "bob")]
    remove_guard(db, f"earnest.{function}", "random_secret()", "'the same'")
    _, late = overlap(connect, *calls)
    assert (late.waited, late.error, index in late.message) == (True, "UniqueViolation", True)


@every_isolation
def test_a_code_used_twice_at_once_signs_in_once(connect, ann, isolation):
    _, late = overlap(connect, SIGN_IN, SIGN_IN, isolation)
    assert (late.waited, late.error) == (True, refusal_at(isolation, "sign_in_refused"))


def test_without_the_last_step_it_would_sign_in_twice(connect, db, ann):
    remove_guard(db, "earnest.finish_sign_in", "and o.last_totp_step < totp_step")
    assert overlap(connect, SIGN_IN, SIGN_IN)[1].error is None


@every_isolation
def test_of_twelve_guesses_at_once_five_are_checked(connect, ann, isolation):
    outcomes = race(connect, [GUESS] * 12, isolation, retry=True)
    assert Counter(outcome.error for outcome in outcomes) == {None: 5, "too_many_sign_ins": 7}


def two_guesses_for_the_last_try(connect, db):
    db.execute(f"{GUESS} from generate_series(1, 4)")
    return overlap(connect, GUESS, GUESS)[1]


def test_two_guesses_at_once_do_not_share_the_last_try(connect, db):
    late = two_guesses_for_the_last_try(connect, db)
    assert (late.waited, late.error) == (True, "too_many_sign_ins")


def test_if_tries_were_counted_from_before_the_wait_they_would(connect, db):
    remove_guard(db, "earnest.begin_sign_in", "t.tries + 1", "(select s.tries + 1 from sign_in_tries s)")
    assert two_guesses_for_the_last_try(connect, db).error is None


@every_isolation
def test_a_sign_in_waits_for_a_disabling_and_is_refused(connect, ann, isolation):
    _, late = overlap(connect, DISABLE, SIGN_IN, isolation)
    assert (late.waited, late.error) == (True, refusal_at(isolation, "sign_in_refused"))


def test_a_disabling_waits_for_a_sign_in_and_ends_it(connect, db, ann):
    first, late = overlap(connect, SIGN_IN, DISABLE)
    assert (late.waited, late.error) == (True, None)
    db.execute("select tests.enroll('ann')")
    assert attempt(db, f"select tests.act_as('{first.rows[0].token}')").error == "unauthorized"


def invitations(db):
    return value(db, "select count(*) from earnest.operators where state = 'invited'")


@pytest.mark.parametrize("ending", [DISABLE, "select earnest.set_operator_role('ann', 'viewer')"])
@pytest.mark.parametrize("order", [1, -1])
def test_no_invitation_outlives_an_admin_who_is_removed_while_sending_it(connect, db, ann, ending, order):
    _, late = overlap(connect, *[as_operator(ann, inviting("bob")), ending][::order])
    assert (late.waited, invitations(db)) == (True, 0)


def test_without_the_inviters_lock_one_would(connect, db, ann):
    remove_guard(db, "earnest.invite_operator", "own_sign_in() is not null", "false")
    overlap(connect, as_operator(ann, inviting("bob")), DISABLE)
    assert invitations(db) == 1
