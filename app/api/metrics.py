"""Counters that requests feed. With several processes, prometheus_client adds them up in files."""

from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram

registry = CollectorRegistry()

_LATENCY = Histogram(
    "wherenext_request_seconds",
    "Time to answer a request.",
    ["method", "route", "status"],
    buckets=[0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5],
    registry=registry,
)
_ANSWERS = Counter(
    "wherenext_answers",
    "Lists served, by what really answered and whether a cache held it.",
    ["strategy", "cache"],
    registry=registry,
)
_latency = cache(_LATENCY.labels)
_answers = cache(_ANSWERS.labels)


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    _latency(method, route, status).observe(seconds)


def count_response(strategy: str, cache_hit: bool) -> None:
    _answers(strategy, "hit" if cache_hit else "miss").inc()
