import re
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from foreground import Up

pytestmark = pytest.mark.waits

CHECKOUT = Path(__file__).resolve().parents[2]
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


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments, "--no-deps", "--no-index"], check=True)


@pytest.mark.parametrize("source", [str(CHECKOUT), f"git+{CHECKOUT.as_uri()}"], ids=["wheel", "git-url"])
def test_up_works_when_installed_outside_the_checkout(source, private, tmp_path):
    if source.startswith("git+") and not (CHECKOUT / ".git").exists():
        pytest.skip("this copy is not a git repository")
    pip("wheel", "--no-build-isolation", "--wheel-dir", tmp_path, source)
    venv.create(tmp_path / "env", symlinks=True)
    pip("--python", tmp_path / "env/bin/python", "install", *tmp_path.glob("*.whl"))
    # This lends the dependencies with no download. The link to the checkout is a .pth itself, and is not followed.
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    with Up([tmp_path / "env/bin/earnest"], cwd=tmp_path) as up:
        assert up.request("POST", "/v1/currencies", json={"code": "gold", "decimals": 0}).is_success
        assert up.stop() == 0


@pytest.mark.skipif(Path(sys.prefix) != CHECKOUT / ".venv", reason="./run would first have to install packages")
def test_run_passes_its_arguments_on_and_keeps_the_working_directory(empty_database_url, tmp_path, monkeypatch):
    monkeypatch.setenv("EARNEST_DATABASE_URL", empty_database_url)
    (tmp_path / "my query.sql").write_text("select 42")
    finished = subprocess.run([CHECKOUT / "run", "psql", "-XAtf", "my query.sql"], cwd=tmp_path, capture_output=True)
    assert (finished.stdout, finished.stderr) == (b"42\n", b"")
