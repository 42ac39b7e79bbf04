"""Sets off effects, and carries them out without the cost of starting a worker."""

import asyncio

from api import member_url, unique
from earnest.keyring import KeyRing
from earnest_worker.effects import Effects
from earnest_worker.state import State


def carry(url):
    """One pass of the worker's carriers, in this process. Returns the failures that it logged."""
    state = State()
    with Effects(member_url(url, "earnest_worker"), state) as effects:
        asyncio.run(effects.run(once=True))
    return state.failures


def subscribe(conn, name, url):
    """Returns the signing secret."""
    secret, encrypted = KeyRing.configured().new_webhook_secret(name)
    conn.execute("select earnest.create_webhook(%s, %s, %s)", [name, url, encrypted])
    return secret


def grant(conn, times=1):
    conn.execute("select earnest.create_currency('PTS', 0), earnest.upsert_user('ann')")
    conn.execute(
        "select earnest.grant_reward('ann', 'PTS', n, %s::text || n, memo => 'Grüße 🎉') from generate_series(1, %s) n",
        [unique(), times],
    )


def outcomes(conn):
    return conn.execute("select status, last_error from earnest.outbox order by lane, created_at").fetchall()
