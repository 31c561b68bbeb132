"""A comparison as one HTML page with plots, which needs no other file."""

from base64 import b64encode
from collections.abc import Iterator
from html import escape
from io import BytesIO

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wherenext.training.evaluation.compare import METHODS, Comparison, Results
from wherenext.training.evaluation.metrics import CUTOFFS
from wherenext.training.evaluation.text_report import format_comparison

PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>wherenext evaluation</title>
<style>body {{ font-family: system-ui; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }}
img {{ width: 100% }} pre {{ overflow-x: auto }}</style>
<h1>wherenext evaluation</h1>
{plots}
<h2>Figures</h2><pre>{figures}</pre></html>
"""
SYMBOLS = {"temperature": "τ", "spatial_ratio": "r", "temporal_ratio": "r", "negative_share": "ρ"}


def report_page(result: Comparison) -> str:
    plots = "\n".join(_section(title, figure) for title, figure in _plots(result))
    return PAGE.format(plots=plots, figures=escape(format_comparison(result)))


def _plots(result: Comparison) -> Iterator[tuple[str, Figure]]:
    if not result.metrics:
        return
    figure, panels = _figure(3)
    for axes, metric in zip(panels, ("recall", "map", "ndcg"), strict=True):
        _bars(axes, _at_cutoffs(result.metrics, metric), "k", f"{metric}@k")
    yield "Comparison", figure

    recall = _at_cutoffs(result.metrics, "recall")
    if len(result.curves) > 1 and "lightgcn" in recall and all(recall["lightgcn"].values()):
        gains = {
            method: {
                k: 100 * (recall[method][k] / base - 1) for k, base in recall["lightgcn"].items()
            }
            for method in result.curves
            if method != "lightgcn"
        }
        figure, (axes,) = _figure(1)
        _bars(axes, gains, "k", "recall@k over LightGCN, %")
        yield "Ablation", figure

    if result.curves:
        figure, panels = _figure(2)
        for axes, name in zip(panels, ("loss", "recall"), strict=True):
            curves = {
                method: {str(step["epoch"]): step[name] or 0 for step in curve}
                for method, curve in result.curves.items()
            }
            _lines(axes, curves, "epoch", "validation recall" if name == "recall" else name)
        yield "Learning curves", figure

    if result.sweeps:
        figure, panels = _figure(len(result.sweeps))
        for axes, (setting, table) in zip(panels, result.sweeps.items(), strict=True):
            _lines(axes, table, f"{SYMBOLS[setting]} ({setting})", "validation recall")
        yield "Sweeps", figure

    figure, (users, places) = _figure(2)
    _bars(users, result.by_activity, "places that the user had visited", "recall@20")
    _bars(places, result.by_popularity, "visitors that the place had", "recall@20")
    yield "By user activity and place popularity", figure


def _at_cutoffs(metrics: Results, metric: str) -> Results:
    return {name: {str(k): row[f"{metric}@{k}"] for k in CUTOFFS} for name, row in metrics.items()}


def _figure(panels: int) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    return figure, figure.subplots(1, panels, squeeze=False)[0]


def _bars(axes: Axes, table: Results, x_label: str, y_label: str) -> None:
    width = 0.85 / len(table)
    for number, (method, row) in enumerate(table.items()):
        x = np.arange(len(row)) + (number - (len(table) - 1) / 2) * width
        axes.bar(x, list(row.values()), width, label=method, color=_colour(method))
        axes.set_xticks(range(len(row)), list(row))
    axes.set(xlabel=x_label, ylabel=y_label)


def _lines(axes: Axes, table: Results, x_label: str, y_label: str) -> None:
    for method, row in table.items():
        x = [float(value) for value in row]
        axes.plot(x, list(row.values()), ".-", label=method, color=_colour(method))
    axes.set(xlabel=x_label, ylabel=y_label)


def _colour(method: str) -> str:
    return f"C{METHODS.index(method)}"


def _section(title: str, figure: Figure) -> str:
    keys: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        keys.update(zip(labels, handles, strict=True))
    legend = figure.legend(keys.values(), keys, loc="outside lower center", ncols=len(keys))
    legend.set_frame_on(False)
    figure.savefig(image := BytesIO(), format="svg")
    source = f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}"
    return f'<h2>{title}</h2><img alt="{title}" src="{source}">'
