"""Each trial here runs short and with a fixed seed among the tests, and at full length under `./run torture`."""

import os
import secrets
from pathlib import Path

import pytest

FULL = os.environ.get("EARNEST_TEST_TORTURE") == "full"
SEED = int(os.environ.get("EARNEST_TEST_SEED") or (secrets.randbelow(10**9) if FULL else 1))

_findings = []

pytest.register_assert_rewrite("aftermath")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent) and item.get_closest_marker("once"):
            item.add_marker(pytest.mark.waits)
        if FULL:
            item.add_marker(pytest.mark.timeout(3600))
        elif item.get_closest_marker("full"):
            item.add_marker(pytest.mark.skip(reason="only under ./run torture"))


@pytest.fixture
def seed():
    print(f"Repeat this with EARNEST_TEST_SEED={SEED}")
    return SEED


@pytest.fixture(scope="session")
def scale():
    """`scale(short, full)` is the one that applies."""
    return lambda short, full: full if FULL else short


@pytest.fixture(scope="session")
def report():
    """`report(line)` says what a trial measured, at the end of a full run."""
    return _findings.append


def pytest_terminal_summary(terminalreporter):
    if FULL:
        terminalreporter.section(f"seed {SEED}")
        for line in _findings:
            terminalreporter.line(line)
