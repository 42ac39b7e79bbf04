"""An app's own payer, on loopback. It checks and makes signatures with the standardwebhooks package."""

import json
from datetime import UTC, datetime
from uuid import uuid4

from standardwebhooks import Webhook, WebhookVerificationError

from fake_receiver import Receiver


class Payer(Receiver):
    """Keeps each order that is signed with `secret`, and answers with `status` and `body`."""

    def __init__(self):
        super().__init__(status=202)
        self.secret = None
        self.orders = []

    def answer(self, request):
        try:
            self.orders.append(Webhook(self.secret).verify(request.body, dict(request.headers)))
        except WebhookVerificationError:
            return 401, b""
        return super().answer(request)

    def callback(self, report, event_id=None, secret=None, at=None):
        """The arguments of an httpx POST."""
        body = report if isinstance(report, str) else json.dumps(report)
        event_id, at = event_id or f"msg_{uuid4().hex}", at or datetime.now(UTC)
        headers = {
            "webhook-id": event_id,
            "webhook-timestamp": str(int(at.timestamp())),
            "webhook-signature": Webhook(secret or self.secret).sign(event_id, at, body),
            "Authorization": "",
        }
        return {"url": "/v1/payouts/callback", "content": body, "headers": headers}
