"""The directory through which an API's processes share their counts of requests."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from earnest.file_locks import is_locked, locked

_PREFIX = "earnest-counts-"


@contextmanager
def sharing_counts() -> Iterator[None]:
    """Every process forked within holds the directory's lock, so one that is not locked is that of a killed API."""
    for left in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/"):
        # Another account's is not ours to open.
        with suppress(OSError):
            if not is_locked(left):
                shutil.rmtree(left)

    # It gets its name once it is locked, or an API that starts beside this one could remove it.
    master, draft = os.getpid(), Path(tempfile.mkdtemp())
    with locked(draft, fcntl.LOCK_SH):
        directory = draft.rename(draft.with_name(_PREFIX + draft.name))
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(directory)
        try:
            yield
        finally:
            # Each forked process leaves this way too.
            if os.getpid() == master:
                shutil.rmtree(directory, ignore_errors=True)
