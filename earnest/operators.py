"""An operator's password and TOTP code, which the database cannot check. It counts the tries and keeps the time."""

import base64
import hashlib
import hmac
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache

import msgspec
from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP

from earnest.errors import BadInput, Busy
from earnest.keyring import KeyRing
from earnest.pool import Database

_SECONDS_A_CODE = 30
_hasher = PasswordHasher()
# A hash takes 64 MiB and a tenth of a second, and anyone can ask for one.
_hashing = threading.Semaphore(3)


class Enrollment(msgspec.Struct):
    operator: str
    enrollment: str
    totp_secret: str
    totp_uri: str
    expires_at: datetime


class SignIn(msgspec.Struct):
    operator: str
    role: str
    token: str
    expires_at: datetime


def digest(token: str) -> bytes:
    """Tokens reach the database only as this, so that a server that logs statements logs none."""
    return hashlib.sha256(token.strip().encode()).digest()


def accept_invitation(database: Database, invitation: str) -> Enrollment:
    # Refused now, while the invitation is still unused.
    KeyRing.configured()
    [row] = database.rows(b"select * from earnest.accept_invitation($1)", [digest(invitation)])
    return _describe(*row)


def resume_enrollment(database: Database, enrollment: str) -> Enrollment:
    [(operator, expires_at)] = database.rows(
        b"select operator, expires_at from earnest.read_enrollment($1)", [digest(enrollment)]
    )
    return _describe(operator, enrollment, expires_at)


def _describe(operator: str, enrollment: str, expires_at: datetime) -> Enrollment:
    secret = _totp_secret(enrollment)
    return Enrollment(operator, enrollment, secret, _totp(secret).get_provisioning_uri(operator, "Earnest"), expires_at)


def enroll(database: Database, enrollment: str, password: str, code: str) -> SignIn:
    [(operator, now)] = database.rows(
        b"select operator, read_at from earnest.read_enrollment($1)", [digest(enrollment)]
    )
    check_password(password)
    secret = _totp_secret(enrollment)
    with _turn_at_hashing():
        password_hash = _hasher.hash(_normal(password))
    encrypted = KeyRing.configured().encrypt(secret, f"operator {operator}")
    [row] = database.rows(
        b"select * from earnest.enroll_operator($1, $2, $3, $4)",
        [digest(enrollment), password_hash, encrypted, _step_of(secret, code, now)],
    )
    return SignIn(*row)


def check_password(password: str) -> str:
    if not 12 <= len(password) <= 1000:
        raise BadInput("password must have 12 to 1,000 characters")
    return password


def sign_in(database: Database, operator: str, password: str, code: str) -> SignIn:
    """A wrong name, password or code takes the same path, and gets the same refusal."""
    step = None
    with _turn_at_hashing():
        [(password_hash, sealed, now)] = database.rows(b"select * from earnest.begin_sign_in($1)", [operator])
        with suppress(VerificationError):
            if _hasher.verify(password_hash or _nobodys_hash(), _normal(password[:1001])) and sealed:
                step = _step_of(KeyRing.configured().open(sealed), code, now)
    [row] = database.rows(b"select * from earnest.finish_sign_in($1, $2, $3)", [operator, password_hash, step])
    return SignIn(*row)


@contextmanager
def _turn_at_hashing() -> Iterator[None]:
    """Does not wait, or a flood of sign-ins would hold every thread of the API."""
    if not _hashing.acquire(blocking=False):
        raise Busy("too many operators are signing in at once")
    try:
        yield
    finally:
        _hashing.release()


@cache
def _nobodys_hash() -> str:
    return _hasher.hash("")


def _normal(password: str) -> str:
    return unicodedata.normalize("NFKC", password)


def _totp_secret(enrollment: str) -> str:
    """Derived from the token, so that nothing is stored before a code has shown that the secret arrived."""
    return base64.b32encode(hmac.digest(enrollment.strip().encode(), b"earnest totp", hashlib.sha256)[:20]).decode()


def _totp(secret: str) -> TOTP:
    return TOTP(base64.b32decode(secret), 6, SHA1(), _SECONDS_A_CODE)


def code_at(secret: str, time: datetime) -> str:
    return _totp(secret).generate(int(time.timestamp())).decode()


def _step_of(secret: str, code: str, now: datetime) -> int | None:
    """Which 30 seconds the code is of: these, or those just before or after."""
    current, given = int(now.timestamp()) // _SECONDS_A_CODE, code.replace(" ", "").encode()
    for step in (current + 1, current, current - 1):
        if hmac.compare_digest(_totp(secret).generate(step * _SECONDS_A_CODE), given):
            return step
    return None
