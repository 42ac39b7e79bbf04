"""Serves long reads from a streaming replica. The primary checks the caller, and answers if the replica cannot."""

import logging
import time
from typing import Any

import psycopg

from earnest.errors import read_refusal
from earnest.pool import Database
from earnest_api.operation import Operation

_SECONDS_TO_REST = 10

_log = logging.getLogger("earnest.api")


class Replica:
    def __init__(self, primary: Database, replica: Database) -> None:
        self._primary, self._replica = primary, replica
        self._resting_until = 0.0

    def answer(self, operation: Operation, credential: object, arguments: dict[str, Any]) -> str | None:
        """None if the primary must."""
        if time.monotonic() < self._resting_until:
            return None
        [(caller, position)] = self._primary.rows(operation.admission, [credential])
        try:
            statement = operation.replica_statement(tuple(arguments))
            [(answer,)] = self._replica.rows(statement, [caller, *arguments.values(), position])
        except psycopg.Error as error:
            # A refusal may only mean that the replica has yet to hear of that user.
            if not (read_refusal(error) or isinstance(error, psycopg.DataError)):
                self._resting_until = time.monotonic() + _SECONDS_TO_REST
                _log.warning("The replica is unavailable: %s", error.diag.message_primary or error)
            return None
        return None if answer is None else str(answer)
