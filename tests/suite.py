"""What `./run test` does: lint, types, and pytest on the oldest and the newest PostgreSQL side by side."""

import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import extensions
from earnest import postgresql
from earnest.errors import EarnestError

CHECKS = ("ruff check", "ruff format --check", "mypy")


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


def install_tools():
    extensions.install_chromium()
    extensions.install_pgbouncer()


def failed_checks():
    for check in CHECKS:
        print(f"--- {check}", flush=True)
        if subprocess.run([sys.executable, "-m", *shlex.split(check)]).returncode:
            yield check


def plan(majors, arguments):
    """The runs that take the terminal in turn, and those that go on meanwhile, each as (major, pytest's arguments)."""
    first, *others = majors
    if arguments:
        return [(first, arguments)], [(major, arguments) for major in others]
    # Two runs keep two cores busy only if neither waits, so the tests that do are a third.
    meanwhile = [(first, ["-m", "not waits"]), *((major, ["-m", "not waits and not once"]) for major in others)]
    return [(first, ["-m", "waits"])], meanwhile


class Pytest(subprocess.Popen):
    def __init__(self, major, arguments, output=None):
        self.title = f"pytest {shlex.join(arguments)} on PostgreSQL {major}"
        self.output = output
        self.interrupted = False
        super().__init__(
            [sys.executable, "-m", "pytest", "-o", f"cache_dir=.pytest_cache/{major}", *arguments],
            env=os.environ | {"EARNEST_TEST_POSTGRES": str(major)},
            stdin=output and subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )

    def failed(self):
        """Waits for the end, and prints what was held back."""
        print(f"--- {self.title}", flush=True)
        while self.returncode is None:
            try:
                self.wait()
            except KeyboardInterrupt:
                # Ctrl-C reaches pytest too, which needs a moment to stop its servers.
                self.interrupted = True
        if self.output:
            self.output.seek(0)
            print(self.output.read(), end="", flush=True)
        return self.returncode != 0


def failures(majors, arguments):
    """The output of the runs without the terminal is held back until it is free, so that none mix."""
    in_turn, meanwhile = plan(majors, arguments)
    with ExitStack() as stack:
        held = [
            Pytest(*each, stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))) for each in meanwhile
        ]
        # Only tests that wait use the tools, so the others have a head start.
        install_tools()
        yield from failed_checks()
        for each in in_turn:
            run = Pytest(*each)
            if run.failed():
                yield run.title
            if run.interrupted:
                break
        yield from (run.title for run in held if run.failed())


def main(arguments):
    os.chdir(Path(__file__).resolve().parent.parent)
    try:
        majors = majors_to_test()
    except EarnestError as error:
        sys.exit(f"Error: {error}")
    torture = os.environ.get("EARNEST_TEST_TORTURE")
    if torture or arguments:
        install_tools()
    if torture:
        sys.exit(Pytest(majors[0], ["-o", "testpaths=tests/torture", "-v", *arguments]).failed())
    if failed := list(failures(majors, arguments)):
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
