"""A gunicorn worker in which a slow client holds a thread of its own, and never a turn at the application."""

import io
import select
import selectors
import socket
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from gunicorn.http.errors import ParseException
from gunicorn.workers.gthread import ThreadWorker

from earnest_api.arguments import BODY_LIMIT

CONNECTIONS = 480
"""Of each process. With a file for each body, that is within the usual limit of 1,024 open files."""
SECONDS_FOR_HEADERS = 10
SECONDS_FOR_A_BODY = 60
"""To send one, or to take an answer or a page of one."""
_SECONDS_WHEN_FULL = 2
_MILLISECONDS_TO_LINGER = 50
_BYTES_IN_MEMORY = 65_536


class PatientWorker(ThreadWorker):  # type: ignore[misc]
    """The setting `threads` is the number of turns. A request takes one only once all of it has arrived."""

    def init_process(self) -> None:
        # A semaphore, at a fraction of the cost of threading's.
        self._turns: SimpleQueue[int] = SimpleQueue()
        for turn in range(self.cfg.threads):
            self._turns.put(turn)
        # Each socket on which a thread waits: since when, and for how many seconds it may.
        self._waits: dict[socket.socket, tuple[float, float]] = {}
        self._next_sweep = 0.0
        super().init_process()

    def get_thread_pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.worker_connections)

    def load_wsgi(self) -> None:
        super().load_wsgi()
        self.wsgi: Any = partial(self._serve, self.wsgi)

    def enqueue_req(self, conn: Any) -> None:
        """A new connection gets no thread until it has sent something."""
        if conn.data_ready:
            super().enqueue_req(conn)
            return
        conn.set_timeout()
        self.pending_conns.append(conn)
        self.poller.register(conn.sock, selectors.EVENT_READ, partial(self.on_pending_socket_readable, conn))

    def handle(self, conn: Any) -> Any:
        """A busy connection keeps its thread, since handing it back and forth costs a fifth of a request."""
        next_request = select.poll()
        next_request.register(conn.sock, select.POLLIN)
        try:
            while True:
                self._wait_for(conn.sock, SECONDS_FOR_HEADERS)
                if not (is_kept := super().handle(conn)):
                    break
                if conn.parser.unreader.buf.getvalue() or not next_request.poll(_MILLISECONDS_TO_LINGER):
                    return is_kept
            # Or gunicorn would wait for the client's end of it in the thread that serves every connection.
            with suppress(OSError):
                conn.close(graceful=True)
            conn.close = lambda graceful=False: None
            return is_kept
        finally:
            self._waits.pop(conn.sock, None)

    def murder_pending(self) -> None:
        """Gunicorn calls this at least once a second."""
        if (now := time.monotonic()) >= self._next_sweep:
            self._next_sweep = now + 0.5
            is_full = self.nr_conns >= self.worker_connections
            for client, (since, seconds) in self._waits.copy().items():
                if now - since > (_SECONDS_WHEN_FULL if is_full else seconds):
                    # This wakes the thread.
                    with suppress(OSError):
                        client.shutdown(socket.SHUT_RDWR)
            # A stop would otherwise wait half a minute for a client that has connected and never sent anything.
            if is_full or not self.alive:
                for conn in (*self.pending_conns, *self.keepalived_conns):
                    if conn.timeout - self.cfg.keepalive < now - _SECONDS_WHEN_FULL:
                        conn.timeout = 0
        super().murder_pending()

    def _wait_for(self, client: socket.socket, seconds: float) -> None:
        self._waits[client] = time.monotonic(), seconds

    def _in_turn(self, client: socket.socket, work: Callable[..., Any], *arguments: object) -> Any:
        self._waits.pop(client, None)
        turn = self._turns.get()
        try:
            return work(*arguments)
        finally:
            self._turns.put(turn)
            self._wait_for(client, SECONDS_FOR_A_BODY)

    def _serve(self, app: Callable[..., Any], env: dict[str, Any], start_response: object) -> Iterable[bytes]:
        client = env["gunicorn.socket"]
        self._wait_for(client, SECONDS_FOR_A_BODY)
        with _whole_body(env) as env["wsgi.input"]:
            answer = self._in_turn(client, app, env, start_response)
        return answer if isinstance(answer, list) else self._pages(client, iter(answer))

    def _pages(self, client: socket.socket, pages: Iterator[bytes]) -> Iterator[bytes]:
        while (page := self._in_turn(client, next, pages, None)) is not None:
            yield page


class _BrokenBody(io.BytesIO):
    def read(self, size: int | None = -1) -> bytes:
        raise ConnectionError


def _whole_body(env: dict[str, Any]) -> IO[bytes]:
    """As much as the application needs to take it or refuse it. A part must never pass for the whole."""
    declared = int(env.get("CONTENT_LENGTH") or 0)
    if declared > BODY_LIMIT or not (declared or "HTTP_TRANSFER_ENCODING" in env):
        return io.BytesIO()
    body = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
    with suppress(OSError, ParseException):
        while body.tell() <= BODY_LIMIT and (piece := env["wsgi.input"].read(_BYTES_IN_MEMORY)):
            body.write(piece)
        if body.tell() >= declared:
            body.seek(0)
            return body
    body.close()
    return _BrokenBody()
