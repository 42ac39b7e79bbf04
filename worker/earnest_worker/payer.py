"""The app's own payer. It gets a signed order, pays each id once, and answers a repeat with what became of it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec

from earnest.errors import NotConfigured
from earnest.keyring import KeyRing
from earnest.signatures import open_secrets, signed_headers
from earnest_worker.calls import Client, Reply, read_json
from earnest_worker.payouts import Outcome, Payout

_Line = Annotated[str, msgspec.Meta(max_length=255, pattern=r"\A(?! *\Z)[^\x00-\x1f\x7f]+\Z")]


class _Status(msgspec.Struct):
    status: Literal["paid", "not_paid", "out_of_funds"]


class _Verdict(_Status):
    reference: _Line | int | None = None
    reason: _Line | None = None

    def __post_init__(self) -> None:
        if len(str(self.reference)) > 255:
            raise ValueError("the reference is too long")


@dataclass(frozen=True)
class Payer:
    name = "webhook"
    account = None

    async def call(self, client: Client, payout: Payout) -> Outcome:
        if not (payout.url and payout.sealed_destination):
            return Outcome("unsent", error="there is no payer, or no destination")
        try:
            secrets = open_secrets(*payout.sealed_secrets)
            destination = KeyRing.configured().open(payout.sealed_destination)
        except NotConfigured as error:
            return Outcome("unsent", error=str(error))
        data = {
            "id": payout.id,
            "user_ref": payout.user_ref,
            "destination": destination,
            "asset": payout.asset,
            "payout_amount": f"{payout.payout_amount:f}",
            "currency": payout.currency,
            "amount": f"{payout.amount:f}",
            "fee": f"{payout.fee:f}",
        }
        body = msgspec.json.encode({"type": "payout.requested", "timestamp": datetime.now(UTC), "data": data})
        return _outcome(await client.post(payout.url, body, signed_headers(secrets, str(payout.id), body)))


def _outcome(reply: Reply) -> Outcome:
    if not reply.connected:
        return Outcome("unsent", error=reply.error)
    is_taken = 200 <= (reply.status or 0) < 300
    # A reference or a reason that cannot be stored must not lose the status.
    verdict = (read_json(reply.body, _Verdict) or read_json(reply.body, _Status)) if is_taken else None
    if reply.status == 402 or (verdict and verdict.status == "out_of_funds"):
        return Outcome("halted", reply.status, "it is out of funds")
    if verdict:
        return Outcome("reported", reply.status, report=msgspec.structs.asdict(verdict))
    if not reply.is_whole:
        return Outcome("unknown", reply.status, "the answer broke off")
    return Outcome("accepted" if is_taken else "unknown", reply.status, reply.error)
