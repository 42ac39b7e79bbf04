"""/metrics, in Prometheus's format: the requests of all of this API's processes, and the database's gauges."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import falcon
import msgspec
from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, generate_latest, values
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from earnest.pool import Database
from earnest_api.arguments import read_bearer
from earnest_api.problems import Problem

_GAUGES = b"""
    select case when earnest.authorize($1, 'metrics') then (
        select json_agg(json_build_array(name, labels, value::float8, help)) from earnest.metrics
    ) end::text
"""
_METHODS = {"GET", "HEAD", "PUT", "POST", "DELETE", "OPTIONS"}


@dataclass(eq=False)
class _Gauges(Collector):
    rows: list[tuple[str, dict[str, str], float, str]]

    def collect(self) -> Iterator[Metric]:
        gauges: dict[str, Metric] = {}
        for name, labels, value, description in self.rows:
            gauges.setdefault(name, Metric(name, description, "gauge")).add_sample(name, labels, value)
        yield from gauges.values()


class Metrics:
    """Also Falcon middleware. The processes share their counts through PROMETHEUS_MULTIPROC_DIR."""

    def __init__(self, database: Database) -> None:
        # The library chooses as it is imported, which is before there is a directory.
        values.ValueClass = values.get_value_class()  # type: ignore[no-untyped-call]
        self._database = database
        self._requests = Counter("earnest_http_requests", "Requests.", ["method", "route", "status"], registry=None)
        self._seconds = Histogram(
            "earnest_http_request_seconds",
            "The time that requests took.",
            ["method", "route"],
            buckets=(0.005, 0.025, 0.1, 0.5, 2.5),
            registry=None,
        )
        self._series: dict[tuple[str, str, int], tuple[Counter, Histogram]] = {}

    def process_request(self, req: falcon.Request, resp: falcon.Response) -> None:
        req.env["earnest.began"] = time.perf_counter()

    def process_response(self, req: falcon.Request, resp: falcon.Response, *_: Any) -> None:
        # Never the path itself, which names users and has no limit.
        labels = req.method if req.method in _METHODS else "other", req.uri_template or "other", resp.status_code
        if labels not in self._series:
            self._series[labels] = self._requests.labels(*labels), self._seconds.labels(*labels[:2])
        requests, seconds = self._series[labels]
        requests.inc()
        seconds.observe(time.perf_counter() - req.env["earnest.began"])

    def on_get(self, req: falcon.Request, resp: falcon.Response) -> None:
        if not (digest := read_bearer(req)):
            raise Problem("unauthorized")
        registry = CollectorRegistry()
        registry.register(_Gauges(msgspec.json.decode(self._database.answer(_GAUGES, [digest]))))
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        resp.data = generate_latest(registry)
        resp.content_type = "text/plain; version=0.0.4; charset=utf-8"
        resp.cache_control = ["no-store"]
