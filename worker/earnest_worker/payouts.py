"""Carries payouts to a provider. A provider only translates: what follows from each outcome is decided in SQL."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, Protocol
from uuid import UUID, uuid4

import msgspec

from earnest_worker.calls import Client
from earnest_worker.carrier import Carrier

_MOST_UNDER_WAY = 8


@dataclass(frozen=True)
class Payout:
    """A row of claim_payout."""

    id: UUID
    look_up: bool
    user_ref: str
    currency: str
    amount: Decimal
    fee: Decimal
    asset: str
    payout_amount: Decimal
    telegram_id: int | None
    sealed_destination: str | None
    url: str | None
    sealed_secrets: list[str]


@dataclass(frozen=True)
class Outcome:
    """The comment on settle_payout explains each kind."""

    kind: Literal["reported", "accepted", "refused", "absent", "halted", "unsent", "unknown"]
    status: int | None = None
    error: str | None = None
    report: dict[str, Any] | None = None


class PayoutProvider(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def account(self) -> str | None:
        """Within which the provider takes an id once."""

    async def call(self, client: Client, payout: Payout) -> Outcome:
        """Sends the payout, or looks it up. Sending one id twice must pay once."""


@dataclass
class PayoutSender(Carrier):
    provider: PayoutProvider

    def __post_init__(self) -> None:
        self.name = f"payouts by {self.provider.name}"

    async def take_turn(self) -> float | None:
        if len(self.calls) >= _MOST_UNDER_WAY:
            return None
        token = uuid4()
        claim = b"select * from earnest.claim_payout($1, $2, $3)"
        for row in await self.query(claim, self.provider.name, token, self.provider.account):
            if row[0]:
                self.start(self._carry(token, Payout(*row)))
            return 0
        return None

    async def _carry(self, token: UUID, payout: Payout) -> None:
        outcome = await self.provider.call(self.client, payout)
        await self.report(
            b"select earnest.settle_payout($1, $2, $3, $4, $5, $6::jsonb)",
            *(token, payout.id, outcome.kind, outcome.status, outcome.error),
            outcome.report and msgspec.json.encode(outcome.report).decode(),
        )
