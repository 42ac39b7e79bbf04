"""Finds PostgreSQL's programs, or installs them from Debian's, Homebrew's or conda-forge's packages."""

import os
import re
import shlex
import shutil
import stat
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from earnest.errors import EarnestError

SUPPORTED = (18, 17, 16, 15)

_SYSTEM_DIRECTORIES = (
    "/usr/lib/postgresql/{}/bin",
    "/usr/pgsql-{}/bin",
    "/opt/homebrew/opt/postgresql@{}/bin",
    "/usr/local/opt/postgresql@{}/bin",
    "/home/linuxbrew/.linuxbrew/opt/postgresql@{}/bin",
    "/opt/earnest/postgresql-{}/bin",
)


def find_or_install(major: int | None = None) -> Path:
    """The directory that holds the programs of this major version, or of any supported one."""
    majors = (major,) if major else SUPPORTED
    installers = [_from_debian, _from_homebrew, _from_conda_forge]
    while not (directory := find(majors)):
        if not installers:
            raise EarnestError(
                f"PostgreSQL {major or '15 to 18'} was not found, and could not be installed with apt-get, brew,"
                " micromamba or conda. Install it and put its bin directory on PATH, or set EARNEST_DATABASE_URL."
            )
        installers.pop(0)(majors)
    return directory


def apt_install(*packages: str) -> bool:
    """False where there is no apt-get, or no right to use it."""
    return _apt_get("update") and _apt_get("install", "--yes", "--no-install-recommends", *packages)


def apt_packages(prefix: str) -> list[str]:
    """The names that apt offers with this prefix: none where there is no apt."""
    if not shutil.which("apt-cache"):
        return []
    if "Candidate" not in _output("apt-cache", "policy", "postgresql"):
        _apt_get("update")
    return _output("apt-cache", "pkgnames", prefix).split()


def find(majors: Sequence[int]) -> Path | None:
    for directory in _candidates(majors):
        if shutil.which(directory / "postgres") and _server_can_reach(directory) and major_version(directory) in majors:
            return directory
    return None


def major_version(directory: Path) -> int | None:
    version = re.search(r"\) (\d+)", _output(directory / "postgres", "--version"))
    return int(version[1]) if version else None


def _candidates(majors: Sequence[int]) -> Iterator[Path]:
    yield from (Path(directory, "postgres").resolve().parent for directory in os.get_exec_path())
    for major in majors:
        yield from (Path(pattern.format(major)) for pattern in _SYSTEM_DIRECTORIES)
        yield _conda_prefix(major) / "bin"


def _server_can_reach(directory: Path) -> bool:
    """Root's server runs under another account, which cannot load programs from beneath /root."""
    return os.geteuid() != 0 or all(path.stat().st_mode & stat.S_IXOTH for path in directory.resolve().parents)


def _conda_prefix(major: int) -> Path:
    base = Path("/opt") if os.geteuid() == 0 else Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    return base / "earnest" / f"postgresql-{major}"


def _from_debian(majors: Sequence[int]) -> None:
    offered = apt_packages("postgresql-")
    if package := next((name for major in majors if (name := f"postgresql-{major}") in offered), None):
        apt_install(package)


def _from_homebrew(majors: Sequence[int]) -> None:
    if shutil.which("brew"):
        _announce_and_run("brew", "install", f"postgresql@{majors[0]}")


def _from_conda_forge(majors: Sequence[int]) -> None:
    conda = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    if not conda:
        return
    prefix = _conda_prefix(majors[0])
    # An environment cannot be moved, so the link is what says that it is complete.
    files = prefix.with_suffix(".files")
    shutil.rmtree(files, ignore_errors=True)
    options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix", str(files)]
    if _announce_and_run(conda, "create", *options, f"postgresql={majors[0]}"):
        prefix.unlink(missing_ok=True)
        prefix.symlink_to(files.name)


def _apt_get(*arguments: str) -> bool:
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    command = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", *arguments]
    return all(map(shutil.which, [*sudo, "apt-get"])) and _announce_and_run(*command)


def _announce_and_run(*command: str) -> bool:
    print(f"Setting up PostgreSQL: {shlex.join(command)}", file=sys.stderr, flush=True)
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, umask=0o022).returncode == 0


def _output(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"LC_ALL": "C"}).stdout
