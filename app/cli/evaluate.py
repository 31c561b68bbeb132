"""`wherenext evaluate`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option, echo

from wherenext.app.cli import data


def evaluate(
    context: Context,
    checkins: Annotated[
        list[Path] | None, Argument(help="Files of check-ins. With none, the database.")
    ] = None,
    pois: data.Pois = None,
    validation: Annotated[Path | None, Option(help="The validation part of split files.")] = None,
    test: Annotated[Path | None, Option(help="The test part of split files.")] = None,
    protocol: Annotated[
        Literal["product", "paper", "replay", "context"],
        Option(help="What the models may learn from."),
    ] = "product",
    methods: Annotated[
        str | None,
        Option(
            help="With commas: popularity, item-knn, lightgcn, sgl, sep, tep, scl, tcl, step, "
            "wherenext.",
            show_default="all",
        ),
    ] = None,
    preset: Annotated[
        Literal["paper"] | None, Option(help="Start from the paper's settings, not ours.")
    ] = None,
    set_: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="An SSTGL setting, such as temperature=0.5."),
    ] = None,
    seeds: Annotated[int, Option(min=1, max=100, help="Average over this many seeds.")] = 1,
    trials: Annotated[
        int, Option(min=0, max=10_000, help="Tune each graph model in this many fits first.")
    ] = 0,
    sweeps: Annotated[bool, Option("--sweeps", help="Sweep τ, r and ρ: up to 26 fits.")] = False,
    report: Annotated[Path | None, Option(help="Write an HTML page with plots here.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    public: data.Public = False,
    columns: data.Columns = None,
    layout: data.Layout = None,
    date_format: data.DateFormat = None,
    timezone: data.Timezone = None,
    encoding: data.Encoding = None,
    sheet: data.Sheet = None,
    bbox: data.Bbox = None,
    kinds: data.Kinds = None,
) -> None:
    """Compare models on held-out check-ins, from the database or from files."""
    from orjson import OPT_INDENT_2, dumps

    from wherenext.app.cli import evaluate_inputs as inputs
    from wherenext.app.importing.options import ImportOptions
    from wherenext.app.problem import Problem
    from wherenext.app.runtime.progress import progress_bar
    from wherenext.app.settings import Settings
    from wherenext.training.evaluation.compare import Experiment, compare, sweep
    from wherenext.training.evaluation.replay import REPLAYS
    from wherenext.training.evaluation.text_report import format_comparison, format_table
    from wherenext.training.process import TorchProcess

    if protocol in REPLAYS and (methods or report or sweeps or trials or seeds > 1 or test):
        raise Problem(
            f"--protocol {protocol} takes no --methods, --report, --sweeps, --trials, --seeds "
            "or --test."
        )
    if report and (report.is_dir() or not report.parent.is_dir()):
        raise Problem(f"--report {report} must name a file in a folder that exists.")
    names, settings = inputs.chosen_methods(methods, protocol), Settings()
    if checkins or pois or validation or test:
        options = ImportOptions.from_flags(context.params, settings.policy)
        split = inputs.from_files(checkins or [], validation, test, pois, options)
        config = settings.training
    else:
        split, config = inputs.from_database(settings)
    config = inputs.configured(config, preset, set_ or [])
    inputs.check_enough(split, "replay" if protocol in REPLAYS else protocol)

    if protocol == "replay" or protocol == "context":
        with progress_bar() as progress:
            tables = REPLAYS[protocol](split.data, config, settings.policy, progress)
        text = "\n\n".join(format_table(title, table) for title, table in tables.items())
        echo(
            dumps({"protocol": protocol, "tables": tables}, option=OPT_INDENT_2)
            if as_json
            else text
        )
        return
    with progress_bar() as progress, TorchProcess() as torch:
        experiment = Experiment(split, protocol, config, settings.policy, torch)
        result = compare(experiment, names, seeds, trials, progress)
        result.sweeps.update(sweep(experiment, progress) if sweeps else {})
    echo(dumps(result, option=OPT_INDENT_2) if as_json else format_comparison(result))
    if report:
        from wherenext.training.evaluation.report import report_page

        report.write_text(report_page(result), encoding="utf-8")
