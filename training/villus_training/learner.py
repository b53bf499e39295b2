"""What training and validation need of an architecture."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from villus.core.folds import assign_folds
from villus.core.progress import Progress
from villus.core.settings import TrainingSettings
from villus.core.units import Floats
from villus.v1.model_pb2 import ModelCard
from villus_training.cache import Cache
from villus_training.cohort_slides import CohortSlide
from villus_training.ranks import World


@dataclass(frozen=True)
class Run:
    settings: TrainingSettings
    cache: Cache
    world: World
    progress: Progress


class Outputs(NamedTuple):
    """The `Prediction`s of a slide's tiles, stacked."""

    probabilities: Floats
    features: Floats
    attention: Floats | None = None


Predicted = Mapping[CohortSlide, Outputs]


class Fitted(Protocol):
    unseen: Predicted
    """For calibration: training slides, each as predicted without its patient."""

    def predict(self, slides: Sequence[CohortSlide]) -> Predicted: ...

    def sample_features(self, slides: Sequence[CohortSlide]) -> list[Floats]:
        """For each slide, the features of tiles spread evenly over it."""

    def export(self) -> dict[str, bytes]:
        """The model's files, but for those that every architecture has."""


class Learner(Protocol):
    card: ModelCard
    novelty_power: float
    """The power of the features that is nearest to a Gaussian."""

    def fit(self, slides: Sequence[CohortSlide], stage: str, *, final: bool) -> Fitted:
        """`slides` all have tiles. A `final` fit leaves none out, though `unseen` be empty."""


def split(
    slides: Sequence[CohortSlide], fold_count: int, seed: int
) -> Iterator[tuple[list[CohortSlide], list[CohortSlide]]]:
    """For each fold, the other slides and its own. Few patients make fewer folds."""
    folds = assign_folds(((slide.person, slide.case.label) for slide in slides), fold_count, seed)
    for fold in sorted(set(folds.values())):
        if others := [slide for slide in slides if folds[slide.person] != fold]:
            yield others, [slide for slide in slides if folds[slide.person] == fold]


def evenly(count: int, most: int) -> slice:
    step = max(-(-count // max(most, 1)), 1)
    return slice((count - 1) % step // 2, None, step)
