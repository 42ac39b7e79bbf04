import os
import signal
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from api import refusal, serving, value
from earnest.file_locks import is_locked
from foreground import CHECKOUT, eventually

pytestmark = pytest.mark.once

BALANCES = "/v1/users/{user}/balances"


def scrape(api, key=None):
    """{(name, its labels' values in the order of their names): value}"""
    response = api.call("GET", "/metrics", key=key)
    assert response.headers["Content-Type"].startswith("text/plain; version=0.0.4"), response.text
    samples = [sample for family in text_string_to_metric_families(response.text) for sample in family.samples]
    series = {(sample.name, *(label for _, label in sorted(sample.labels.items()))): sample.value for sample in samples}
    assert len(series) == len(samples)
    return series


def test_a_key_with_the_scope_reads_the_gauges_and_no_label_names_a_user(db, database_url):
    db.execute("""
        select tests.set_clock('2026-06-01T12:00Z'), earnest.upsert_user('secret-ann', telegram_id => 7);
        select tests.report(tests.sample('secret-ann', '2026-06-01T12:00Z')), earnest.run_reconciliation();
        select earnest.send_message('secret-ann', 'Hello', 'k'), tests.set_clock('2026-06-01T12:01Z');
        update earnest_private.outbox_messages set status = 'dead', finished_at = now();
    """)
    scraper = value(db, "select earnest.create_api_key('scraper', '{metrics}')")
    reader = value(db, "select earnest.create_api_key('reader', '{read}')")
    with serving(database_url) as api:
        assert refusal(api.get("/metrics", headers={"Authorization": ""})) == (401, "unauthorized")
        assert refusal(api.call("GET", "/metrics", key="wrong")) == (401, "unauthorized")
        assert refusal(api.call("GET", "/metrics", key=reader)) == (403, "forbidden")
        for path in ("/v1/users/secret-ann/balances", "/v1/users/secret-bob/balances", "/secret", "/console/secret"):
            api.get(path)
        api.request("PATCH", "/secret")

        series = scrape(api, scraper)
        assert "secret" not in str(series)
        expected = {
            ("earnest_http_requests_total", "GET", BALANCES, "200"): 1,
            ("earnest_http_requests_total", "GET", BALANCES, "404"): 1,
            ("earnest_http_requests_total", "other", "other", "404"): 1,
            ("earnest_http_request_seconds_count", "GET", BALANCES): 2,
            ("earnest_queue_due_rows", "arrivals"): 1,
            ("earnest_queue_oldest_due_seconds", "arrivals"): 60,
            ("earnest_dead_messages", "dead"): 1,
            ("earnest_unknown_payouts",): 0,
            ("earnest_reconciliation_age_seconds",): 60,
        }
        assert {name: series.get(name) for name in expected} == expected

        manual = (CHECKOUT / "docs/metrics.md").read_text()
        assert {name for name, *_ in series if f"`{name}`" not in manual} == {
            f"earnest_http_request_seconds_{part}" for part in ("bucket", "count", "sum")
        }

        db.execute("select earnest.revoke_api_key('scraper')")
        assert refusal(api.call("GET", "/metrics", key=scraper)) == (401, "unauthorized")


def test_the_counts_of_two_processes_add_up_and_outlive_them(db, database_url):
    db.execute("select earnest.upsert_user('ann')")
    with serving(database_url) as api:
        master = api.process.pid

        def processes():
            return [int(pid) for pid in Path(f"/proc/{master}/task/{master}/children").read_text().split()]

        def ask(times):
            for _ in range(times):
                assert api.get("/v1/users/ann/balances", headers={"Connection": "close"}).is_success

        [first] = processes()
        ask(3)
        # Gunicorn starts one more process. With the first stopped, the second must answer.
        api.process.send_signal(signal.SIGTTIN)
        eventually(lambda: len(processes()) == 2)
        os.kill(first, signal.SIGSTOP)
        try:
            ask(4)
            counted = "earnest_http_requests_total", "GET", BALANCES, "200"
            assert scrape(api)[counted] == 7
        finally:
            os.kill(first, signal.SIGKILL)
        eventually(lambda: first not in processes())
        assert scrape(api)[counted] == 7


def test_an_api_removes_the_counts_of_one_that_was_killed_and_leaves_those_of_one_that_runs(database_url, tmp_path):
    def directories():
        return set(tmp_path.glob("earnest-counts-*"))

    with serving(database_url, TMPDIR=str(tmp_path)) as running:
        [kept] = directories()
        with serving(database_url, TMPDIR=str(tmp_path)) as killed:
            [left] = directories() - {kept}
            killed.process.kill()
        eventually(lambda: not is_locked(left))
        assert directories() == {kept, left}
        with serving(database_url, TMPDIR=str(tmp_path)):
            assert directories() & {kept, left} == {kept}
        assert scrape(running)["earnest_http_requests_total", "GET", "/healthz", "200"] == 1
    assert directories() == set()
