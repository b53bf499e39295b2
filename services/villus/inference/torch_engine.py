"""Runs a network in batches through PyTorch. This is the CUDA path, and training's."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from villus.core.units import Pixels, Size
from villus.inference.engine import Prediction

# On CUDA, eight of the paper's tiles, whose first maps take 0.7 GB. A CPU gains nothing past
# what its cache holds.
_BATCH_PIXELS = {"cuda": 8 * 1360 * 1024, "cpu": 800_000}
ENCODER_LOAD = 4
"""An encoder takes about this many times the paper network's memory for each view of a pixel."""


class TorchEngine:
    def __init__(self, network: nn.Module, tile: Size, device: str, load: int = 1) -> None:
        """`network` takes tiles as bytes and gives a tuple of tensors."""
        self.device = device
        self._network = network.to(device)
        self._batch_size = max(_BATCH_PIXELS[device] // (load * tile.width * tile.height), 1)
        # cuDNN's default, TF32, keeps 10 bits and would move probabilities away from the CPU's.
        # This is the older switch, since the ONNX exporter fails after the newer one is used.
        torch.backends.cudnn.allow_tf32 = False

    def predict(self, tiles: Iterable[Pixels]) -> Iterator[Prediction]:
        return itertools.starmap(Prediction, self.run(tiles))

    def run(self, tiles: Iterable[Pixels]) -> Iterator[tuple[Any, ...]]:
        """CUDA calls return at once, so each batch is gathered while the last is computed."""
        remaining = iter(tiles)
        running: list[Tensor] = []
        while batch := list(itertools.islice(remaining, self._batch_size)):
            staged = torch.from_numpy(np.stack(batch))
            if self.device == "cuda":
                staged = staged.pin_memory()
            finished = _collect(running)
            with torch.inference_mode():
                running = self._network(staged.to(self.device, non_blocking=True))
            yield from finished
        yield from _collect(running)


def _collect(outputs: Iterable[Tensor]) -> list[tuple[Any, ...]]:
    return list(zip(*(output.cpu().numpy() for output in outputs), strict=True))
