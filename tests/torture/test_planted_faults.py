"""The ordinary tests notice when a lock, a unique index or a check is taken out of the product."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from planted_faults import FAULTS

pytestmark = pytest.mark.once

HERE = Path(__file__).resolve().parent


def first_failure(tests, plant=""):
    """The id of the first test that fails, or None. An error in a fixture is no catch, and fails the trial."""
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-xq", "-rfE", "-p", "planted_faults", "-p", "no:cacheprovider", *tests],
        cwd=HERE.parent.parent,
        env=os.environ | {"EARNEST_TEST_PLANT": plant, "PYTHONPATH": f"{HERE}{os.pathsep}{HERE.parent}"},
        capture_output=True,
        text=True,
    )
    failed = re.search(r"^FAILED (.+?)(?: - .*)?$", run.stdout, re.MULTILINE)
    assert failed or run.returncode == 0, run.stdout + run.stderr
    return failed and failed[1]


def test_each_fault_names_a_guard_and_tests_that_exist(db):
    for fault in FAULTS:
        with db.transaction(force_rollback=True):
            db.execute(fault.plant)
            assert db.execute("select pg_current_xact_id_if_assigned()").fetchone() != (None,), fault.name
        assert all((HERE.parent.parent / path).exists() for path in fault.tests), fault.name


@pytest.mark.full
def test_every_planted_fault_is_caught_by_the_tests_of_its_domain(report):
    with ThreadPoolExecutor(2) as threads:
        catches = dict(zip(FAULTS, threads.map(lambda f: first_failure(f.tests, f.plant), FAULTS), strict=True))
    missed = [fault.name for fault, test in catches.items() if not test]
    report(f"planted faults: {len(FAULTS) - len(missed)} of {len(FAULTS)} caught")
    for fault, test in catches.items():
        report(f"  {fault.name}: {test or 'MISSED'}")
    assert missed == []
    # A file of pgTAP is one test, which pytest finds by the file's name alone.
    witnesses = {re.sub(r"\.sql::.*", ".sql", test) for test in catches.values()}
    assert first_failure(sorted(witnesses)) is None, "it fails with no fault planted"
