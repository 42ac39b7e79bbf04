import re
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from foreground import CHECKOUT, Up, eventually
from wheels import build_wheel, install

pytestmark = pytest.mark.waits

PYPROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
WANTED = {
    "run": PYPROJECT["project"]["dependencies"] + PYPROJECT["build-system"]["requires"],
    "test": PYPROJECT["project"]["dependencies"] + PYPROJECT["project"]["optional-dependencies"]["test"],
}


def pins(lock):
    return dict(re.findall(r"^(\S+)==(\S+)", (CHECKOUT / f"requirements/{lock}.txt").read_text(), re.MULTILINE))


@pytest.mark.parametrize("lock", WANTED)
def test_the_lock_file_satisfies_pyproject_and_names_no_host(lock):
    pinned = pins(lock)
    for requirement in map(Requirement, WANTED[lock]):
        assert pinned[canonicalize_name(requirement.name)] in requirement.specifier
    assert "://" not in (CHECKOUT / f"requirements/{lock}.txt").read_text()


def test_the_tests_run_on_the_versions_that_users_get():
    for_users = pins("run")
    assert pins("test") | for_users == for_users | pins("test")


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sdist")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", directory], cwd=CHECKOUT, check=True
    )
    [sdist] = directory.iterdir()
    return sdist


@pytest.fixture(scope="module")
def wheel(sdist, tmp_path_factory):
    return build_wheel(sdist, tmp_path_factory.mktemp("wheel"))


def files_in(directory, packed_as):
    files = [path for path in (CHECKOUT / directory).rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    return {f"{packed_as}/{path.relative_to(CHECKOUT / directory)}" for path in files}


def test_the_wheel_holds_the_packages_their_sql_and_the_licence_and_nothing_else(wheel):
    about = f"earnest-{PYPROJECT['project']['version']}.dist-info"
    with zipfile.ZipFile(wheel) as archive:
        assert set(archive.namelist()) == {
            *files_in("earnest", "earnest"),
            *files_in("sql", "earnest/sql"),
            *files_in("api/earnest_api", "earnest_api"),
            *files_in("worker/earnest_worker", "earnest_worker"),
            *(f"{about}/{name}" for name in ("METADATA", "RECORD", "WHEEL", "entry_points.txt", "licenses/LICENSE")),
        }
        assert {Path(name).suffix for name in archive.namelist()} == {
            "",
            ".txt",
            ".py",
            ".sql",
            ".html",
            ".css",
            ".svg",
        }
        assert archive.read(f"{about}/licenses/LICENSE").startswith(b"MIT License")
        assert b"License-Expression: MIT" in archive.read(f"{about}/METADATA")


def test_the_sdist_holds_the_sources_and_the_manual_and_nothing_else(sdist):
    with tarfile.open(sdist) as archive:
        assert {Path(name).parts[1] for name in archive.getnames()} == {
            *("earnest", "api", "worker", "sql", "docs", "examples"),
            *("README.md", "CHANGELOG.md", "LICENSE", "pyproject.toml", "PKG-INFO", ".gitignore"),
        }


@pytest.mark.parametrize("source", ["wheel", "git-url"])
def test_a_sample_is_paid_and_the_console_loads_outside_the_checkout(source, wheel, private, tmp_path):
    if source == "git-url":
        if not (CHECKOUT / ".git").exists():
            pytest.skip("this copy is not a git repository")
        wheel = build_wheel(f"git+{CHECKOUT.as_uri()}", tmp_path)
    task = {"task": "walk", "currency": "gold", "amount": "10", "arrival_kind": "steps"}
    sample = {"user": "ann", "kind": "steps", "occurred_at": datetime.now(UTC).isoformat()}

    with Up([install(wheel, tmp_path / "env")], cwd=tmp_path, env={"WEB_CONCURRENCY": "1"}) as up:
        up.request("POST", "/v1/currencies", json={"code": "gold", "decimals": 0}).raise_for_status()
        up.request("POST", "/v1/tasks", json=task | {"starts_on": "2025-01-01"}).raise_for_status()
        up.request("POST", "/v1/arrivals", json=[sample]).raise_for_status()
        eventually(lambda: up.request("GET", "/v1/users/ann/balances/gold").json() == {"balance": "10"})

        page = up.request("GET", "/console/sign-in").raise_for_status().text
        assets = [up.request("GET", path).raise_for_status() for path in re.findall(r'<link [^>]*href="(.+?)"', page)]
        assert {asset.headers["Content-Type"].partition(";")[0] for asset in assets} == {"text/css", "image/svg+xml"}
        assert up.stop() == 0


@pytest.mark.skipif(Path(sys.prefix) != CHECKOUT / ".venv", reason="./run would first have to install packages")
def test_run_passes_its_arguments_on_and_keeps_the_working_directory(empty_database_url, tmp_path, monkeypatch):
    monkeypatch.setenv("EARNEST_DATABASE_URL", empty_database_url)
    (tmp_path / "my query.sql").write_text("select 42")
    finished = subprocess.run([CHECKOUT / "run", "psql", "-XAtf", "my query.sql"], cwd=tmp_path, capture_output=True)
    assert (finished.stdout, finished.stderr) == (b"42\n", b"")
