"""The signed callback of the app's own payer."""

from decimal import Decimal
from typing import Literal
from uuid import UUID

import falcon
import msgspec

from earnest.pool import Database
from earnest.signatures import is_signed, open_secrets
from earnest_api.problems import Problem


class PayoutReport(msgspec.Struct, forbid_unknown_fields=True):
    id: UUID
    status: Literal["paid", "not_paid", "out_of_funds"]
    reference: str | int | None = None
    reason: str | None = None
    asset: str | None = None
    amount: Decimal | None = None


class PayoutReceipt(msgspec.Struct):
    id: UUID
    status: str | None


def payout_callback(database: Database, req: falcon.Request, body: bytes) -> PayoutReceipt:
    """Where the app's payer says what became of a payout. It signs as Standard Webhooks does."""
    [(sealed,)] = database.rows(b"select earnest.payer_secrets()")
    if not (sealed and is_signed(open_secrets(*sealed), req.headers_lower, body)):
        raise Problem("wrong_signature")
    report = msgspec.structs.asdict(msgspec.json.decode(body, type=PayoutReport))
    [(withdrawal, status, error)] = database.rows(
        b"select * from earnest.record_payout_report('webhook', $1::jsonb)",
        [msgspec.json.encode(report | {"event_id": req.headers_lower["webhook-id"]}).decode()],
    )
    if error:
        raise Problem(error)
    return PayoutReceipt(withdrawal, status)
