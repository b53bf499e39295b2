"""Learns, from the training patients alone, what input a model may answer for."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sklearn.covariance import ledoit_wolf

from villus.core.progress import Progress
from villus.core.units import Floats
from villus.inference.engine import Engine
from villus.inference.novelty import Novelty
from villus.v1.model_pb2 import Scope
from villus_training.tile_store import StoredSlide, TileStore

# About 600 of the paper's tiles: enough for 96 features, in a minute or two.
_SAMPLE_PIXELS = 600 * 1360 * 1024
_NOVELTY_FOLDS = 5
# A percentile of few slides is unsure, so the limit gets a margin of this over their number.
_NOVELTY_MARGIN = 4
_TISSUE_MARGIN = 0.25


def learn_scope(
    store: TileStore, slides: Sequence[StoredSlide], engine: Engine, progress: Progress
) -> tuple[Novelty, Scope]:
    """`slides` are the training slides that have tiles."""
    features = _sample_features(store, slides, engine, progress)
    tissue_mm2: dict[tuple[str, str], float] = defaultdict(float)
    for slide in slides:
        tissue_mm2[slide.case.patient_id, slide.case.case_id] += slide.tiling.quality.analysed_mm2
    margin = 1 + min(_NOVELTY_MARGIN / len(slides), 0.25)
    scope = Scope(
        min_tissue_mm2=_TISSUE_MARGIN * float(np.percentile(list(tissue_mm2.values()), 5)),
        max_novelty=margin * float(np.percentile(_unseen_novelties(slides, features), 97)),
    )
    return _fit_novelty(features), scope


def _sample_features(
    store: TileStore, slides: Sequence[StoredSlide], engine: Engine, progress: Progress
) -> list[Floats]:
    """For each slide, the features of tiles spread evenly over it."""
    per_slide = max(_SAMPLE_PIXELS // (store.tiles[0].size // 3) // len(slides), 1)
    samples = [slide.places[:: -(-len(slide.places) // per_slide)] for slide in slides]
    tiles = (store.tiles[place] for sample in samples for place in sample)
    predictions = progress(engine.predict(tiles), "Learning its scope", sum(map(len, samples)))
    features = iter([prediction.features for prediction in predictions])
    return [np.stack(list(itertools.islice(features, len(sample)))) for sample in samples]


def _unseen_novelties(slides: Sequence[StoredSlide], features: Sequence[Floats]) -> list[float]:
    """Each slide's novelty to a Gaussian fitted without its patient, as a new case's will be."""
    patients = sorted({slide.case.patient_id for slide in slides})
    fold_of = {patient: place % _NOVELTY_FOLDS for place, patient in enumerate(patients)}
    by_fold = [(fold_of[s.case.patient_id], f) for s, f in zip(slides, features, strict=True)]
    novelties = []
    for held in set(fold_of.values()):
        # A cohort of one patient has no others.
        novelty = _fit_novelty([found for fold, found in by_fold if fold != held] or features)
        novelties += [novelty.of_slide(found) for fold, found in by_fold if fold == held]
    return novelties


def _fit_novelty(features: Sequence[Floats]) -> Novelty:
    roots = np.sqrt(np.concatenate(features)).astype(np.float64)
    mean = roots.mean(axis=0)
    # The floor keeps a map that never fired in training from dividing by zero.
    spread = roots.std(axis=0) + 0.05 * roots.std(axis=0).mean() + 1e-6
    standard = (roots - mean) / spread
    covariance = ledoit_wolf(standard)[0] if len(roots) > 2 else np.eye(len(mean))
    variances, axes = np.linalg.eigh(covariance)
    return Novelty(mean, axes / np.sqrt(variances.clip(1e-3)) / spread[:, None])
