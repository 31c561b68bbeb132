"""The memory of a server's processes, and how much of it they share. Linux only.

python -m benchmarks.serving.memory DATA_DIR [--workers 4]

DATA_DIR is the data folder of a trained service, and is copied.
"""

from pathlib import Path

import psutil
import typer

from benchmarks.serving.servers import copy_of, wherenext
from tests.support.programs import eventually


def model_maps(process: psutil.Process) -> list:
    return [area for area in process.memory_maps() if area.path.endswith(".model")]


def main(data_dir: Path, workers: int = 4) -> None:
    with copy_of(data_dir) as variables, wherenext(variables, "--workers", str(workers)) as server:
        parent = psutil.Process(server.pid)
        for _ in range(200):
            server.client.get("/readyz", headers={"Connection": "close"})
        eventually(lambda: sum(bool(model_maps(p)) for p in parent.children()) == workers)
        family = [parent, *parent.children()]
        maps = [area for process in family for area in model_maps(process)]
        total = sum(process.memory_full_info().pss for process in family)
        print(
            f"{workers} processes each map {maps[0].rss / 1e6:.0f} MB of model, which takes"
            f" {sum(area.pss for area in maps) / 1e6:.0f} MB; the server takes"
            f" {total / 1e6:.0f} MB in all (PSS)"
        )


if __name__ == "__main__":
    typer.run(main)
