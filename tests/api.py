"""The API and the worker as processes, each logged in with no more than its own role."""

import os
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from uuid import uuid4

import httpx
import psycopg
from psycopg.conninfo import make_conninfo

from foreground import EARNEST, LOOPBACK, eventually, free_port


def member_url(url, role):
    """`url`, which is the superuser's, as a login that is a member of `role`."""
    with psycopg.connect(url, autocommit=True) as conn, suppress(psycopg.errors.DuplicateObject):
        conn.execute(f"create role {role}_login login in role {role}")
    return make_conninfo(url, user=f"{role}_login")


def value(conn, query, *parameters):
    [(found,)] = conn.execute(query, parameters or None).fetchall()
    return found


def unique():
    return uuid4().hex


class Process(subprocess.Popen):
    def __init__(self, url, *arguments, command=EARNEST, **env):
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        env = os.environ | {"EARNEST_DATABASE_URL": url} | env
        super().__init__([*command, *arguments], env=env, stdout=self._output, stderr=self._output)

    @property
    def log(self):
        return os.pread(self._output.fileno(), 1 << 24, 0).decode()

    def __exit__(self, *_):
        self.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.wait(10)
        self.kill()
        self.wait()
        print(self.log)
        self._output.close()


def worker(url, *arguments, **options):
    return Process(member_url(url, "earnest_worker"), "worker", *arguments, **options)


class Api(httpx.Client):
    """Sends a key with the scope admin, unless told otherwise."""

    def __init__(self, process, port, key):
        headers = {"Authorization": f"Bearer {key}"}
        super().__init__(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=30, **LOOPBACK)
        self.process, self.key = process, key

    def call(self, method, path, body=None, *, once=None, key=None, **options):
        """`once` is the Idempotency-Key."""
        headers = {"Idempotency-Key": once.encode()} if once else {}
        headers |= {"Authorization": f"Bearer {key}"} if key else {}
        return self.request(method, path, json=body, headers=headers, **options)

    def ok(self, *arguments, **options):
        response = self.call(*arguments, **options)
        assert response.status_code == 200, response.text
        return response.json()

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.base_url.port), timeout=10)


def refusal(response):
    """The status and the name of an answer, which must be an RFC 9457 problem."""
    assert response.headers["Content-Type"] == "application/problem+json", response.text
    problem = response.json()
    assert problem["status"] == response.status_code
    assert problem["type"] == f"urn:earnest:error:{problem['code']}"
    assert all(problem[member] and "%s" not in problem[member] for member in ("title", "detail", "hint")), problem
    return response.status_code, problem["code"]


@contextmanager
def serving(url, **env):
    with psycopg.connect(url, autocommit=True) as conn:
        key = value(conn, "select earnest.create_api_key(%s, '{admin}')", unique())
    port = free_port()
    login_url = member_url(url, "earnest_api")
    with (
        Process(login_url, "api", EARNEST_BIND=f"127.0.0.1:{port}", WEB_CONCURRENCY="1", **env) as process,
        Api(process, port, key) as api,
    ):

        def started():
            assert process.poll() is None, process.log
            with suppress(httpx.ConnectError):
                return api.get("/healthz").is_success

        eventually(started)
        yield api
