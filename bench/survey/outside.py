"""Keeps the survey from any real service: a fake on loopback stands for Telegram, Crypto Pay and each webhook."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch

from earnest.keyring import new_key

BOT_TOKEN = "1:survey"
_URL = "EARNEST_TELEGRAM_API_URL"


class _Agreeable(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"ok": true, "result": {"items": []}}')

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def faked() -> Iterator[None]:
    """Replaces Earnest's settings, for this process and those that it starts."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Agreeable) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        kept = {name: value for name, value in os.environ.items() if not name.startswith("EARNEST_")}
        fakes = dict.fromkeys((_URL, "EARNEST_CRYPTO_PAY_API_URL"), f"http://127.0.0.1:{server.server_port}")
        try:
            with patch.dict(os.environ, kept | fakes | {"EARNEST_ENCRYPTION_KEYS": new_key()}, clear=True):
                yield
        finally:
            server.shutdown()


def url() -> str:
    return os.environ[_URL]
