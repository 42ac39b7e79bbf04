"""The least that a Falcon handler can do to make a grant: no key, no checks. It is served as the API is."""

import sys
from typing import Any

import falcon
from psycopg_pool import ConnectionPool

from earnest.database import Connection
from earnest_api.server import THREADS, Gunicorn


class _Grants:
    def __init__(self, url: str) -> None:
        self._pool: ConnectionPool[Connection] = ConnectionPool(
            url, kwargs={"autocommit": True}, min_size=THREADS, open=True
        )

    def on_post(self, req: falcon.Request, resp: falcon.Response, user: str) -> None:
        body = req.get_media()
        with self._pool.connection() as conn:
            [(answer,)] = conn.execute(
                "select to_json(earnest.grant_reward(%s, %s, %s::numeric, %s))::text",
                [user, body["currency"], body["amount"], req.get_header("Idempotency-Key")],
                prepare=True,
            )
        resp.text = answer


def _create_app(url: str) -> falcon.App[Any, Any]:
    app = falcon.App()
    app.add_route("/v1/users/{user}/grants", _Grants(url))
    return app


if __name__ == "__main__":
    Gunicorn(lambda: _create_app(sys.argv[1]), sys.argv[2]).run()
