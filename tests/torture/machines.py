"""What a deployment is made of, on loopback: servers, a pooler, a supervisor, and a network that loses answers."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

import extensions
from earnest import installer
from earnest.cluster import SETTINGS
from earnest.errors import EarnestError
from foreground import EARNEST, eventually, free_port
from servers import MAJOR, OWNER, Server, scratch_directory

# A killed process loses nothing without fsync. With mmap, it also leaves nothing behind in /dev/shm.
_ON_LOOPBACK = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "fsync": "off",
    "shared_buffers": "64MB",
    "max_wal_size": "256MB",
    "wal_keep_size": "64MB",
    "dynamic_shared_memory_type": "mmap",
}


def url_at(port, dbname, user):
    return f"postgresql://{user}@127.0.0.1:{port}/{dbname}?sslmode=disable&gssencmode=disable"


class Machine(Server):
    def __init__(self, directory):
        self.port = free_port()
        super().__init__(directory, MAJOR, SETTINGS | _ON_LOOPBACK | {"port": str(self.port)})

    def url(self, dbname="earnest", user=None):
        return url_at(self.port, dbname, user or "earnest")

    def copy(self, primary):
        options = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest"]
        subprocess.run([primary.bin / "pg_basebackup", "-d", primary.url(), "-D", self.data, *options], check=True)
        with (self.data / "postgresql.conf").open("a") as conf:
            conf.write(f"port = {self.port}\n")
        owner = primary.data.stat()
        for path in (self.data, *self.data.rglob("*")):
            os.chown(path, owner.st_uid, owner.st_gid)

    @contextmanager
    def frozen(self):
        """Its connections stay open and new ones are accepted, but nothing is answered."""
        os.kill(self.postmaster(), signal.SIGSTOP)
        try:
            self._signal(signal.SIGSTOP)
            yield
        finally:
            self._signal(signal.SIGCONT)

    def _signal(self, number):
        for pid in self.processes():
            with suppress(ProcessLookupError):
                os.kill(pid, number)


@contextmanager
def machine(standby_of=None):
    with scratch_directory() as directory:
        server = Machine(directory)
        if standby_of:
            server.copy(standby_of)
        server.start()
        try:
            if not standby_of:
                server.execute(f"create role {OWNER} login createrole")
            yield server
        finally:
            # Only a start frees the System V segment of a server that was killed.
            server.start()
            server.stop()


def install(server):
    """Returns the name of the new database."""
    name = server.create_database()
    installer.install(server.url(name, OWNER))
    return name


class Service:
    """A command in a process group of its own, which ends with its main process, as a systemd unit does."""

    def __init__(self, arguments, env):
        self._scratch = tempfile.TemporaryDirectory()
        self._arguments, self._env = arguments, os.environ | env | {"TMPDIR": self._scratch.name}
        self._log = Path(self._scratch.name, "log")
        self._lock = threading.Lock()
        self._start()

    @property
    def log(self):
        return self._log.read_text()

    def kill(self):
        """Waits until there is a process to kill."""
        eventually(lambda: self._group)
        with self._lock:
            self._kill()

    def revive(self):
        with self._lock:
            if self._process.poll() is not None:
                self._kill()
                self._start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._kill()
        print(f"--- {self._arguments[0]}\n{self.log[-3000:]}")
        self._scratch.cleanup()

    def _start(self):
        with self._log.open("a") as log:
            command = [*EARNEST, *self._arguments]
            self._process = subprocess.Popen(command, env=self._env, stdout=log, stderr=log, start_new_session=True)
        self._group = self._process.pid

    def _kill(self):
        if self._group:
            with suppress(ProcessLookupError):
                os.killpg(self._group, signal.SIGKILL)
            self._process.wait()
            self._group = None


class Api(Service):
    def __init__(self, url, **env):
        self.port = free_port()
        settings = {"EARNEST_DATABASE_URL": url, "EARNEST_BIND": f"127.0.0.1:{self.port}", "WEB_CONCURRENCY": "1"}
        super().__init__(["api"], settings | env)


def worker(url):
    return Service(["worker"], {"EARNEST_DATABASE_URL": url})


class Supervisor:
    """Starts again whatever has died, and does nothing else."""

    def __init__(self, server, *services):
        self._server, self._services = server, services
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def kill_server(self):
        eventually(self._server.processes)
        with self._lock:
            self._server.kill()

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()

    def _watch(self):
        while not self._stopping.wait(0.2):
            with self._lock, suppress(EarnestError):
                if self._server.postmaster() not in self._server.processes():
                    self._server.start()
            for service in self._services:
                service.revive()


class Proxy:
    """Passes TCP on to a port of loopback."""

    def __init__(self, target, answer_ends=b""):
        self._target, self._answer_ends = target, answer_ends
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._marker, self._cut, self._lock = None, threading.Event(), threading.Lock()

    def cut(self, marker):
        """Waits for an answer that holds the marker, reads it to its end, and hangs up instead of passing it on."""
        self._cut.clear()
        self._marker = marker
        assert self._cut.wait(90), f"no answer held {marker}"

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _hang_up(self._listener)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, client):
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self._target)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            requests = threading.Thread(target=self._pass_on, args=[client, server, False], daemon=True)
            requests.start()
            self._pass_on(server, client, True)
            requests.join()

    def _pass_on(self, source, sink, answers):
        with suppress(OSError):
            while data := source.recv(65536):
                if answers and self._is_to_be_lost(data):
                    while not data.endswith(self._answer_ends) and (more := source.recv(65536)):
                        data += more
                    break
                sink.sendall(data)
        _hang_up(source, sink)

    def _is_to_be_lost(self, data):
        with self._lock:
            if found := self._marker and self._marker in data:
                self._marker = None
                self._cut.set()
            return found


def database_proxy(server):
    """An answer ends with ReadyForQuery, outside any transaction, so what was asked has been committed."""
    return Proxy(server.port, b"Z\0\0\0\5I")


def _hang_up(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


class PgBouncer:
    """In transaction mode, with fewer connections to the server than it has clients."""

    def __init__(self, server):
        if not (program := extensions.pgbouncer()):
            (pytest.fail if os.environ.get("CI") else pytest.skip)("PgBouncer is not installed: see docs/running.md")
        self.port = free_port()
        self._directory = Path(tempfile.mkdtemp())
        self._directory.chmod(0o755)
        logins = "".join(f'"{name}" ""\n' for name in ("earnest_api_login", "earnest_worker_login"))
        (self._directory / "users").write_text(logins)
        self._configure(server)
        # It refuses to run as root.
        user = server.data.stat().st_uid if os.geteuid() == 0 else None
        self._process = subprocess.Popen([program, self._directory / "pgbouncer.ini"], user=user)

    def url(self, dbname, user):
        return url_at(self.port, dbname, user)

    def point_at(self, server):
        self._configure(server)
        self._process.send_signal(signal.SIGHUP)

    def __enter__(self):
        def listening():
            assert self._process.poll() is None
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return True

        eventually(listening)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._directory)

    def _configure(self, server):
        lines = f"""[databases]
            * = host=127.0.0.1 port={server.port}
            [pgbouncer]
            listen_addr = 127.0.0.1
            listen_port = {self.port}
            unix_socket_dir =
            auth_type = trust
            auth_file = {self._directory}/users
            pool_mode = transaction
            default_pool_size = 10
            server_round_robin = 1
            server_login_retry = 1
            log_connections = 0
            log_disconnections = 0"""
        (self._directory / "pgbouncer.ini").write_text("".join(f"{line.strip()}\n" for line in lines.splitlines()))
