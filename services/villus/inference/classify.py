"""The inference stage: from a tiled slide to its probabilities."""

from collections.abc import Iterable, Sequence

import numpy as np

from villus.core.cover import TiledSlide
from villus.core.errors import VillusError
from villus.core.model_files import NOVELTY, Model
from villus.core.progress import Progress, silent
from villus.core.units import Pixels
from villus.inference.engine import Engine, Prediction
from villus.inference.novelty import Novelty
from villus.inference.pooling import pooled_probabilities, temper, temperature_of
from villus.tiling.slide import Slide
from villus.tiling.stain import normaliser
from villus.tiling.tiles import read_kept_tiles
from villus.v1.model_pb2 import ModelCard
from villus.v1.result_pb2 import SlideResult
from villus.v1.tiling_pb2 import TILE_FATE_KEPT, Tiling


def classify_slide(
    slide: Slide, tiled: TiledSlide, model: Model, engine: Engine, progress: Progress = silent
) -> SlideResult:
    tiles = network_input(read_kept_tiles(slide, tiled), tiled.tiling, model.card)
    counted = progress(engine.predict(tiles), "Classifying tiles", tiled.tiling.tile_count)
    return slide_result(tiled.tiling, list(counted), model)


def network_input(tiles: Iterable[Pixels], tiling: Tiling, card: ModelCard) -> Iterable[Pixels]:
    """One slide's tiles as the model sees them, in training and serving alike."""
    if not card.normalises_stain:
        return tiles
    return map(normaliser(tiling.stain, tiling.glass_rgb), tiles)


def slide_result(tiling: Tiling, predictions: Sequence[Prediction], model: Model) -> SlideResult:
    """`predictions` are those of the kept tiles, in order."""
    result = SlideResult(tiling=tiling, tile_count=len(predictions))
    if not predictions:
        return result
    kept = (tile for tile in tiling.tiles if tile.fate == TILE_FATE_KEPT)
    for tile, prediction in zip(kept, predictions, strict=True):
        shares = by_class(prediction, model)
        result.tiles.add(box=tile.box, probabilities=shares, attention=prediction.attention)
    result.probabilities.update(pooled_probabilities(result.tiles, model.card))
    features = np.stack([prediction.features for prediction in predictions])
    result.novelty = Novelty.from_bytes(model.files[NOVELTY]).of_slide(features)
    return result


def by_class(prediction: Prediction, model: Model) -> dict[str, float]:
    """A tile's calibrated probabilities."""
    if not all(np.isfinite(part).all() for part in prediction if part is not None):
        raise VillusError("the model's network gave no number. Train it again")
    shares = temper(prediction.probabilities, temperature_of(1, model.card.calibration))
    return dict(zip(model.card.classes, shares.tolist(), strict=True))
