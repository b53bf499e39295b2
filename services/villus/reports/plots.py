"""Plots, as SVG."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from villus.core.metrics import Labelled, balancing_weights, calibration_bins
from villus.reports.pictures import class_colours

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "villus",
    "font.family": "sans-serif",
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def roc_plot(inputs: Labelled, classes: Sequence[str]) -> bytes:
    with _unit_square("False-positive rate", "Sensitivity") as (axes, svg):
        for own, probabilities, colour in _by_class(inputs, classes):
            axes.plot(*roc_curve(own, probabilities)[:2], color=colour)
    return svg.getvalue()


def calibration_plot(inputs: Labelled, classes: Sequence[str]) -> bytes:
    weights = balancing_weights(inputs.truth) * (inputs.called >= 0)
    with _unit_square("Probability", "Frequency") as (axes, svg):
        for own, probabilities, colour in _by_class(inputs, classes):
            bins = calibration_bins(probabilities)
            mass, said, seen = (np.bincount(bins, weights * v) for v in (1, probabilities, own))
            filled = mass > 0
            points = said[filled] / mass[filled], seen[filled] / mass[filled]
            axes.scatter(*points, s=10 + 300 * mass[filled], color=colour, alpha=0.7, clip_on=False)
    return svg.getvalue()


def _by_class(
    inputs: Labelled, classes: Sequence[str]
) -> Iterator[tuple[np.ndarray, np.ndarray, str]]:
    for number, colour in enumerate(class_colours(classes).values()):
        own = inputs.truth == number
        if own.any() and not own.all():
            yield own, inputs.probabilities[:, number], "#" + bytes(colour).hex()


@contextmanager
def _unit_square(x_label: str, y_label: str) -> Iterator[tuple[Axes, io.BytesIO]]:
    """The SVG is written on leaving."""
    with matplotlib.rc_context(_STYLE):
        figure, svg = Figure((3.6, 3.4), layout="constrained"), io.BytesIO()
        axes = figure.add_subplot(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect=1)
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.plot((0, 1), (0, 1), color="#b5b5be", linestyle=":", linewidth=1)
        yield axes, svg
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator")))
