"""Finds or installs what only the tests use: the extensions pgTAP and plpgsql_check, Chromium and PgBouncer."""

import shutil
import subprocess
import sys
from glob import glob
from pathlib import Path

from earnest import postgresql

_DEBIAN = Path("/usr/lib/postgresql")
_UNPACKED = Path(sys.prefix, "pgtap")
_SHARE_DIRECTORIES = (
    "/usr/share/postgresql/*",
    "/usr/pgsql-*/share",
    "/opt/homebrew/share/postgresql@*",
    "/usr/local/share/postgresql@*",
    "/home/linuxbrew/.linuxbrew/share/postgresql@*",
    f"{_UNPACKED}/usr/share/postgresql/*",
)


def pgtap_script():
    """pgTAP is plain SQL, so the script packaged for one server loads into any other. None if there is none."""
    scripts = (Path(path) for share in _SHARE_DIRECTORIES for path in glob(f"{share}/extension/pgtap--*.sql"))  # noqa: PTH207
    return next((script for script in scripts if script.name.count("--") == 1), None)


def install(bin_directories):
    """Only Debian packages the two, and plpgsql_check loads only into the server that it was built for."""
    for directory in bin_directories:
        if directory.is_relative_to(_DEBIAN) and not (pgtap_script() and _has_plpgsql_check(directory)):
            major = directory.parent.name
            postgresql.apt_install(f"postgresql-{major}-pgtap", f"postgresql-{major}-plpgsql-check")
    if not pgtap_script():
        _unpack_pgtap()


def chromium():
    """None if there is none."""
    return shutil.which("chromium") or shutil.which("chromium-browser")


def install_chromium():
    if not chromium() and "chromium" in postgresql.apt_packages("chromium"):
        postgresql.apt_install("chromium")


def pgbouncer():
    """None if there is none. Debian's is in /usr/sbin, which only root has on PATH."""
    return shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")


def install_pgbouncer():
    if not pgbouncer() and "pgbouncer" in postgresql.apt_packages("pgbouncer"):
        postgresql.apt_install("pgbouncer")


def _has_plpgsql_check(bin_directory):
    return (bin_directory.parent / "lib/plpgsql_check.so").exists()


def _unpack_pgtap():
    """Takes no root, and brings no server with it."""
    if package := next((name for name in postgresql.apt_packages("postgresql-") if name.endswith("-pgtap")), None):
        print(f"Unpacking Debian's {package} into {_UNPACKED}", file=sys.stderr)
        _UNPACKED.mkdir(exist_ok=True)
        subprocess.run(f"apt-get -qq download {package} && dpkg --extract {package}_*.deb .", shell=True, cwd=_UNPACKED)
