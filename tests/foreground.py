"""Commands that keep running, such as `earnest up`, driven as from a terminal."""

import os
import re
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx

CHECKOUT = Path(__file__).resolve().parent.parent
EARNEST = (sys.executable, "-m", "earnest")
# The API speaks plain HTTP, and each client would otherwise begin by loading every root certificate.
LOOPBACK = {"trust_env": False, "verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)}


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Up:
    """`with Up() as up:` waits until Earnest says that it is running."""

    def __init__(self, command=EARNEST, port=None, env=None, cwd=None):
        self.port = port or free_port()
        self._files = tempfile.TemporaryDirectory()
        self._stdout, self._stderr = Path(self._files.name, "stdout"), Path(self._files.name, "stderr")
        with self._stdout.open("w") as stdout, self._stderr.open("w") as stderr:
            self.process = subprocess.Popen(
                [*command, "up"],
                env=os.environ | {"EARNEST_BIND": f"127.0.0.1:{self.port}"} | (env or {}),
                cwd=cwd,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )

    def __enter__(self):
        try:
            eventually(lambda: "Ctrl-C" in self.stdout or self.process.poll() is not None, 120)
            assert self.process.returncode is None, self.stderr
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(60)
        self.process.kill()
        print(self.stderr, file=sys.stderr)
        self._files.cleanup()

    @property
    def stdout(self):
        return self._stdout.read_text()

    @property
    def stderr(self):
        return self._stderr.read_text()

    @property
    def key(self):
        return re.search(r"KEY=(\S+)", self.stdout)[1]

    def request(self, method, path, key=None, **options):
        headers = {"Authorization": f"Bearer {key or self.key}"}
        return httpx.request(method, f"http://127.0.0.1:{self.port}{path}", headers=headers, **LOOPBACK, **options)

    def stop(self, number=signal.SIGINT):
        """Signals the whole foreground group, as a terminal does, and returns the exit status."""
        os.killpg(self.process.pid, number)
        return self.process.wait(60)
