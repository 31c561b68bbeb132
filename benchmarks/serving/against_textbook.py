"""Requests a second, beside a plain FastAPI + SQLAlchemy + FAISS service on the same data.

python -m benchmarks.serving.against_textbook DATA_DIR TEXTBOOK.py [--postgresql]

DATA_DIR is the data folder of a trained service, and is copied. TEXTBOOK.py is the peer: an ASGI
`app` that loads the files in $CHECKINS and $POIS, and has /ping besides our two main routes.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import psutil
import typer

from benchmarks.serving.servers import (
    CLIENT_CORE,
    KEY,
    WHERENEXT,
    Server,
    copy_of,
    running,
    serving,
    wherenext,
)
from tests.support.backends import PostgreSQL, Redis
from tests.support.programs import eventually

MODES = ("uncached", "repeated", "mixed", "write")
TURN_SECONDS = 2


class Rate(NamedTuple):
    per_second: float
    p99_ms: float
    errors: float


def load(server: Server, mode: str, folder: Path, seconds: int) -> Rate:
    script = Path(__file__).with_name("load.lua")
    wrk = ["wrk", "-t1", "-c16", f"-d{seconds}", "-s", script, str(server.client.base_url)]
    output = subprocess.check_output([*CLIENT_CORE, *wrk, "--", mode, folder, KEY], text=True)
    return Rate(*map(float, output.partition("RESULT")[2].split()))


def ask_for_everyone(server: Server, folder: Path) -> None:
    """So that a repeated request really is one."""
    for user in (folder / "users.txt").read_text().splitlines():
        server.client.get(f"/users/{user}/recommendations?k=10").raise_for_status()


@contextmanager
def retraining(server: Server, variables: dict[str, str]) -> Iterator[None]:
    """A worker is training on wrk's core."""

    def start_job() -> Callable[[], str]:
        job = server.client.post("/admin/retrain").json()["job_id"]
        return lambda: server.client.get(f"/admin/jobs/{job}").json()["status"]

    first = start_job()
    with running([*CLIENT_CORE, *WHERENEXT, "worker"], variables):
        eventually(lambda: first() == "running")
        second = start_job()  # in case the first ends too soon
        time.sleep(3)  # for it to get past its imports
        yield
        assert second() in ("queued", "running"), "use fewer --rounds"


def write_inputs(folder: Path, variables: dict[str, str]) -> dict[str, str]:
    subprocess.run(
        [*WHERENEXT, "export", folder / "export"], env=os.environ | variables, check=True
    )
    checkins, pois = (
        pl.read_csv(folder / "export" / name, infer_schema=False)
        for name in ("checkins.csv", "pois.csv")
    )
    checkins.select("user_id", "poi_id", "timestamp").write_csv(folder / "checkins.csv")
    pois = pois.with_columns(pl.col("lat", "lon").fill_null("0"))  # the peer needs a position
    pois.select("poi_id", "name", "category", "lat", "lon").write_csv(folder / "pois.csv")
    (folder / "users.txt").write_text("\n".join(checkins["user_id"].unique()))
    (folder / "pois.txt").write_text("\n".join(pois["poi_id"]))
    return {"CHECKINS": str(folder / "checkins.csv"), "POIS": str(folder / "pois.csv")}


def on_postgresql(stack: ExitStack, folder: Path) -> dict[str, str]:
    """The same data, imported and trained anew. Both servers may use either core."""
    database, redis = stack.enter_context(closing(PostgreSQL(durable=True))), Redis()
    stack.callback(redis.stop)
    variables = {
        "WHERENEXT_DATA_DIR": str(folder / "postgresql"),
        "WHERENEXT_DATABASE_URL": database.new_database(),
        "WHERENEXT_REDIS_URL": redis.url,
    }
    for command in (["import", folder / "export"], ["train"]):
        subprocess.run([*WHERENEXT, *command], env=os.environ | variables, check=True)
    return variables


def in_turns(servers: list[Server], mode: str, folder: Path, rounds: int) -> list[Rate]:
    """Short turns, so that a machine's changing pace touches each server alike."""
    transactions = [
        [load(server, mode, folder, TURN_SECONDS) for server in servers] for _ in range(rounds)
    ]
    return [Rate(*np.mean(rates, axis=0)) for rates in zip(*transactions, strict=True)]


def main(data_dir: Path, textbook: Path, postgresql: bool = False, rounds: int = 6) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        variables = stack.enter_context(copy_of(data_dir))
        files = write_inputs(folder, variables)
        if postgresql:
            variables = on_postgresql(stack, folder)
        uvicorn = [sys.executable, "-m", "uvicorn", f"{textbook.stem}:app", "--no-access-log"]
        peer = stack.enter_context(serving([*uvicorn, "--app-dir", str(textbook.parent)], files))
        ours = stack.enter_context(wherenext(variables))
        print(f"empty route: {load(peer, 'empty', folder, 2).per_second:,.0f}/s")
        load(peer, "repeated", folder, 2)  # warms it up

        for mode in MODES:
            ask_for_everyone(ours, folder)
            with retraining(ours, variables) if mode == "mixed" else nullcontext():
                theirs, rate = in_turns([peer, ours], mode, folder, rounds)
            print(
                f"{mode}: {rate.per_second:,.0f}/s against {theirs.per_second:,.0f}/s"
                f" ({rate.per_second / theirs.per_second:.2f}×),"
                f" p99 {rate.p99_ms:.1f} ms against {theirs.p99_ms:.1f} ms,"
                f" errors {rate.errors * rounds:.0f} and {theirs.errors * rounds:.0f}",
                flush=True,
            )
        print(f"resident: {psutil.Process(ours.pid).memory_info().rss / 1e6:.0f} MB")


if __name__ == "__main__":
    typer.run(main)
