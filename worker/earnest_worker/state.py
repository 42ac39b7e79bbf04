"""What the parts of a worker share."""

import logging
import time
from dataclasses import dataclass, field

from earnest.errors import reason

SECONDS_IDLE = 0.2

_log = logging.getLogger("earnest.worker")


@dataclass
class State:
    stopping: bool = False
    failures: dict[str, str] = field(default_factory=dict)
    """The standing error of each part that fails as a whole, so that it is logged once and not at every try."""
    giving_way_until: float = 0
    """To an install, which may need a lock that a slow step holds."""

    @property
    def bars_slow_steps(self) -> bool:
        return self.stopping or time.monotonic() < self.giving_way_until

    def stop(self) -> None:
        self.stopping = True

    def rest(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while not self.stopping and time.monotonic() < until:
            time.sleep(SECONDS_IDLE)

    def note_failure(self, subject: str, error: Exception) -> None:
        message = reason(error)
        if self.failures.get(subject) != message:
            _log.error("%s failed: %s", subject, message)
        self.failures[subject] = message

    def note_success(self, subject: str) -> None:
        if self.failures.pop(subject, None):
            _log.warning("%s is back", subject.capitalize())
