"""What each group of features adds, without touching test data.

A model is trained once. Then its ranker is fitted again without each group, and measured on the
newest fifth of the places before the test part or, with --context, on the newest check-ins before
those that the context protocol tests on.

python -m benchmarks.ranking.ablation FOLDER... [--context]
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import typer

from benchmarks.data import load_split
from wherenext.recommender.policy import Policy
from wherenext.recommender.recommender import Recommender
from wherenext.training import pipeline
from wherenext.training.config import TrainingConfig
from wherenext.training.dataset import Dataset
from wherenext.training.evaluation import replay
from wherenext.training.evaluation.metrics import recall
from wherenext.training.process import TorchProcess
from wherenext.training.ranker.build_model import catalogue_of
from wherenext.training.ranker.drafts import RankerFitter
from wherenext.training.split import TEST, Split, after_date, new_visits

# The features to switch off, by the start of their names.
PLAIN = {
    "SSTGL": ("embedding.", "poi.embedding_norm"),
    "co-visits": ("neighbours.covisit",),
    "transitions": ("neighbours.transition",),
    "distance": ("neighbours.geo", "distance."),
    "kind of place": ("category.", "kind.", "poi.kind", "poi.errand"),
    "popularity": ("poi.visitors", "poi.checkins", "poi.recent"),
    "other statistics": ("poi.revisit", "poi.local", "poi.visitor_", "profile."),
}
CONTEXT = {
    "position": ("position.",),
    "hour": ("hour.",),
    "trends": ("trend.",),
    "the outing so far": (
        "situation.in_outing",
        "situation.same_trip",
        "situation.moved",
        "neighbours.transition",
    ),
}


def ablated(data: Dataset, context: bool) -> Iterator[tuple[str, Recommender]]:
    config = TrainingConfig(next_checkins=0, **({} if context else {"context_checkins": 0}))
    with patch.object(RankerFitter, "_fit", autospec=True, side_effect=RankerFitter._fit) as fit:
        model = pipeline.train(data, config, Policy()).model
    examples = fit.call_args_list[context].args[1]
    with TorchProcess() as torch:
        for name, dropped in {"nothing": (), **(CONTEXT if context else PLAIN)}.items():
            kept = [not feature.startswith(dropped) for feature in examples.names]
            fewer = examples._replace(features=examples.features * kept)
            ranker = torch.call("wherenext.training.ranker.fit:fit_ranker", fewer, 0)
            changed = replace(model, **{"context_ranker" if context else "ranker": ranker})
            yield name, Recommender(catalogue_of(data, Policy()), changed)


def main(folders: list[Path], context: bool = False) -> None:
    for folder in folders:
        split = load_split(folder)
        if context:
            known = split.data.select(~after_date(split.data, replay.CONTEXT_SHARE))
            data, later, past = replay.context_split(known)
        else:
            data = split.before_test
            later = Split.by_time(data, min_pois=2).part == TEST
            past = data.select(~later)
            users, targets = (part[:3000] for part in new_visits(past, data.select(later)))
        for name, recommender in ablated(past, context):
            if context:
                tables = replay.measure_in_context(data, later, recommender).items()
                found = ", ".join(
                    f"{title} {of['wherenext']['acc@10']:.3f}" for title, of in tables
                )
            else:
                found = (
                    f"{recall(pipeline.rankings(recommender, past, users, 20), targets, 20):.4f}"
                )
            print(f"{folder.name} without {name}: {found}", flush=True)


if __name__ == "__main__":
    typer.run(main)
