"""What /metrics shows. No label holds a caller's text."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

_SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ours: dict = {"namespace": "simulee", "registry": self.registry}
        self.requests = Counter("requests", "HTTP requests", ["route", "status"], **ours)
        self.seconds = Histogram(
            "request_seconds", "Until the last byte", ["route"], buckets=_SECONDS, **ours
        )
        self.first_token = Histogram(
            "first_token_seconds", "Of streamed replies", buckets=_SECONDS, **ours
        )
        self.tokens = Counter("tokens", "Of finished work: prompt or completion", ["kind"], **ours)
        self.in_flight = Gauge("in_flight", "Conversations and items with the replicas", **ours)
        self.jobs = Gauge("jobs", "Jobs", ["status"], **ours)
