"""Runs chunks of tiles, from any number of callers and for any model, as batches."""

import itertools
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from villus.core.model_files import Model
from villus.core.parallel import map_ahead
from villus.core.units import Pixels
from villus.inference.devices import open_engine
from villus.inference.engine import Engine, Prediction
from villus.runtime import metrics
from villus.runtime.registry import Registry
from villus.runtime.store import ObjectStore

# Two of the paper's tiles, so that a chunk alone keeps the CPU engine busy.
_CHUNK_PIXELS = 2 * 1360 * 1024
_CHUNKS_AT_ONCE = 2
_MODELS_KEPT = 4
BATCHES_AT_ONCE = 2
"""The second keeps the device busy while the first ends."""


@dataclass(frozen=True, eq=False)
class LoadedModel:
    model: Model
    engine: Engine


class Chunk(NamedTuple):
    loaded: LoadedModel
    tiles: Sequence[Pixels]


Submit = Callable[[Chunk], list[Prediction]]
"""Waits for a chunk's predictions, which may be computed together with others'."""

Fetch = Callable[[Registry, str], Model]
"""Gets a model by its digest."""

_running = threading.Semaphore(BATCHES_AT_ONCE)


def run_batch(chunks: Sequence[Chunk]) -> list[list[Prediction]]:
    by_model: dict[LoadedModel, list[Pixels]] = defaultdict(list)
    for chunk in chunks:
        by_model[chunk.loaded] += chunk.tiles
    with _running:
        found = {key: iter([*key.engine.predict(tiles)]) for key, tiles in by_model.items()}
    for tiles in by_model.values():
        metrics.batch_tiles.observe(len(tiles))
    return [[*itertools.islice(found[chunk.loaded], len(chunk.tiles))] for chunk in chunks]


def submit_directly(chunk: Chunk) -> list[Prediction]:
    return run_batch([chunk])[0]


def predict(loaded: LoadedModel, tiles: Iterable[Pixels], submit: Submit) -> Iterator[Prediction]:
    width, height = loaded.model.geometry.tile
    remaining, size = iter(tiles), max(_CHUNK_PIXELS // (width * height), 1)
    chunks = (
        Chunk(loaded, some) for some in iter(lambda: [*itertools.islice(remaining, size)], [])
    )
    return itertools.chain.from_iterable(map_ahead(submit, chunks, _CHUNKS_AT_ONCE))


class ModelCache:
    """The models that were used last, ready to run."""

    def __init__(self, store: ObjectStore, fetch: Fetch) -> None:
        self._store, self._fetch = store, fetch
        self._kept: dict[tuple[str, str], LoadedModel] = {}
        self._keeping, self._loading = threading.Lock(), threading.Lock()

    def get(self, tenant: str, digest: str) -> LoadedModel:
        # Cases on a loaded model do not wait while another model's gigabytes arrive.
        if loaded := self._find((tenant, digest)):
            return loaded
        with self._loading:
            if not (loaded := self._find((tenant, digest))):
                model = self._fetch(Registry(self._store, tenant), digest)
                self._keep((tenant, digest), loaded := LoadedModel(model, open_engine(model)))
            return loaded

    def _find(self, key: tuple[str, str]) -> LoadedModel | None:
        with self._keeping:
            if loaded := self._kept.pop(key, None):
                self._kept[key] = loaded
            return loaded

    def _keep(self, key: tuple[str, str], loaded: LoadedModel) -> None:
        with self._keeping:
            self._kept[key] = loaded
            if len(self._kept) > _MODELS_KEPT:
                del self._kept[next(iter(self._kept))]
