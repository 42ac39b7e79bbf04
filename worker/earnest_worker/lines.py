"""Asks an OpenAI-compatible provider for a reaction's line, and encrypts it before it leaves this process."""

import os
import re
import textwrap
from dataclasses import dataclass, field
from typing import Self
from uuid import UUID, uuid4

import msgspec

from earnest import settings
from earnest.errors import NotConfigured
from earnest.keyring import KeyRing
from earnest_worker.calls import read_json
from earnest_worker.carrier import Carrier

LONGEST_LINE = 240
_MOST_UNDER_WAY = 4
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class LineProvider:
    url: str
    model: str
    key: str | None = field(repr=False)

    @classmethod
    def configured(cls) -> Self | None:
        url, model = (os.environ.get(name, "").strip() for name in ("EARNEST_LINE_API_URL", "EARNEST_LINE_MODEL"))
        key = settings.for_a_header("EARNEST_LINE_API_KEY")
        if not (url or model or key):
            return None
        if not model:
            raise NotConfigured("EARNEST_LINE_MODEL is not set, though the provider's URL or key is.")
        # Refused now, rather than after paying for a line that cannot be stored.
        KeyRing.configured()
        return cls((url or "https://api.openai.com/v1").rstrip("/") + "/chat/completions", model, key or None)


class _Message(msgspec.Struct):
    content: str | None = None


class _Choice(msgspec.Struct):
    message: _Message


class _Completion(msgspec.Struct):
    choices: list[_Choice]


def read_line(body: bytes) -> str:
    """One line of at most 240 characters, or none."""
    completion = read_json(body, _Completion)
    text = (completion.choices[0].message.content or "") if completion and completion.choices else ""
    line = " ".join(_CONTROL.sub(" ", text).split())
    return line if len(line) <= LONGEST_LINE else textwrap.wrap(line, LONGEST_LINE - 1)[0] + "…"


@dataclass
class LineWriter(Carrier):
    name = "writing lines"
    provider: LineProvider

    async def take_turn(self) -> float | None:
        if len(self.calls) >= _MOST_UNDER_WAY:
            return None
        await self.query(b"select earnest.offer_line_writer()")
        token = uuid4()
        for request in await self.query(b"select * from earnest.claim_line($1)", token):
            self.start(self._write(token, *request))
            return 0
        return None

    async def _write(self, token: UUID, message: int, context: str, instructions: str, facts: str) -> None:
        request = {
            "model": self.provider.model,
            "messages": [{"role": "system", "content": instructions}, {"role": "user", "content": facts}],
            "max_completion_tokens": 1000,
        }
        headers = {"Authorization": f"Bearer {self.provider.key}"} if self.provider.key else {}
        reply = await self.client.post(self.provider.url, msgspec.json.encode(request), headers)

        # The provider's own words are never recorded: an error may quote the key or a line.
        line = read_line(reply.body) if reply.status == 200 else ""
        error = "the answer holds no text" if reply.status == 200 and not line else reply.error
        await self.report(
            b"select earnest.settle_line($1, $2, $3, $4, $5, $6)",
            *(token, message, KeyRing.configured().encrypt(line, context) if line else None),
            *(reply.status, error, reply.connected),
        )
