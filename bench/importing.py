"""`earnest import`, against COPY of the finished rows into a table with the same indexes."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bench.stage import USERS, Result, Stage, execute, program
from earnest.errors import EarnestError

_COLUMNS = "user_id, slot, occurred_at, arrived_at, local_date, arrived_on, value, kind, source, ref"


def _write_files(ours: Path, theirs: Path, rows: int) -> None:
    """In the order of a log, by time and with the users mixed, which gives a batch no rows of one user to share."""
    draw = random.Random(1)
    start = datetime(2020, 1, 1, tzinfo=UTC)
    with ours.open("w") as samples, theirs.open("w") as finished:
        samples.write("user,kind,occurred_at,value\n")
        for row in range(rows):
            user, value, at = (
                draw.randint(1, USERS),
                draw.randint(0, 3000),
                (start + timedelta(seconds=row)).isoformat(),
            )
            samples.write(f"user-{user},steps,{at},{value}\n")
            finished.write(f"{user}\t{at}\t{at}\t{at}\t{at[:10]}\t{at[:10]}\t{value}\tsteps\t\t\n")


def _timed(command: list[str], url: str) -> tuple[float, float]:
    """Seconds, and the process's peak memory in MB."""
    execute(url, "checkpoint")
    started = time.monotonic()
    child = subprocess.Popen(command, env=os.environ | {"EARNEST_DATABASE_URL": url}, stdout=sys.stderr)
    _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        raise EarnestError(f"{Path(command[0]).name} failed.")
    return time.monotonic() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def importing(stage: Stage) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as directory, stage.earnest() as url:
        ours, theirs = Path(directory, "samples.csv"), Path(directory, "finished.tsv")
        _write_files(ours, theirs, stage.rows)
        execute(url, "create table copied (like earnest_private.samples including all)")
        copy_seconds, _ = _timed([program("psql"), "-X", "-c", f"\\copy copied ({_COLUMNS}) from '{theirs}'", url], url)
        execute(url, "drop table copied")
        seconds, memory = _timed([sys.executable, "-m", "earnest", "import", str(ours)], url)
        if execute(url, "select count(*) from earnest.samples") != stage.rows:
            raise EarnestError("The import did not store every row.")
    work = f"import of {stage.rows:,} rows"
    yield Result(work, stage.rows / seconds, "COPY, with the same indexes", stage.rows / copy_seconds, "/s", 0.4)
    yield Result("its peak memory", memory, "the limit", 200, " MB", 1, lower_is_better=True)
