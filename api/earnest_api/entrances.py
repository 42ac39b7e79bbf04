"""The routes that take no key, and more than one call: each checks a proof of its own."""

from collections.abc import Callable
from dataclasses import dataclass

import falcon
import msgspec

from earnest import operators
from earnest.pool import Database
from earnest_api.arguments import read_body, refusing_bad_json
from earnest_api.payout_callback import PayoutReceipt, PayoutReport, payout_callback


class Invitation(msgspec.Struct, forbid_unknown_fields=True):
    invitation: str


class NewCredentials(msgspec.Struct, forbid_unknown_fields=True):
    enrollment: str
    password: str
    code: str


class Credentials(msgspec.Struct, forbid_unknown_fields=True):
    operator: str
    password: str
    code: str


@dataclass(frozen=True)
class Entrance:
    path: str
    act: Callable[[Database, falcon.Request, bytes], msgspec.Struct]
    takes: type[msgspec.Struct]
    gives: type[msgspec.Struct]

    def respond(self, database: Database, req: falcon.Request, resp: falcon.Response) -> None:
        with refusing_bad_json():
            resp.data = msgspec.json.encode(self.act(database, req, read_body(req)))
        resp.cache_control = ["no-store"]


def accept_invitation(database: Database, req: falcon.Request, body: bytes) -> operators.Enrollment:
    """Uses up an invitation, and returns a TOTP secret, with a token to enroll by in the next half hour."""
    return operators.accept_invitation(database, msgspec.json.decode(body, type=Invitation).invitation)


def enroll_operator(database: Database, req: falcon.Request, body: bytes) -> operators.SignIn:
    """Sets a new operator's password, given a code of their TOTP secret, and signs them in."""
    return operators.enroll(database, *msgspec.structs.astuple(msgspec.json.decode(body, type=NewCredentials)))


def sign_in(database: Database, req: falcon.Request, body: bytes) -> operators.SignIn:
    """Returns a token that an operator sends in place of an API key, for 12 hours."""
    return operators.sign_in(database, *msgspec.structs.astuple(msgspec.json.decode(body, type=Credentials)))


ENTRANCES = (
    Entrance("/v1/invitations/accept", accept_invitation, Invitation, operators.Enrollment),
    Entrance("/v1/enrollments", enroll_operator, NewCredentials, operators.SignIn),
    Entrance("/v1/sign-in", sign_in, Credentials, operators.SignIn),
    Entrance("/v1/payouts/callback", payout_callback, PayoutReport, PayoutReceipt),
)
