"""A cohort's tiles as an encoder sees them, computed once and cached."""

from collections.abc import Iterable

import numpy as np
import torch

from villus.core.errors import InputError
from villus.core.units import Floats, Pixels
from villus.inference.backbones import Backbone
from villus.inference.encoder import Embedder
from villus.inference.torch_engine import ENCODER_LOAD, TorchEngine
from villus.v1.model_pb2 import ModelCard
from villus_training.augment import draw_colouring, recolour
from villus_training.cache import Arrays
from villus_training.cohort_slides import CohortSlide
from villus_training.learner import Run, evenly

FITTED_TILES = 128
"""The most tiles of a slide that a head learns from. All are predicted."""


class Embeddings:
    def __init__(self, backbone: Backbone, card: ModelCard, run: Run) -> None:
        self._card, self._run = card, run
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._as_served, self._one_view = (
            TorchEngine(
                Embedder(backbone, views),
                run.settings.geometry.tile,
                self._device,
                ENCODER_LOAD * views,
            )
            for views in (card.encoder.view_count, 1)
        )

    def of_all_tiles(self, slide: CohortSlide) -> Arrays:
        """Its "embeddings" and "features"."""
        key = self._key(slide), self._card.encoder.view_count
        return self._run.cache.fetch(
            key, lambda: self._embed(self._as_served, slide.inputs(self._card))
        )

    def for_fitting(self, slide: CohortSlide) -> tuple[Floats, Floats]:
        """Embeddings shaped (copies, tiles, width) of a sample of its tiles, and their features.

        The first copy is as served. The others are turned and recoloured.
        """
        settings, found = self._run.settings, self.of_all_tiles(slide)
        sample = evenly(slide.tiling.tile_count, FITTED_TILES)
        copies = [found["embeddings"][sample]]
        for copy in range(settings.crops_per_tile if settings.augmentations else 0):
            copies.append(self._recoloured(slide, sample, copy))
        return np.stack(copies), found["features"][sample]

    def _recoloured(self, slide: CohortSlide, sample: slice, copy: int) -> Floats:
        settings = self._run.settings
        rng = np.random.default_rng([settings.seed, copy, int(slide.key, 16)])

        def vary(tile: Pixels) -> Pixels:
            # A reflection that no served view has, and any turn that keeps the shape.
            turns = int(rng.integers(4)) & (3 if tile.shape[0] == tile.shape[1] else 2)
            colouring = draw_colouring(settings.augmentations, rng)
            return np.rot90(recolour(tile, colouring), turns)[::-1]

        key = self._key(slide), sample, settings.augmentations, settings.seed, copy
        tiles = map(vary, slide.inputs(self._card, sample))
        return self._run.cache.fetch(key, lambda: self._embed(self._one_view, tiles))["embeddings"]

    def _key(self, slide: CohortSlide) -> object:
        return slide.key, self._card.encoder.digest, self._card.normalises_stain, self._device

    def _embed(self, engine: TorchEngine, tiles: Iterable[Pixels]) -> Arrays:
        # Half precision keeps 3 bits more than bfloat16, and so stays nearer to what is served.
        with torch.autocast(self._device, torch.float16, enabled=self._device == "cuda"):
            embeddings, features = map(np.stack, zip(*engine.run(tiles), strict=True))
        if not np.isfinite(embeddings).all():
            raise InputError("the encoder gave no number for a tile. Give --encoder another")
        return {"embeddings": embeddings, "features": features}
