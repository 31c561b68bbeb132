"""Liveness, readiness and the metrics page."""

import os
from collections.abc import Iterator
from typing import Literal, get_args

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from pydantic import BaseModel
from sqlalchemy import func, select
from sqlalchemy.exc import SQLAlchemyError

from wherenext.app.api.metrics import registry
from wherenext.app.database.clock import as_datetime, now
from wherenext.app.database.engine import Database
from wherenext.app.database.tables import jobs
from wherenext.app.jobs.queue import Status
from wherenext.app.models.registry import active_and_pinned
from wherenext.app.problem import Problem
from wherenext.model_store.store import published_at

router = APIRouter(tags=["Operations"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def healthz() -> Health:
    """The process is alive."""
    return Health()


@router.get("/readyz")
def readyz(request: Request) -> Health:
    """The database answers, and no lock keeps writes out. Redis and a model are not needed."""
    with request.app.state.database.read() as connection:
        active_and_pinned(connection)
    request.app.state.database.check_writable()
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request) -> PlainTextResponse:
    """In Prometheus's text format."""
    page = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(page)
    else:
        page.register(registry)
    page.register(_Gauges(request.app.state.database, request.app.state.model_loader.version))
    return PlainTextResponse(generate_latest(page), media_type=CONTENT_TYPE_PLAIN_0_0_4)


class _Gauges(Collector):
    """Read from SQL at each scrape, so every process reports the same jobs."""

    def __init__(self, database: Database, serving: str | None) -> None:
        self._database = database
        self._serving = serving

    def collect(self) -> Iterator[Gauge]:
        yield Gauge("wherenext_model_loaded", "Whether a model serves.", bool(self._serving))
        if self._serving:
            age = (as_datetime(now()) - published_at(self._serving)).total_seconds()
            yield Gauge("wherenext_model_age_seconds", "Age of the model that serves.", age)
        try:
            from_sql = list(self._from_sql())
        except (SQLAlchemyError, Problem):
            from_sql = []
        yield Gauge("wherenext_database_up", "Whether the database answers.", bool(from_sql))
        yield from from_sql

    def _from_sql(self) -> Iterator[Gauge]:
        with self._database.read() as connection:
            active, pinned = active_and_pinned(connection)
            by_status = select(jobs.c.status, func.count()).group_by(jobs.c.status)
            counts = dict(connection.execute(by_status).all())
        yield Gauge("wherenext_model_pinned", "Whether an admin has pinned the model.", pinned)
        behind = active != self._serving
        yield Gauge("wherenext_model_behind", "Whether the active model is not served.", behind)
        results = Gauge("wherenext_jobs", "The recorded jobs, by status.", labels=["status"])
        for status in get_args(Status):
            results.add_metric([status], counts.get(status, 0))
        yield results
