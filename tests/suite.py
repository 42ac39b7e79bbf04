"""What `./run test` does: lint and types, then pytest on the oldest and the newest PostgreSQL side by side."""

import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import extensions
from earnest import postgresql
from earnest.errors import EarnestError

CHECKS = ("ruff check", "ruff format --check", "mypy")
ALIKE_ON_EVERY_VERSION = ("tests/py/test_packaging.py", "tests/py/test_import_reading.py")


def majors_to_test():
    """Installs the servers and their extensions. Outside CI, a version that cannot be had is left out."""
    named = os.environ.get("EARNEST_TEST_POSTGRES")
    if named and named not in map(str, postgresql.SUPPORTED):
        raise EarnestError(f"EARNEST_TEST_POSTGRES is {named!r}. Name one major version, from 15 to 18.")
    servers = {}
    for major in [int(named)] if named else [min(postgresql.SUPPORTED), max(postgresql.SUPPORTED)]:
        try:
            servers[major] = postgresql.find_or_install(major)
        except EarnestError:
            if named or os.environ.get("CI"):
                raise
            print(f"PostgreSQL {major} could not be installed, so it is not tested.", file=sys.stderr)
    if not servers:
        found = postgresql.find_or_install()
        servers[postgresql.major_version(found)] = found
    extensions.install(servers.values())
    return list(servers)


def failed_checks():
    for check in CHECKS:
        print(f"--- {check}", flush=True)
        if subprocess.run([sys.executable, "-m", *shlex.split(check)]).returncode:
            yield check


def start_pytest(major, arguments, output):
    return subprocess.Popen(
        [sys.executable, "-m", "pytest", "-o", f"cache_dir=.pytest_cache/{major}", *arguments],
        env=os.environ | {"EARNEST_TEST_POSTGRES": str(major)},
        stdin=output and subprocess.DEVNULL,
        stdout=output,
        stderr=output,
    )


def failed_suites(majors, arguments):
    """The first run has the terminal. The other's output is held back until then, so that the two do not mix."""
    with ExitStack() as stack:
        outputs = [None] + [stack.enter_context(tempfile.TemporaryFile("w+", errors="replace")) for _ in majors[1:]]
        once = [f"--ignore={path}" for path in ALIKE_ON_EVERY_VERSION]
        runs = [
            (major, out, start_pytest(major, [*arguments, *(once if out else [])], out))
            for major, out in zip(majors, outputs, strict=True)
        ]
        for major, output, process in runs:
            print(f"--- pytest on PostgreSQL {major}", flush=True)
            while process.returncode is None:
                # Ctrl-C reaches pytest too, which needs a moment to stop its servers.
                with suppress(KeyboardInterrupt):
                    process.wait()
            if output:
                output.seek(0)
                print(output.read(), end="", flush=True)
            if process.returncode:
                yield f"pytest on PostgreSQL {major}"


def main(arguments):
    os.chdir(Path(__file__).resolve().parent.parent)
    try:
        majors = majors_to_test()
    except EarnestError as error:
        sys.exit(f"Error: {error}")
    if failed := [*failed_checks(), *failed_suites(majors, arguments)]:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
