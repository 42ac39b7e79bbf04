"""The least that a Falcon handler can do to run a floor's statement. It is served as the API is."""

import sys
from typing import Any

import falcon
from psycopg_pool import ConnectionPool

from earnest.database import Connection
from earnest_api.server import Gunicorn

STATEMENTS = {
    "read": "select * from survey.floor_rows where id = %(n)s::integer",
    "page": "select * from survey.floor_rows where id >= %(n)s::integer order by id limit %(rows)s::integer",
    "write": "insert into survey.floor_rows (note) values (%(n)s::text)",
    "batch": "insert into survey.floor_rows (note) select %(n)s::text from generate_series(1, %(rows)s::integer)",
}


class _Floors:
    def __init__(self, url: str) -> None:
        self._pool: ConnectionPool[Connection] = ConnectionPool(url, kwargs={"autocommit": True}, min_size=1, open=True)

    def on_get(self, req: falcon.Request, resp: falcon.Response, floor: str) -> None:
        with self._pool.connection() as conn:
            cursor = conn.execute(STATEMENTS[floor], req.params, prepare=True)
            resp.media = cursor.fetchall() if cursor.description else []


def _create_app(url: str) -> falcon.App[Any, Any]:
    app = falcon.App()
    app.add_route("/{floor}", _Floors(url))
    return app


if __name__ == "__main__":
    Gunicorn(lambda: _create_app(sys.argv[1]), sys.argv[2]).run()
