"""Learns each tile's class with the paper's network."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from villus.core.errors import InputError
from villus.core.units import Floats
from villus.inference.fifteen_crops import FifteenCrops
from villus.inference.paper_cnn import PaperCnn
from villus.inference.torch_engine import TorchEngine
from villus.v1.model_pb2 import ModelCard
from villus_training.cache import Arrays
from villus_training.cohort_slides import CohortSlide
from villus_training.export import export_network
from villus_training.fit import fit_network
from villus_training.learner import Fitted, Outputs, Predicted, Run, evenly, split

# A fit is too dear to repeat for calibration, so one training patient in this many is kept for it.
_CALIBRATION_FOLDS = 10
# Enough of a slide for their median novelty to be near that of all its tiles.
_SCOPE_TILES = 8


class CnnLearner:
    novelty_power = 0.5

    def __init__(self, card: ModelCard, run: Run) -> None:
        self.card, self.run = card, run
        self.device = "cuda" if torch.cuda.is_available() else "cpu"

    def prepare(self, slides: Sequence[CohortSlide]) -> None:
        """Cuts the tiles into a file that has no name, so that none outlasts the run."""
        ends = np.cumsum([slide.tiling.tile_count for slide in slides]).tolist()
        self.places = dict(zip(slides, map(range, [0, *ends], ends), strict=False))
        width, height = self.run.settings.geometry.tile
        try:
            with tempfile.TemporaryFile(dir=self.run.cache.folder) as file:
                for slide in self.run.progress(slides, "Cutting tiles", len(slides)):
                    file.writelines(tile.data for tile in slide.inputs(self.card))
                file.flush()
                self.tiles = np.memmap(file, np.uint8, "r", shape=(ends[-1], height, width, 3))
        except OSError as error:
            raise InputError(
                f"the cohort's tiles cannot be kept there ({error.strerror}). "
                "Give --cache a folder with more free space",
                self.run.cache.folder,
            ) from error

    def fit(self, slides: Sequence[CohortSlide], stage: str, *, final: bool) -> Fitted:
        settings, classes = self.run.settings, list(self.card.classes)
        fitted, held = (slides, ()) if final else self._hold_out(slides)
        truth = {p: classes.index(s.case.label) for s in fitted for p in self.places[s]}
        key = (
            [(slide.key, classes.index(slide.case.label)) for slide in fitted],
            replace(settings, folds=0, healthy=None, transfer=None),
            (len(classes), self.device, self.run.world.size),
        )
        network = fit_network(self.tiles, truth, len(classes), self.run, key, stage)
        return _FittedNetwork(self, network, key, held)

    def _hold_out(
        self, slides: Sequence[CohortSlide]
    ) -> tuple[Sequence[CohortSlide], Sequence[CohortSlide]]:
        labels = {slide.case.label for slide in slides}
        # Temperatures want a patient of each class, but training wants them more.
        people = len({slide.person for slide in slides})
        fold_count = min(_CALIBRATION_FOLDS, max(people // len(labels), 2))
        splits = split(slides, fold_count, self.run.settings.seed)
        return next((s for s in splits if {o.case.label for o in s[0]} == labels), (slides, []))


class _FittedNetwork:
    def __init__(
        self, learner: CnnLearner, network: PaperCnn, key: object, held: Sequence[CohortSlide]
    ) -> None:
        self._learner, self._network, self._key = learner, network, key
        self._tile = learner.run.settings.geometry.tile
        self._engine = TorchEngine(FifteenCrops(network, self._tile), self._tile, learner.device)
        self.unseen = self.predict(held)

    def predict(self, slides: Sequence[CohortSlide]) -> Predicted:
        return dict(zip(slides, self._outputs(slides, None, "Predicting"), strict=True))

    def sample_features(self, slides: Sequence[CohortSlide]) -> list[Floats]:
        return [found.features for found in self._outputs(slides, _SCOPE_TILES, "Learning scope")]

    def export(self) -> dict[str, bytes]:
        return export_network(self._network.cpu(), self._tile)

    def _outputs(
        self, slides: Sequence[CohortSlide], most: int | None, stage: str
    ) -> list[Outputs]:
        learner, run = self._learner, self._learner.run

        def predict(slide: CohortSlide) -> list[Floats]:
            places = learner.places[slide]
            places = places if most is None else places[evenly(len(places), most)]
            found = self._engine.run(learner.tiles[place] for place in places)
            return [np.stack(part) for part in zip(*found, strict=True)]

        key = self._key, most, [slide.key for slide in slides]
        arrays: Arrays | None = run.world.from_leader(lambda: run.cache.get(key))
        if arrays is None:
            found = run.world.map(predict, slides, stage, run.progress)
            arrays = {f"{n}/{i}": a for n, parts in enumerate(found) for i, a in enumerate(parts)}
            if not run.world.rank:
                run.cache.put(key, arrays)
        return [Outputs(arrays[f"{n}/0"], arrays[f"{n}/1"]) for n in range(len(slides))]
