"""The report of a model's validation, or of its evaluation on an outside cohort."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from villus.core.metrics import Labelled
from villus.core.model_files import Model
from villus.reports.pages import render
from villus.reports.pictures import class_colours
from villus.reports.plots import calibration_plot, roc_plot
from villus.v1.model_pb2 import Audit, Evaluation


class Mistake(NamedTuple):
    row: int
    truth: str
    called: str
    probability: float
    labelled: bool
    picture: bytes


class Subgroup(NamedTuple):
    value: str
    cases: int
    wrong: int
    called_healthy: int
    wrongly_labelled: int


class Evidence(NamedTuple):
    images: Labelled
    cases: Labelled
    mistakes: Sequence[Mistake]
    subgroups: Mapping[str, Sequence[Subgroup]]
    """By the heading of a further column."""


def validation_report(
    model: Model,
    evaluation: Evaluation,
    audit: Audit,
    doubts: Sequence[str],
    evidence: Evidence | None,
) -> bytes:
    """`doubts` say why the model gives no label. Without validation there is no `evidence`."""
    return render(
        "validation.html",
        card=model.card,
        digest=model.digest,
        evaluation=evaluation,
        outside=bool(evaluation.model_digest),
        audit=audit,
        doubts=doubts,
        evidence=evidence,
        colours=class_colours(model.card.classes),
        roc_plot=roc_plot,
        calibration_plot=calibration_plot,
    )
