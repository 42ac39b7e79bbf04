"""The worker's HTTP calls. None follows a redirect, keeps a cookie, or lets its URL into an error."""

import errno
import ipaddress
import socket
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self, TypeVar

import msgspec

if TYPE_CHECKING:
    import aiohttp

SECONDS_TO_ANSWER = 20
"""Well within a lease, which is 30."""
_NAT64 = ipaddress.IPv6Network("64:ff9b::/96")

Shape = TypeVar("Shape")


@dataclass(frozen=True)
class Reply:
    status: int | None = None
    body: bytes = b""
    error: str | None = None
    """Why there is no status."""
    connected: bool = True
    """False only where the request cannot have left."""
    is_whole: bool = True
    """False where the body broke off."""


def is_public(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        # The system would still dial a spelling such as 127.1.
        return False
    if isinstance(address, ipaddress.IPv6Address):
        # These forms carry an IPv4 address, and reach it.
        translated = ipaddress.IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    return address.is_global and not (
        address.is_multicast or address.is_reserved or getattr(address, "is_site_local", False)
    )


def _public_socket(info: "aiohttp.AddrInfoType") -> socket.socket:
    """Checks the very address that is about to be dialled, so a name cannot resolve differently afterwards."""
    family, kind, protocol, _, (host, *_) = info
    if not is_public(host):
        raise PermissionError(errno.EACCES, "its address is private, and EARNEST_ALLOW_PRIVATE_WEBHOOKS is not true")
    return socket.socket(family, kind, protocol)


class Client:
    """aiohttp is loaded by the first call. That is half the time of a `worker --once` with nothing to send."""

    def __init__(self, *, public_only: bool = False) -> None:
        self._public_only = public_only
        self._opened = AsyncExitStack()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._opened.aclose()

    @cached_property
    def _session(self) -> "aiohttp.ClientSession":
        import aiohttp

        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, socket_factory=_public_socket if self._public_only else None),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"Content-Type": "application/json", "User-Agent": "Earnest", "Accept-Encoding": "identity"},
            auto_decompress=False,
        )
        self._opened.push_async_exit(session)
        return session

    async def post(
        self,
        url: str,
        body: bytes,
        headers: Mapping[str, str] | None = None,
        *,
        seconds: float = SECONDS_TO_ANSWER,
        most_bytes: int = 65_536,
    ) -> Reply:
        import aiohttp

        status, content = None, bytearray()
        timeout = aiohttp.ClientTimeout(total=seconds, connect=5)
        try:
            request = self._session.post(url, data=body, headers=headers, allow_redirects=False, timeout=timeout)
            async with request as response:
                status = response.status
                while len(content) < most_bytes and (chunk := await response.content.readany()):
                    content += chunk
        except aiohttp.ClientConnectorError as error:
            return Reply(error=f"could not connect: {error.strerror or error.__cause__}", connected=False)
        except aiohttp.ConnectionTimeoutError:
            return Reply(error="could not connect in 5 seconds", connected=False)
        except (aiohttp.InvalidURL, aiohttp.NonHttpUrlClientError, UnicodeError):
            return Reply(error="the URL is not valid", connected=False)
        except (aiohttp.ClientError, OSError) as error:
            if status is None:
                timed_out = isinstance(error, TimeoutError)
                return Reply(
                    error=f"no answer in {seconds:g} seconds" if timed_out else f"no answer: {type(error).__name__}"
                )
            return Reply(status, bytes(content), is_whole=False)
        return Reply(status, bytes(content))


def read_json(body: bytes | msgspec.Raw, shape: type[Shape], *, strict: bool = True) -> Shape | None:
    """None for whatever else a receiver may answer."""
    try:
        return msgspec.json.decode(body, type=shape, strict=strict)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
