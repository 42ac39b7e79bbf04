"""Clients retry with their keys while processes are killed, answers are lost and transactions are left open."""

import os
import random
import signal
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress

import aftermath
import psycopg
import pytest
from machines import Api, Proxy, Supervisor, database_proxy, install, machine, url_at, worker
from traffic import REGULARS, HttpDoor, Outside, Traffic, open_programme

from foreground import eventually

pytestmark = pytest.mark.once

_A_FIRST_ANSWER = b'"replayed":false'


class Deployment:
    """An API and two workers under a supervisor, each behind a proxy. Each method is a fault."""

    def __init__(self, stack, outside, chance):
        self._chance = chance
        self._server = stack.enter_context(machine())
        name = install(self._server)
        self.url = self._server.url(name)
        self.key = open_programme(self.url, outside)
        self._api_line, self._worker_line = (stack.enter_context(database_proxy(self._server)) for _ in range(2))
        self._api = stack.enter_context(Api(url_at(self._api_line.port, name, "earnest_api_login")))
        worker_url = url_at(self._worker_line.port, name, "earnest_worker_login")
        self._workers = [stack.enter_context(worker(worker_url)) for _ in range(2)]
        self.services = [self._api, *self._workers]
        self.front = stack.enter_context(Proxy(self._api.port))
        self._supervisor = stack.enter_context(Supervisor(self._server, *self.services))

    def kill_the_api(self):
        self._api.kill()

    def kill_a_worker(self):
        self._workers.reverse()
        self._workers[0].kill()

    def kill_postgresql(self):
        self._supervisor.kill_server()

    def kill_a_backend(self):
        """PostgreSQL then ends all the others, and recovers by itself."""
        with closing(eventually(self._connect)) as conn, suppress(ProcessLookupError):
            os.kill(conn.info.backend_pid, signal.SIGKILL)

    def lose_an_answer_to_a_client(self):
        self.front.cut(_A_FIRST_ANSWER)

    def lose_an_answer_to_the_api(self):
        self._api_line.cut(_A_FIRST_ANSWER)

    def lose_a_claim_of_a_worker(self):
        self._worker_line.cut(self._chance.choice([b"sendMessage", b"transaction.posted", b"USDT"]))

    def leave_a_transaction_open(self, seconds=None):
        """It holds a user and a posting, and then its connection goes away."""
        conn = eventually(self._connect)
        with suppress(psycopg.OperationalError):
            conn.execute("select earnest.grant_reward(%s, 'PTS', 1, 'open')", [self._chance.choice(REGULARS)])
            time.sleep(seconds or self._chance.uniform(0.3, 1.2))
        conn.close()

    def _connect(self):
        with suppress(psycopg.OperationalError):
            return psycopg.connect(self.url)


FAULTS = [name for name in vars(Deployment) if not name.startswith("_")]


def test_each_acknowledged_write_is_there_once_after_faults(monkeypatch, seed, scale, report):
    chance = random.Random(seed)
    faults = FAULTS * scale(1, 200 // len(FAULTS))
    chance.shuffle(faults)
    with ExitStack() as stack:
        outside = Outside(stack, monkeypatch)
        outside.crypto_pay.faults.extend(chance.choices([None, "hang up after", "500 after"], [18, 1, 1], k=5000))
        deployment = Deployment(stack, outside, chance)
        with Traffic([HttpDoor([deployment.front.port], deployment.key) for _ in range(6)], seed) as traffic:
            traffic.go_on(100)
            for fault in faults:
                getattr(deployment, fault)()
                # With none, the next fault strikes during the recovery from this one.
                traffic.go_on(chance.choice([0, 20, 40, 60]))
            # For longer than the API lets a request wait.
            deployment.leave_a_transaction_open(scale(0.6, 12))
            traffic.go_on(50)
        effects = aftermath.check(deployment.url, traffic, outside, skip_leases=scale(True, False))
        assert [service.log for service in deployment.services if "Traceback" in service.log] == []

    # An answer that was lost after the commit comes back as a replay, unless its client gave up.
    lost = Counter(faults)["lose_an_answer_to_a_client"] + Counter(faults)["lose_an_answer_to_the_api"]
    replays = [
        write for write in traffic.acknowledged if isinstance(write.answer, dict) and write.answer.get("replayed")
    ]
    assert lost < 10 or sum(write.failures > 0 for write in replays) >= lost // 2
    report(f"{len(faults)} faults: {traffic}; {effects}")
