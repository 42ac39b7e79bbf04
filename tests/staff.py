"""Operators who have enrolled, without the cost of doing so over HTTP."""

from dataclasses import dataclass
from functools import cache

import pyotp
from argon2 import PasswordHasher

from api import value
from earnest.keyring import KeyRing
from earnest.operators import digest

PASSWORD = "correct horse battery"


@dataclass(frozen=True)
class Operator:
    name: str
    token: str
    """Of a sign-in that lasts 12 hours: `api.call(..., key=operator.token)`."""
    totp: pyotp.TOTP

    def credentials(self, conn, steps=0):
        """For signing in, with the code of the database's time, or of so many 30 seconds later."""
        return {"operator": self.name, "password": PASSWORD, "code": code(conn, self.totp, steps)}


def code(conn, totp, steps=0):
    return totp.at(int(value(conn, "select earnest_private.clock()").timestamp()) + 30 * steps)


@cache
def _password_hash():
    """A hash carries its own cost, so this one is also quick to check."""
    return PasswordHasher(time_cost=1, memory_cost=8, parallelism=1).hash(PASSWORD)


def enrolled(conn, name, role="admin"):
    """The current code is still unused. For an API to check it, set EARNEST_ENCRYPTION_KEYS before starting that."""
    totp = pyotp.TOTP(pyotp.random_base32())
    invitation = value(conn, "select invitation from earnest.invite_operator(%s, %s)", name, role)
    enrollment = value(conn, "select enrollment from earnest.accept_invitation(%s)", digest(invitation))
    encrypted = KeyRing.configured().encrypt(totp.secret, f"operator {name}")
    enrolling = "select token from earnest.enroll_operator(%s, %s, %s, 1)"
    return Operator(name, value(conn, enrolling, digest(enrollment), _password_hash(), encrypted), totp)
