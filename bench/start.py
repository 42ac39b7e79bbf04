"""How long the command line takes to start, against the Python that it runs on."""

import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench.stage import Result, Stage
from earnest import installer
from earnest.errors import EarnestError

_TURNS_A_ROUND = 5
_BARE = "a bare Python start"
_DRIVER = "a Python that imports click and psycopg"
_SHORT = ("status", "keys create {}", "psql -Xc select", "reconcile", "worker --once", "migrate")


def _milliseconds(command: list[str], environment: dict[str, str]) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise EarnestError(f"{' '.join(command)} failed:\n{done.stderr}")
    return (time.perf_counter() - started) * 1000


def start(stage: Stage) -> Iterator[Result]:
    earnest = str(Path(sys.executable).with_name("earnest"))
    floor = "a Python that only imports click"
    sides = {
        _BARE: [sys.executable, "-c", "pass"],
        floor: [sys.executable, "-c", "import click"],
        _DRIVER: [sys.executable, "-c", "import click, psycopg"],
        **{command: [earnest, *command.split()] for command in ("--help", *_SHORT)},
    }
    times = defaultdict(list)
    with stage.database() as url:
        installer.install(url)
        # An installed package has its bytecode. In a checkout the first turn writes it, and is not counted.
        environment = os.environ | {"EARNEST_DATABASE_URL": url, "PYTHONDONTWRITEBYTECODE": ""}
        for turn in range(1 + stage.rounds * _TURNS_A_ROUND):
            for name, command in sides.items():
                times[name].append(_milliseconds([word.replace("{}", str(turn)) for word in command], environment))
    took = {name: median(found[1:]) for name, found in times.items()}

    yield Result("earnest --help", took["--help"], _BARE, took[_BARE], " ms", 5, lower_is_better=True)
    yield Result(floor, took[floor], _BARE, took[_BARE], " ms", None, lower_is_better=True)
    for arguments in _SHORT:
        work = f"earnest {arguments.format('NAME')}"
        yield Result(work, took[arguments], _DRIVER, took[_DRIVER], " ms", None, lower_is_better=True)
