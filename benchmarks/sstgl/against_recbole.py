"""Training beside RecBole: python -m benchmarks.sstgl.against_recbole DATA/SET RECBOLE_PYTHON"""

import json
import subprocess
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from benchmarks.commands import timed
from benchmarks.data import FILES, load_split
from benchmarks.sstgl.quality import LIGHTGCN, NO_LINKS
from wherenext.app.database.engine import Database
from wherenext.app.importing.importer import import_files
from wherenext.app.importing.options import ImportOptions
from wherenext.app.settings import Settings
from wherenext.recommender.policy import Policy
from wherenext.training.config import TrainingConfig, silent
from wherenext.training.evaluation.compare import Experiment
from wherenext.training.evaluation.metrics import measure
from wherenext.training.evaluation.text_report import format_table
from wherenext.training.process import TorchProcess
from wherenext.training.split import Split
from wherenext.training.sstgl.config import SstglConfig

TIMED = {
    "sstgl": SstglConfig(),
    "sstgl no links": NO_LINKS,
    "lightgcn": LIGHTGCN,
    "lightgcn bpr": LIGHTGCN.replace(negatives=1),
}


def main(
    folder: Path,
    recbole_python: Path,
    work: Path | None = None,
    speed: bool = True,
    quality: bool = True,
) -> None:
    """With --work, a folder, RecBole's run to convergence is kept there for the next time."""
    split = load_split(folder)
    with TemporaryDirectory() as scratch:
        work = work or Path(scratch)
        write_for_recbole(split, work / "split")

        def recbole(task: str) -> dict:
            if task == "speed" or not (work / f"{task}.json").exists():
                peer = Path(__file__).with_name("recbole_peer.py")
                subprocess.run([recbole_python, "-W", "ignore", peer, work, task], check=True)
            return json.loads((work / f"{task}.json").read_text())

        if speed:
            compare_speed(split, recbole("speed"), whole_training(folder, Path(scratch)))
        if quality:
            compare_quality(split, recbole("converge"))


def write_for_recbole(split: Split, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    data, header = split.data, "user_id:token\titem_id:token"
    for part, name in enumerate(("train", "valid", "test")):
        edges = np.column_stack([data.user, data.poi])[(split.part == part) & data.first_visit]
        np.savetxt(folder / f"split.{name}.inter", edges, "%d", "\t", header=header, comments="")


def compare_speed(split: Split, theirs: dict, whole: str) -> None:
    with TorchProcess() as torch:
        timer = "benchmarks.sstgl.epochs:epoch_time"
        ours = {name: torch.call(timer, split.train, config) for name, config in TIMED.items()}
    print(format_table("RecBole, an epoch", theirs), format_table("Ours", ours), sep="\n")
    for name, times in ours.items():
        peers = [row for peer, row in theirs.items() if (peer == "sgl") == name.startswith("sstgl")]
        ratios = (min(row[clock] for row in peers) / times[clock] for clock in times)
        print("{}: {:.1f}× faster, and {:.1f}× in CPU time".format(name, *ratios))
    print(whole, flush=True)


def whole_training(folder: Path, data_dir: Path) -> str:
    *checkins, pois = (folder / name for name in FILES[folder.name])
    with closing(Database.open(Settings(data_dir=data_dir))) as database:
        import_files(database, checkins, pois, ImportOptions(public=True))
    return timed(data_dir, "train")


def compare_quality(split: Split, theirs: dict) -> None:
    with TorchProcess() as torch:
        experiment = Experiment(split, "paper", TrainingConfig(), Policy(), torch)
        rankings = {
            name: experiment.run(TIMED[name].variant, TIMED[name], silent).rankings
            for name in ("sstgl", "lightgcn")
        }
    rankings["recbole"] = np.array([theirs["rankings"][str(user)] for user in experiment.users])
    table = {name: measure(lists, experiment.targets, (20,)) for name, lists in rankings.items()}
    print(format_table(f"On test data; RecBole took {theirs['epochs']} epochs", table))
    by_us = measure(rankings["recbole"], experiment.targets)
    gap = max(abs(by_us[name] - figure) for name, figure in theirs["metrics"].items())
    print(f"On RecBole's rankings, our metrics differ from its own by at most {gap:.0e}.")


if __name__ == "__main__":
    typer.run(main)
