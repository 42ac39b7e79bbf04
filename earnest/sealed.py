"""The database hands out an encrypted value x in a column named sealed_x."""

import logging
from collections.abc import Iterable
from functools import cache
from typing import Any

from earnest.errors import NotConfigured
from earnest.keyring import KeyRing

_PREFIX = "sealed_"

_log = logging.getLogger("earnest")


def unseal(rows: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """With x in the place of each sealed_x. Without its key it is null, and the rest still reads."""
    # Rows with nothing to open need no key.
    ring = cache(KeyRing.configured)

    def opened(column: str, value: Any) -> Any:
        try:
            return ring().open(value) if value and column.startswith(_PREFIX) else value
        except NotConfigured as error:
            # A payout with its destination left out would look like one that needs none.
            if column == "sealed_destination":
                raise
            _log.error("%s", error)
            return None

    return [{column.removeprefix(_PREFIX): opened(column, value) for column, value in row.items()} for row in rows]
