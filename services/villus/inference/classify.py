"""The inference stage: from a tiled slide to its probabilities."""

from collections.abc import Sequence

import numpy as np

from villus.core.cover import TiledSlide
from villus.core.errors import VillusError
from villus.core.model_files import NOVELTY, Model
from villus.core.progress import Progress, silent
from villus.inference.engine import Engine, Prediction
from villus.inference.novelty import Novelty
from villus.tiling.slide import Slide
from villus.tiling.tiles import read_kept_tiles
from villus.v1.result_pb2 import SlideResult, TileResult
from villus.v1.tiling_pb2 import TILE_FATE_KEPT, Tiling


def classify_slide(
    slide: Slide, tiled: TiledSlide, model: Model, engine: Engine, progress: Progress = silent
) -> SlideResult:
    predictions = engine.predict(read_kept_tiles(slide, tiled))
    counted = progress(predictions, "Classifying tiles", tiled.tiling.tile_count)
    return slide_result(tiled.tiling, list(counted), model)


def slide_result(tiling: Tiling, predictions: Sequence[Prediction], model: Model) -> SlideResult:
    """`predictions` are those of the kept tiles, in order."""
    result = SlideResult(tiling=tiling, tile_count=len(predictions))
    if not predictions:
        return result
    kept = (tile for tile in tiling.tiles if tile.fate == TILE_FATE_KEPT)
    for tile, prediction in zip(kept, predictions, strict=True):
        result.tiles.add(box=tile.box, probabilities=by_class(prediction, model))
    result.probabilities.update(mean_probabilities(result.tiles))
    features = np.stack([prediction.features for prediction in predictions])
    result.novelty = Novelty.from_bytes(model.files[NOVELTY]).of_slide(features)
    return result


def by_class(prediction: Prediction, model: Model) -> dict[str, float]:
    if not np.isfinite(prediction.probabilities).all():
        raise VillusError("the model's network gave no number. Train it again")
    return dict(zip(model.card.classes, prediction.probabilities.tolist(), strict=True))


def mean_probabilities(tiles: Sequence[TileResult]) -> dict[str, float]:
    names = tiles[0].probabilities if tiles else ()
    return {name: sum(tile.probabilities[name] for tile in tiles) / len(tiles) for name in names}
