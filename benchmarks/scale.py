"""Imports, trains on and exports generated data, which it leaves in DIR/data for other benchmarks.

python -m benchmarks.scale DIR [--scale 0.1]
"""

from pathlib import Path

import typer

from benchmarks.commands import timed
from benchmarks.files.generate import write_data


def main(folder: Path, scale: float = 1.0) -> None:
    if not (folder / "checkins.csv").exists():
        write_data(folder, scale)
    for command in (
        ("import", folder / "checkins.csv", "--pois", folder / "pois.csv"),
        ("train",),
        ("export", folder / "export"),
    ):
        print(timed(folder / "data", *command), flush=True)


if __name__ == "__main__":
    typer.run(main)
