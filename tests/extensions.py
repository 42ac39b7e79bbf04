"""Finds or installs the two extensions that only the tests use: pgTAP and plpgsql_check."""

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


def install_for(bin_directory):
    """Only Debian packages the two."""
    if not bin_directory.is_relative_to(_DEBIAN):
        return
    major = bin_directory.parent.name
    pgtap, plpgsql_check = f"postgresql-{major}-pgtap", f"postgresql-{major}-plpgsql-check"
    if not (pgtap_script() and (_DEBIAN / major / "lib/plpgsql_check.so").exists()):
        postgresql.apt_install(pgtap, plpgsql_check)
    if not pgtap_script():
        print(f"Unpacking {pgtap} into {_UNPACKED}, which takes no root", file=sys.stderr)
        _UNPACKED.mkdir(exist_ok=True)
        subprocess.run(f"apt-get download {pgtap} && dpkg --extract {pgtap}_*.deb .", shell=True, cwd=_UNPACKED)
