"""The private cluster: a PostgreSQL server in one directory, which runs for as long as a command is using it.

Its state is kept in three file locks, because the kernel frees those however a process ends:

    control.lock    held while someone creates, starts, joins, leaves or stops the cluster
    users.lock      shared by the commands that are using it
    data/           held by every process of the server, which inherits it
"""

import fcntl
import hashlib
import os
import pwd
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from psycopg import pq

from earnest import postgresql
from earnest.errors import EarnestError
from earnest.file_locks import is_locked, locked

SETTINGS = {
    "listen_addresses": "",
    "port": "5432",
    "unix_socket_directories": ".",
    "unix_socket_permissions": "0700",
    "timezone": "UTC",
    # The default starts with the user's name, which would put whatever they create into the schema earnest.
    "search_path": "public",
    "shared_buffers": "256MB",
    "work_mem": "16MB",
    "maintenance_work_mem": "128MB",
    "max_wal_size": "2GB",
    "checkpoint_timeout": "15min",
    "random_page_cost": "1.1",
    "jit": "off",
    "log_checkpoints": "off",
    # Every refusal is an error, so logging them would fill the disk, and with users' data.
    "log_min_messages": "log",
    "log_min_error_statement": "panic",
}
_SOCKET = ".s.PGSQL.5432"
_LONGEST_SOCKET_PATH = 103
_SECONDS_TO_LEAVE = 30
_LARGEST_LOG = 4 << 20


