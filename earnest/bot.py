"""The Telegram bot, as its token defines it."""

import hashlib
import hmac
import os
import re
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import parse_qsl

import msgspec

from earnest.errors import NotConfigured


@dataclass(frozen=True)
class Bot:
    token: str = field(repr=False)
    api_url: str = "https://api.telegram.org"

    @classmethod
    def configured(cls) -> Self | None:
        token = os.environ.get("EARNEST_TELEGRAM_TOKEN", "").strip()
        if token and not re.fullmatch(r"[1-9][0-9]{0,17}:[\w-]+", token, re.ASCII):
            raise NotConfigured("EARNEST_TELEGRAM_TOKEN is not a bot's token, which looks like 123456:ABC-def.")
        return cls(token, (os.environ.get("EARNEST_TELEGRAM_API_URL") or cls.api_url).rstrip("/")) if token else None

    @property
    def id(self) -> int:
        return int(self.token.partition(":")[0])

    def url(self, method: str) -> str:
        """It holds the token, so it must reach no log and no error."""
        return f"{self.api_url}/bot{self.token}/{method}"

    @property
    def webhook_secret(self) -> str:
        """Derived, so that there is nothing more to store or to set."""
        return hmac.new(self.token.encode(), b"earnest webhook", hashlib.sha256).hexdigest()

    def read_init_data(self, init_data: str) -> dict[str, Any] | None:
        """The user, date and start parameter of initData, if this bot signed it. The database judges its age."""
        try:
            pairs = parse_qsl(init_data, keep_blank_values=True, strict_parsing=True, errors="strict")
            fields = dict(pairs)
            if len(fields) < len(pairs):
                return None
            given = fields.pop("hash")
            signed = "\n".join(f"{name}={value}" for name, value in sorted(fields.items()))
            key = hmac.digest(b"WebAppData", self.token.encode(), hashlib.sha256)
            if not hmac.compare_digest(
                hmac.digest(key, signed.encode(), hashlib.sha256).hex().encode(), given.encode()
            ):
                return None
            proof = {"telegram_user": msgspec.json.decode(fields["user"]), "auth_date": int(fields["auth_date"])}
            return proof | ({"start_param": fields["start_param"]} if fields.get("start_param") else {})
        except (KeyError, ValueError):
            return None


def required(bot: Bot | None) -> Bot:
    if bot is None:
        raise NotConfigured("EARNEST_TELEGRAM_TOKEN is not set.")
    return bot
