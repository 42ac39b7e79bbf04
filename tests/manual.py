"""Runs the `sh` and `sql` blocks of a page, in order. An `output` block is what the block before it prints, with … for
what varies. `text` blocks are not run."""

import os
import re
import shlex
import subprocess
import sys

from foreground import CHECKOUT

END = "-- end of block --"


def examples(page):
    """(language, code, expected output or None)"""
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    assert {language for language, _ in blocks} <= {"sh", "sql", "output", "text"}
    return [
        (language, code, text if following == "output" else None)
        for (language, code), (following, text) in zip(blocks, [*blocks[1:], ("", "")], strict=False)
        if language in ("sh", "sql")
    ]


def as_one_script(blocks):
    """One shell for the page, and one psql for each run of SQL blocks, so that variables carry over."""
    script = "set -euo pipefail\n"
    in_psql = False
    for language, code, _ in blocks:
        if (language == "sql") != in_psql:
            script += "END_SQL\n" if in_psql else "earnest psql -Xq -P footer=off -v ON_ERROR_STOP=1 <<'END_SQL'\n"
            in_psql = not in_psql
        script += code + ("\\echo" if in_psql else "echo") + f" '{END}'\n"
    return script + "END_SQL\n" * in_psql


def trimmed(text):
    return "\n".join(line.rstrip() for line in text.strip("\n").splitlines())


def run_blocks(blocks, directory, port, env):
    """In a directory that stands in for the checkout, with the API at that port."""
    for name in ("run", "earnest"):
        (directory / name).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m earnest "$@"\n')
        (directory / name).chmod(0o755)
    (directory / "examples").symlink_to(CHECKOUT / "examples")
    (directory / ".venv").symlink_to(sys.prefix)

    done = subprocess.run(
        ["bash", "-c", as_one_script(blocks).replace("127.0.0.1:8080", f"127.0.0.1:{port}")],
        env=os.environ | env | {"PATH": f"{directory}:{os.environ['PATH']}", "no_proxy": "*"},
        cwd=directory,
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
    for (_, _, expected), printed in zip(blocks, done.stdout.split(f"{END}\n")[:-1], strict=True):
        pattern = ".*?".join(map(re.escape, trimmed(expected or "").split("…")))
        if expected and not re.fullmatch(pattern, trimmed(printed)):
            assert trimmed(printed) == trimmed(expected), f"It printed:\n{printed}\nThe page shows:\n{expected}"
