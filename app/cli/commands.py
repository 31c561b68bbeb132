"""Every command, by its name."""

import typer

from wherenext.app.cli import data, evaluate, models, service

cli = typer.Typer(
    help="Recommends places from check-ins. Settings come from WHERENEXT_* variables.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
cli.command("demo")(service.demo)
cli.command("import")(data.import_)
cli.command("train")(models.train)
cli.command("serve")(service.serve)
cli.command("worker")(service.worker)
cli.command("keys")(service.keys)
cli.command("recommend")(models.recommend)
cli.command("evaluate")(evaluate.evaluate)
cli.command("export")(data.export)
