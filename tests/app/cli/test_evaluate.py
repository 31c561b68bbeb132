import json

import pytest
from typer.testing import CliRunner

from tests.support.town import QUICK_TRAINING, load_town, write_town
from wherenext.app.cli.commands import cli
from wherenext.app.problem import Problem
from wherenext.training.evaluation.compare import METHODS

pytestmark = pytest.mark.backend("sqlite")


@pytest.fixture
def evaluate(settings):
    environment = {
        "WHERENEXT_DATA_DIR": str(settings.data_dir),
        "WHERENEXT_TRAINING": json.dumps(QUICK_TRAINING),
    }

    def evaluate(*arguments):
        line = ["evaluate", *map(str, arguments)]
        return CliRunner().invoke(cli, line, env=environment, catch_exceptions=False).stdout

    return evaluate


@pytest.fixture
def split_files(tmp_path):
    """Ten users with no times or positions. Everyone's test place is the second most popular."""
    parts = {
        "train": [(user, poi) for user in range(10) for poi in ("top", f"own{user}")]
        + [(user, "second") for user in ("x", "y")],
        "validation": [(user, f"own{(user + 1) % 10}") for user in range(5)],
        "test": [(user, "second") for user in range(10)],
    }
    for name, rows in parts.items():
        lines = ["user_id,poi_id", *(f"{user},{poi}" for user, poi in rows)]
        (tmp_path / f"{name}.csv").write_text("\n".join(lines))
    train, validation, test = (tmp_path / f"{name}.csv" for name in parts)
    return train, "--validation", validation, "--test", test


def test_every_method_is_measured_and_plotted(evaluate, tmp_path):
    checkins, pois = write_town(tmp_path)
    page, quick = tmp_path / "report.html", "--set=steps_per_epoch=2"
    printed = evaluate(checkins, "--pois", pois, "--json", "--sweeps", "--report", page, quick)
    result = json.loads(printed)
    assert tuple(result["metrics"]) == METHODS
    assert all(
        len(row) == 17 and row["recall@20_worth_discovering"] > 0
        for row in result["metrics"].values()
    )
    assert list(result["sweeps"]["negative_share"]["tcl"]) == ["0.01", "0.05", "0.1", "0.2"]
    assert page.read_text().count("<img") == 5


def test_the_database_and_its_files_give_the_same_table(evaluate, database, tmp_path):
    load_town(database, tmp_path)
    table = evaluate("--methods", "item-knn")
    assert "ndcg@50" in table
    files = tmp_path / "checkins.csv", "--pois", tmp_path / "pois.csv"
    assert evaluate(*files, "--methods", "item-knn") == table


def test_split_files_keep_their_parts_and_impossible_variants_are_skipped(evaluate, split_files):
    flags = "--protocol=paper", "--methods=popularity,sgl,tep", "--seeds=2", "--trials=2", "--json"
    result = json.loads(evaluate(*split_files, *flags, "--preset=paper", "--set=max_epochs=1"))
    assert (result["users"], result["skipped"]) == (10, ["tep"])
    assert result["metrics"]["popularity"]["map@5"] == 1
    assert result["settings"]["sgl"]["negatives"] == 1


def test_replay_prints_its_tables(evaluate, tmp_path):
    checkins, pois = write_town(tmp_path)
    assert "Next place" in evaluate(checkins, "--pois", pois, "--protocol", "replay")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "no check-ins"),
        (("--methods", "sgl,bert"), "'bert'"),
        (("--protocol", "paper", "--methods", "wherenext"), "paper protocol has no"),
        (("--set", "temperature=0"), "temperature: Input should be greater than 0"),
        (("--set", "tau=1"), "Choose from .*temperature"),
        (("--report", "no/such/folder.html"), "folder that exists"),
        (("--protocol", "replay", "--sweeps"), "takes no"),
        (("--test", "test.csv"), "to train on"),
    ],
)
def test_a_mistake_is_named(evaluate, arguments, cause):
    with pytest.raises(Problem, match=cause):
        evaluate(*arguments)


def test_data_that_cannot_be_evaluated_says_why(evaluate, split_files):
    with pytest.raises(Problem, match="10 or more different places"):
        evaluate(split_files[0])
    with pytest.raises(Problem, match="a time for every check-in"):
        evaluate(split_files[0], "--protocol", "replay")
