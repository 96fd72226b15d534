"""The Prometheus metrics. Every label's value comes from a fixed set, never from a request."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from service.web.admission import Capacity
from service.workers.pool import Pool

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 600)


class Metrics(Collector):
    def __init__(self, pool: Pool, capacity: Capacity) -> None:
        self._pool, self._capacity = pool, capacity
        self.registry = registry = CollectorRegistry()
        self.requests = Counter(
            "modeplan_requests", "Finished requests.", ["route", "status"], registry=registry
        )
        self.request_seconds = Histogram(
            "modeplan_request_seconds",
            "From headers to reply.",
            ["route"],
            buckets=SECONDS,
            registry=registry,
        )
        self.job_seconds = Counter(
            "modeplan_job_seconds", "Time that workers spent on jobs.", registry=registry
        )
        self.plans = Counter("modeplan_plans", "Plans that /plan returned.", ["optimal"], registry=registry)
        ProcessCollector(registry=registry)
        registry.register(self)

    def collect(self) -> Iterator[Metric]:
        pool, capacity = self._pool, self._capacity
        yield GaugeMetricFamily(
            "modeplan_requests_in_flight", "Queued, running or replying.", capacity.requests
        )
        yield GaugeMetricFamily("modeplan_buffered_bytes", "Bodies and replies held.", capacity.bytes)
        yield GaugeMetricFamily("modeplan_jobs_waiting", "Jobs that wait for a worker.", pool.waiting)
        yield GaugeMetricFamily("modeplan_workers", "Worker processes that are up.", pool.ready)
        yield GaugeMetricFamily("modeplan_workers_busy", "Worker processes with a job.", pool.busy)
        yield CounterMetricFamily("modeplan_worker_restarts", "Workers that died or overran.", pool.deaths)
