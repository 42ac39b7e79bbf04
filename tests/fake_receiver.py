"""An app that takes webhooks, on loopback."""

import json
from collections import namedtuple
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

Request = namedtuple("Request", "path headers body")


class Receiver(ThreadingHTTPServer):
    """Records each request, waits until `answering` is set, and answers with `status`, `headers` and `body`."""

    request_queue_size = 256

    def __init__(self, status=200, headers=None, body=b""):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.status, self.headers, self.body = status, headers or {}, body
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.answering = Event()
        self.answering.set()

    def __enter__(self):
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self.shutdown()
        self.server_close()

    @property
    def ids(self):
        return [request.headers["webhook-id"] for request in self.requests]

    @property
    def bodies(self):
        return [json.loads(request.body) for request in self.requests]

    def answer(self, request):
        """No status means hanging up."""
        return self.status, self.body


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        request = Request(self.path, self.headers, self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.server.requests.append(request)
        self.server.answering.wait()
        status, body = self.server.answer(request)
        if status is None:
            self.close_connection = True
            return
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | self.server.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    # A client that followed a redirect would come by GET.
    do_GET = do_POST

    def log_message(self, *_):
        pass
