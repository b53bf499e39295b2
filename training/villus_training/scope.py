"""Learns, from the training patients alone, what input a model may answer for."""

from collections.abc import Sequence

import numpy as np
from sklearn.covariance import ledoit_wolf

from villus.core.units import Floats
from villus.inference.novelty import Novelty
from villus.v1.model_pb2 import Scope
from villus_training.cohort_slides import CohortSlide, by_case
from villus_training.learner import split

_NOVELTY_FOLDS = 5
_FAMILIAR_PERCENT = 97
# A percentile of few cases is unsure, so the limit gets a margin of this over their number.
_NOVELTY_MARGIN = 4
_TISSUE_MARGIN = 0.25


def learn_scope(
    slides: Sequence[CohortSlide], features: Sequence[Floats], power: float
) -> tuple[Novelty, Scope]:
    """`features` are those of a sample of each slide's tiles."""
    of_slide, cases = dict(zip(slides, features, strict=True)), by_case(slides)
    # Each slide is measured without its patient, as a new one will be, unless there is no other.
    novelties: dict[CohortSlide, float] = {}
    for others, own in [*split(slides, _NOVELTY_FOLDS, seed=0)] or [(list(slides), list(slides))]:
        novelty = _fit_novelty([of_slide[slide] for slide in others], power)
        novelties |= {slide: novelty.of_slide(of_slide[slide]) for slide in own}
    # One unfamiliar slide costs its case the label.
    greatest = [max(novelties[slide] for slide in case) for case in cases]
    tissue_mm2 = [sum(slide.tiling.quality.analysed_mm2 for slide in case) for case in cases]
    margin = 1 + min(_NOVELTY_MARGIN / len(cases), 0.25)
    scope = Scope(
        min_tissue_mm2=_TISSUE_MARGIN * float(np.percentile(tissue_mm2, 5)),
        max_novelty=margin * float(np.percentile(greatest, _FAMILIAR_PERCENT)),
    )
    return _fit_novelty(features, power), scope


def _fit_novelty(features: Sequence[Floats], power: float) -> Novelty:
    values = np.concatenate(features).astype(np.float64) ** power
    mean = values.mean(axis=0)
    # The floor keeps a map that never fired in training from dividing by zero.
    spread = values.std(axis=0) + 0.05 * values.std(axis=0).mean() + 1e-6
    standard = (values - mean) / spread
    covariance = ledoit_wolf(standard)[0] if len(values) > 2 else np.eye(len(mean))
    variances, axes = np.linalg.eigh(covariance)
    return Novelty(mean, axes / np.sqrt(variances.clip(1e-3)) / spread[:, None], np.array([power]))
