"""Crypto Pay, on loopback. It takes each spend_id once, and pays out of `funds`."""

import json
from collections import deque
from decimal import Decimal
from threading import Event, Lock

from fake_receiver import Receiver

TOKEN = "1234:token-for-the-fake"

FAULTS = ("time out", "hang up", "500", "502 html")
"""Each strikes before the work is done, or with " after" once it has been."""


def failure(code, name):
    return code, json.dumps({"ok": False, "error": {"code": code, "name": name}}).encode()


def success(result):
    return 200, json.dumps({"ok": True, "result": result}).encode()


class CryptoPay(Receiver):
    """Each call meets the next of `faults`. Beside FAULTS there are:

    "late": the call times out, and is carried out only by `land()`. "twice": it arrives twice, and the second answers.
    A pair of status and body is the answer itself.
    """

    def __init__(self):
        super().__init__()
        self.settings = {"EARNEST_CRYPTO_PAY_TOKEN": TOKEN, "EARNEST_CRYPTO_PAY_API_URL": self.url}
        self.funds = Decimal(10**9)
        self.strangers = set()
        """The Telegram accounts that have never used it."""
        self.transfers = {}
        self.faults = deque()
        self._late = deque()
        self._lock = Lock()
        self._closing = Event()

    def __exit__(self, *_):
        self._closing.set()
        super().__exit__()

    @property
    def methods(self):
        return [request.path.removeprefix("/api/") for request in self.requests]

    def next_fault(self, asked):
        return self.faults.popleft() if self.faults else None

    def land(self):
        while self._late:
            self.transfer(**self._late.popleft())

    def answer(self, request):
        if request.headers["Crypto-Pay-API-Token"] != TOKEN:
            return failure(401, "UNAUTHORIZED")
        method = {"/api/transfer": self.transfer, "/api/getTransfers": self.get_transfers}[request.path]
        asked = json.loads(request.body)
        fault = self.next_fault(asked) or ""
        if isinstance(fault, tuple):
            return fault
        if fault == "twice" or fault.endswith(" after"):
            method(**asked)
        if fault == "late" and method == self.transfer:
            self._late.append(asked)
        match fault.removesuffix(" after"):
            case "time out" | "late":
                self._closing.wait(30)
                return None, b""
            case "hang up":
                return None, b""
            case "500":
                return failure(500, "INTERNAL_ERROR")
            case "502 html":
                return 502, b"<html>Bad Gateway</html>"
        return method(**asked)

    def transfer(self, user_id, asset, amount, spend_id):
        """It looks at the spend_id last, which is the order that tells Earnest least."""
        with self._lock:
            if user_id in self.strangers:
                return failure(400, "USER_NOT_FOUND")
            if Decimal(amount) > self.funds:
                return failure(400, "INSUFFICIENT_FUNDS")
            if spend_id in self.transfers:
                return failure(400, "SPEND_ID_ALREADY_USED")
            self.funds -= Decimal(amount)
            transfer = {
                "transfer_id": len(self.transfers) + 1,
                "user_id": user_id,
                "asset": asset,
                "amount": f"{Decimal(amount).normalize():f}",
                "status": "completed",
                "completed_at": "2026-06-10T12:00:00.000Z",
            }
            self.transfers[spend_id] = transfer | {"spend_id": spend_id}
        return success(transfer)

    def get_transfers(self, spend_id=None, offset=0, count=100):
        with self._lock:
            found = [self.transfers.get(spend_id)] if spend_id else list(reversed(self.transfers.values()))
        return success({"items": list(filter(None, found))[offset : offset + count]})
