"""Runs a model's exported graph through ONNX Runtime. This is the CPU path, without PyTorch."""

import itertools
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import onnxruntime

from villus.core.model_files import ENCODER_WEIGHTS, GRAPH
from villus.core.parallel import core_count, map_ahead
from villus.core.units import Pixels
from villus.inference.engine import Prediction

# Tiles side by side scale better than threads within one, but each takes its own memory.
_MAX_TILES_AT_ONCE = 2


class OnnxEngine:
    device = "cpu"

    def __init__(
        self,
        files: Mapping[str, bytes],
        cores: int | None = None,
        tiles_at_once: int = _MAX_TILES_AT_ONCE,
    ) -> None:
        cores = cores or core_count()
        self._tiles_at_once = min(cores, tiles_at_once)
        self._running = threading.Semaphore(self._tiles_at_once)  # Callers share the limit.
        options = onnxruntime.SessionOptions()
        # The pool is shared, and each calling thread works beside it.
        options.intra_op_num_threads = cores - self._tiles_at_once + 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # A planned layout takes a block for each tile at once, on top of the arena's.
        options.enable_mem_pattern = False
        options.log_severity_level = 3
        if weights := files.get(ENCODER_WEIGHTS):  # The graph points into this file.
            options.add_external_initializers_from_files_in_memory(
                [ENCODER_WEIGHTS], [weights], [len(weights)]
            )
        self._session = onnxruntime.InferenceSession(
            files[GRAPH], options, ["CPUExecutionProvider"]
        )

    def predict(self, tiles: Iterable[Pixels]) -> Iterator[Prediction]:
        return itertools.starmap(Prediction, self.run(tiles))

    def run(self, tiles: Iterable[Pixels]) -> Iterator[tuple[Any, ...]]:
        return map_ahead(self._run_one, tiles, self._tiles_at_once)

    def _run_one(self, tile: Pixels) -> tuple[Any, ...]:
        with self._running:
            return tuple(output[0] for output in self._session.run(None, {"tiles": tile[None]}))
