"""Where the API listens."""

import errno
import os
import socket
import time
from dataclasses import dataclass
from urllib.parse import urlsplit

from earnest.errors import EarnestError

# An API that was stopped a moment ago may still be finishing its requests.
_SECONDS_TO_COME_FREE = 2
_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @classmethod
    def parse(cls, bind: str) -> "Address":
        try:
            parts = urlsplit(f"//{bind}")
            if parts.hostname and parts.port and parts.netloc == bind and "@" not in bind:
                return cls(parts.hostname, parts.port)
        except ValueError:
            pass
        raise EarnestError(f"EARNEST_BIND is {bind!r}. Write HOST:PORT, such as 127.0.0.1:8080.")

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def from_this_machine(self) -> "Address":
        return Address(_LOOPBACK_FOR.get(self.host, self.host), self.port)

    def require_free(self) -> None:
        deadline = time.monotonic() + _SECONDS_TO_COME_FREE
        while error := self._try_to_listen():
            if error.errno != errno.EADDRINUSE or time.monotonic() > deadline:
                # The socket module adds the address to a system error's text. A failed look-up has a negative number.
                reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
                raise EarnestError(f"Cannot listen on {self}: {reason}. Set EARNEST_BIND to another HOST:PORT.")
            time.sleep(0.1)

    def _try_to_listen(self) -> OSError | None:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            socket.create_server((self.host, self.port), family=family).close()
        except OSError as error:
            return error
        return None
