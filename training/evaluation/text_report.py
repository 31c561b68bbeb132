"""Results as plain text."""

from wherenext.training.evaluation.compare import Comparison, Results
from wherenext.training.evaluation.metrics import METRICS


def format_table(title: str, table: Results) -> str:
    columns = list(next(iter(table.values()), ()))
    rows = [["", *columns]]
    rows += [[method, *(_figure(row[name]) for name in columns)] for method, row in table.items()]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ["  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in rows]
    return "\n".join([title, *lines])


def format_comparison(result: Comparison) -> str:
    seeds = f", mean of {result.seeds} seeds" if result.seeds > 1 else ""
    parts = [f"The {result.protocol} protocol, {result.users:,} test users{seeds}."]
    for metric in METRICS:
        table = {
            method: {name: figure for name, figure in row.items() if name.startswith(metric)}
            for method, row in result.metrics.items()
        }
        parts.append(format_table("", table).removeprefix("\n"))
    parts += [
        format_table(f"Validation recall by {setting}", table)
        for setting, table in result.sweeps.items()
    ]
    if result.skipped:
        skipped = ", ".join(result.skipped)
        parts.append(
            f"Skipped {skipped}: no places here are close in space, or in time, as needed."
        )
    return "\n\n".join(parts)


def _figure(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.4f}"
