"""Crypto Pay, which pays a Telegram account and takes each spend_id once."""

import asyncio
import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

import msgspec

from earnest import settings
from earnest.errors import EarnestError
from earnest_worker.calls import Client, Reply, Shape, read_json
from earnest_worker.payouts import Outcome, Payout

# Any other error proves nothing, and so leads to a look-up and never to a refund.
_ABOUT_THE_PAYOUT = {"USER_NOT_FOUND", "AMOUNT_TOO_SMALL", "AMOUNT_TOO_BIG"}
_ABOUT_THE_APP = {"INSUFFICIENT_FUNDS", "NOT_ENOUGH_COINS", "UNAUTHORIZED", "METHOD_DISABLED"}
_PAGE = 1000
_OUR_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")

_Word = Annotated[str, msgspec.Meta(pattern=r"\A[\w.-]{1,100}\Z")]


class _Transfer(msgspec.Struct):
    transfer_id: int
    user_id: int
    asset: _Word
    amount: Decimal
    status: Literal["completed"]
    spend_id: str | None = None

    def __post_init__(self) -> None:
        if not (self.amount.is_finite() and abs(self.amount.adjusted()) < 100):
            raise ValueError("no amount")

    def report(self) -> dict[str, Any]:
        return {
            "event_id": f"transfer {self.transfer_id}",
            "reference": str(self.transfer_id),
            "asset": self.asset,
            "amount": f"{self.amount:f}",
            "telegram_id": self.user_id,
        }


class _Transfers(msgspec.Struct):
    items: list[_Transfer]


class _Error(msgspec.Struct):
    name: _Word


class _Answer(msgspec.Struct):
    ok: bool
    result: msgspec.Raw = msgspec.Raw(b"null")
    error: _Error | None = None


@dataclass(frozen=True)
class CryptoPay:
    token: str = field(repr=False)
    api_url: str = "https://pay.crypt.bot"
    name = "crypto_pay"

    @classmethod
    def configured(cls) -> Self | None:
        token = settings.for_a_header("EARNEST_CRYPTO_PAY_TOKEN")
        url = os.environ.get("EARNEST_CRYPTO_PAY_API_URL") or cls.api_url
        return cls(token, url.rstrip("/").removesuffix("/api")) if token else None

    @property
    def account(self) -> str:
        """A token starts with its app's number, which a new token for that app keeps."""
        app, colon, _ = self.token.partition(":")
        return app if colon and app.isdecimal() else hashlib.sha256(self.token.encode()).hexdigest()

    async def call(self, client: Client, payout: Payout) -> Outcome:
        return await (self._look_up if payout.look_up else self._send)(client, payout)

    async def _send(self, client: Client, payout: Payout) -> Outcome:
        parameters = {"user_id": payout.telegram_id, "asset": payout.asset, "amount": f"{payout.payout_amount:f}"}
        reply = await self._post(client, "transfer", parameters | {"spend_id": str(payout.id)})
        transfer, error = _read(reply, _Transfer)
        if transfer:
            return Outcome("reported", reply.status, report=transfer.report() | {"status": "paid"})
        if not reply.connected or reply.status == 429:
            return Outcome("unsent", reply.status, error)
        if reply.status and reply.status < 500 and error in _ABOUT_THE_PAYOUT | _ABOUT_THE_APP:
            return Outcome("refused" if error in _ABOUT_THE_PAYOUT else "halted", reply.status, error)
        return Outcome("unknown", reply.status, error)

    async def _look_up(self, client: Client, payout: Payout) -> Outcome:
        reply = await self._post(client, "getTransfers", {"spend_id": str(payout.id)})
        found, error = _read(reply, _Transfers)
        match found.items if found else None:
            case []:
                return Outcome("absent", reply.status)
            case [transfer] if transfer.spend_id in (None, str(payout.id)):
                return Outcome("reported", reply.status, report=transfer.report() | {"status": "paid"})
        return Outcome("unknown", reply.status, error or "the look-up gave other transfers")

    def paid(self) -> Iterator[list[dict[str, Any]]]:
        """Pages for check_payouts, without the transfers whose spend_id cannot be Earnest's."""

        async def page(offset: int) -> Reply:
            async with Client() as client:
                return await self._post(client, "getTransfers", {"offset": offset, "count": _PAGE})

        offset, seen = 0, set[int]()
        while True:
            found, error = _read(asyncio.run(page(offset)), _Transfers)
            if found is None:
                raise EarnestError(f"Crypto Pay did not list its transfers: {error}")
            if not found.items:
                return
            offset += len(found.items)
            yield [
                transfer.report() | {"id": transfer.spend_id}
                for transfer in found.items
                if transfer.transfer_id not in seen
                and (transfer.spend_id is None or _OUR_ID.fullmatch(transfer.spend_id))
            ]
            # A transfer made meanwhile shifts the pages.
            seen.update(transfer.transfer_id for transfer in found.items)

    async def _post(self, client: Client, method: str, parameters: dict[str, Any]) -> Reply:
        url, headers = f"{self.api_url}/api/{method}", {"Crypto-Pay-API-Token": self.token}
        return await client.post(url, msgspec.json.encode(parameters), headers, most_bytes=4 << 20)


def _read(reply: Reply, shape: type[Shape]) -> tuple[Shape | None, str | None]:
    """The result, or else what went wrong: Crypto Pay's name for it, if it gave one."""
    answer = read_json(reply.body, _Answer)
    if answer and answer.ok and (result := read_json(answer.result, shape, strict=False)):
        return result, None
    if answer and not answer.ok and answer.error:
        return None, answer.error.name
    return None, reply.error or f"HTTP {reply.status}, with no answer that could be read"
