"""Runs the manual. A page's `sh` and `sql` blocks run in order against a new `earnest up`. An `output` block is what
the block before it prints, with … for what varies. `text` blocks are not run."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import reference
from foreground import Up

CHECKOUT = Path(__file__).resolve().parents[2]
PAGES = [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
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


@pytest.mark.waits
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_print_what_the_page_shows(page, server, tmp_path):
    for name in ("run", "earnest"):
        (tmp_path / name).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m earnest "$@"\n')
        (tmp_path / name).chmod(0o755)
    blocks = examples(page)

    with server.temporary_database() as name, Up(env={"EARNEST_DATABASE_URL": server.url(name)}) as up:
        done = subprocess.run(
            ["bash", "-c", as_one_script(blocks).replace("127.0.0.1:8080", f"127.0.0.1:{up.port}")],
            env=os.environ
            | {"EARNEST_DATABASE_URL": server.url(name), "PATH": f"{tmp_path}:{os.environ['PATH']}", "no_proxy": "*"},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )

    assert done.returncode == 0, done.stderr
    for (_, _, expected), printed in zip(blocks, done.stdout.split(f"{END}\n")[:-1], strict=True):
        pattern = ".*?".join(map(re.escape, trimmed(expected or "").split("…")))
        if expected and not re.fullmatch(pattern, trimmed(printed)):
            assert trimmed(printed) == trimmed(expected)


@pytest.mark.parametrize("name", ["sql-reference", "http-reference"])
def test_the_reference_is_what_the_catalog_says(name, db):
    page, text = CHECKOUT / f"docs/{name}.md", getattr(reference, name.replace("-", "_"))(db)
    if os.environ.get("EARNEST_TEST_REWRITE"):
        page.write_text(text)
    assert page.read_text() == text, reference.__doc__


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in {heading.lower().replace(" ", "-") for heading in headings}


def test_each_guarantee_names_a_test_that_exists():
    named = set(re.findall(r"`(test_\w+)`", (CHECKOUT / "docs/guarantees.md").read_text()))
    code = "".join(path.read_text() for path in (CHECKOUT / "tests").rglob("test_*.py"))
    assert named
    assert named - set(re.findall(r"^def (test_\w+)", code, re.MULTILINE)) == set()