class Cluster:
    def __init__(self, directory: Path, major: int | None = None, settings: Mapping[str, str] = SETTINGS) -> None:
        """`major` and `settings` apply only if the cluster has yet to be created."""
        self.directory = directory
        self.data = directory / "data"
        self.log = directory / "server.log"
        self._major = major
        self._settings = settings
        self._membership = ExitStack()
        self._member_pid: int | None = None

    @cached_property
    def bin(self) -> Path:
        """The programs of the major version that created the cluster: no other can read its files."""
        version = self.data / "PG_VERSION"
        return postgresql.find_or_install(int(version.read_text()) if version.exists() else self._major)

    def url(self, dbname: str = "earnest", user: str | None = None) -> str:
        host = quote(os.fsencode(_reachable_by_socket(self.data)))
        return f"postgresql:///{quote(dbname)}?host={host}&port=5432&user={quote(user or 'earnest')}"

    def join(self) -> None:
        """Starts the server if need be, and keeps it running until `leave`."""
        with self._control():
            self._membership.enter_context(locked(self.directory / "users.lock", fcntl.LOCK_SH))
            self._member_pid = os.getpid()
            self._start()

    def leave(self) -> None:
        """Stops the server, unless another command is still using it."""
        # A forked child inherits its parent's exit handlers.
        if self._member_pid == os.getpid():
            self._member_pid = None
            self._membership.close()
            self.stop()

    def start(self) -> None:
        with self._control():
            self._start()

    def stop(self) -> bool:
        """False, with the server left running, if a command is using it."""
        if not self.data.exists():
            return True
        with self._control():
            if is_locked(self.directory / "users.lock"):
                return False
            if is_locked(self.data):
                self._run(self.data, "pg_ctl", "stop", "--mode=fast", "--no-wait")
                self._wait_until_gone()
            return True

    def processes(self) -> list[int]:
        """The server's process ids, where /proc tells."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "comm").read_text() == "postgres\n" and (process / "cwd").samefile(self.data):
                    found.append(int(process.name))
        return found

    def postmaster(self) -> int | None:
        """The process id that the server last recorded, which a crash leaves behind."""
        with suppress(FileNotFoundError, ValueError):
            return int((self.data / "postmaster.pid").read_bytes().partition(b"\n")[0])
        return None

    @contextmanager
    def _control(self) -> Iterator[None]:
        with ExitStack() as held:
            try:
                self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
                held.enter_context(locked(self.directory / "control.lock", fcntl.LOCK_EX))
            except OSError as error:
                raise EarnestError(
                    f"Cannot keep a cluster in {self.directory}: {error.strerror}."
                    " Set EARNEST_HOME to a directory of your own."
                ) from None
            yield

    def _create(self) -> None:
        """Builds the cluster aside and renames it, so that `data` is whole if it exists."""
        print(f"Creating a private PostgreSQL cluster in {self.directory}", file=sys.stderr)
        for unfinished in self.directory.glob("unfinished-*"):
            shutil.rmtree(unfinished, ignore_errors=True)
        draft = Path(tempfile.mkdtemp(prefix="unfinished-", dir=self.directory))
        if os.geteuid() == 0:
            account = _unprivileged_account()
            os.chown(draft, account.pw_uid, account.pw_gid)

        locale = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
        options = ["--username=earnest", "--auth=trust", "--encoding=UTF8", f"--locale={locale}", "--data-checksums"]
        self._require(self._run(draft, "initdb", *options))
        with (draft / "postgresql.conf").open("a") as conf:
            conf.writelines(f"{name} = '{value}'\n" for name, value in self._settings.items())
        self._require(self._run(draft, "postgres", "--single", "postgres", stdin=b"create database earnest"))
        draft.rename(self.data)

    def _start(self) -> None:
        if not self.data.exists():
            self._create()
        while (answer := pq.PGconn.ping(f"{self.url()}&connect_timeout=10".encode())) == pq.Ping.REJECT:
            time.sleep(0.05)
        if answer == pq.Ping.OK or self.postmaster() in self.processes():
            return

        self._wait_until_gone()
        # After a crash these may name a zombie or a reused process id, which PostgreSQL takes for a running server.
        for stale in ("postmaster.pid", f"{_SOCKET}.lock"):
            (self.data / stale).unlink(missing_ok=True)
        if self.log.exists() and self.log.stat().st_size > _LARGEST_LOG:
            self.log.replace(self.log.with_suffix(".log.old"))
        self._require(self._run(self.data, "pg_ctl", "start", "--silent", "--timeout=3600"))

    def _wait_until_gone(self) -> None:
        deadline = time.monotonic() + _SECONDS_TO_LEAVE
        while is_locked(self.data):
            processes = self.processes()
            with suppress(ProcessLookupError):
                if (postmaster := self.postmaster()) and postmaster in processes:
                    # pg_ctl misses a server that has only just been started. The last checkpoint may take its time.
                    os.kill(postmaster, signal.SIGINT)
                    deadline = time.monotonic() + _SECONDS_TO_LEAVE
                else:
                    # A backend that is busy with a query does not notice that its postmaster was killed.
                    for orphan in processes:
                        os.kill(orphan, signal.SIGQUIT)
            if time.monotonic() > deadline:
                raise EarnestError(f"PostgreSQL processes are still at work in {self.data}. Try again when they end.")
            time.sleep(0.01)

    def _run(self, data: Path, program: str, *arguments: str, stdin: bytes = b"") -> bool:
        """Runs one of PostgreSQL's programs on `data`, away from the terminal's signals, with its output in the log."""
        as_root = os.geteuid() == 0
        with locked(data, fcntl.LOCK_SH) as descriptor, self.log.open("ab") as log:
            # PostgreSQL will not run as root, and another account may be unable to walk down to the directory.
            # An open descriptor leads straight there.
            path = f"/proc/self/fd/{descriptor}" if as_root and sys.platform == "linux" else str(data)
            finished = subprocess.run(
                [self.bin / program, *arguments],
                env={"PGDATA": path, "PATH": os.defpath, "LC_ALL": "C"},
                cwd="/",
                input=stdin,
                stdout=log,
                stderr=log,
                pass_fds=[descriptor],
                start_new_session=True,
                user=data.stat().st_uid if as_root else None,
                group=data.stat().st_gid if as_root else None,
                extra_groups=[] if as_root else None,
            )
        return finished.returncode == 0

    def _require(self, succeeded: bool) -> None:
        if not succeeded:
            last_lines = "\n".join(self.log.read_text(errors="replace").splitlines()[-8:])
            raise EarnestError(f"The private cluster did not start. {self.log} ends:\n{last_lines}")


def _unprivileged_account() -> pwd.struct_passwd:
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")


def _reachable_by_socket(directory: Path) -> Path:
    """The directory, or a link to it if its path is too long for a socket or has a comma, where libpq splits it."""
    if len(os.fsencode(directory / _SOCKET)) <= _LONGEST_SOCKET_PATH and "," not in str(directory):
        return directory
    links = Path(f"/tmp/earnest-{os.geteuid()}")
    links.mkdir(mode=0o700, exist_ok=True)
    found = links.lstat()
    if (found.st_uid, stat.filemode(found.st_mode)[4:]) != (os.geteuid(), "------"):
        raise EarnestError(f"{links} is not private to you. Remove it, or choose a shorter EARNEST_HOME.")
    link = links / hashlib.sha256(os.fsencode(directory)).hexdigest()[:16]
    with suppress(FileExistsError):
        link.symlink_to(directory)
    return link
