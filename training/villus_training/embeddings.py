"""A cohort's tiles as an encoder sees them, computed once and cached."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import torch

from villus.core.errors import InputError
from villus.core.units import Floats, Pixels
from villus.inference.backbones import Backbone, Checkpoint
from villus.inference.encoder import Embedder
from villus.inference.onnx_engine import OnnxEngine
from villus.inference.torch_engine import ENCODER_LOAD, TorchEngine
from villus.v1.model_pb2 import ModelCard
from villus_training.augment import draw_colouring, recolour
from villus_training.cache import Arrays
from villus_training.cohort_slides import CohortSlide
from villus_training.export import export_pretrained
from villus_training.learner import Run, evenly

FITTED_TILES = 128
"""The most tiles of a slide that a head learns from. All are predicted."""


class Embeddings:
    def __init__(
        self, backbone: Backbone, checkpoint: Checkpoint, card: ModelCard, run: Run
    ) -> None:
        self._backbone, self._checkpoint, self._card, self._run = backbone, checkpoint, card, run
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._engine = cache(self._open_engine)

    def of_all_tiles(self, slide: CohortSlide) -> Arrays:
        """Its "embeddings" and "features"."""
        views, tiles = self._card.encoder.view_count, slide.inputs(self._card)
        return self._run.cache.fetch((self._key(slide), views), lambda: self._embed(views, tiles))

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
        return self._run.cache.fetch(key, lambda: self._embed(1, tiles))["embeddings"]

    def _key(self, slide: CohortSlide) -> object:
        return slide.key, self._card.encoder.digest, self._card.normalises_stain, self._device

    def _open_engine(self, views: int) -> TorchEngine | OnnxEngine:
        embedder, tile = Embedder(self._backbone, views), self._run.settings.geometry.tile
        if self._device == "cuda":
            return TorchEngine(embedder, tile, "cuda", ENCODER_LOAD * views)
        # All cores take each tile, since a photograph may have only one.
        return OnnxEngine(export_pretrained(embedder, self._checkpoint, tile), tiles_at_once=1)

    def _embed(self, views: int, tiles: Iterable[Pixels]) -> Arrays:
        engine = self._engine(views)
        # Half precision keeps 3 bits more than bfloat16, and so stays nearer to what is served.
        with torch.autocast(self._device, torch.float16, enabled=self._device == "cuda"):
            embeddings, features = map(np.stack, zip(*engine.run(tiles), strict=True))
        if not np.isfinite(embeddings).all():
            raise InputError("the encoder gave no number for a tile. Give --encoder another")
        return {"embeddings": embeddings, "features": features}
