"""Runs a network in batches through PyTorch. This is the CUDA path."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from villus.core.units import Pixels, Size
from villus.inference.engine import Prediction
from villus.inference.fifteen_crops import FifteenCrops
from villus.inference.paper_cnn import PaperCnn

# Eight of the paper's tiles, whose first maps take 0.7 GB.
_BATCH_PIXELS = 8 * 1360 * 1024


def load_network(weights: bytes, class_count: int, crop_px: int) -> PaperCnn:
    network = PaperCnn(class_count, crop_px)
    network.load_state_dict(safetensors.torch.load(weights))
    return network.eval()


class TorchEngine:
    def __init__(self, network: PaperCnn, tile: Size, device: str) -> None:
        self.device = device
        self._predictor = FifteenCrops(network, tile).to(device)
        self._batch_size = max(_BATCH_PIXELS // (tile.width * tile.height), 1)
        # cuDNN's default, TF32, keeps 10 bits and would move probabilities away from the CPU's.
        torch.backends.cudnn.conv.fp32_precision = "ieee"  # type: ignore[attr-defined]

    def predict(self, tiles: Iterable[Pixels]) -> Iterator[Prediction]:
        """CUDA calls return at once, so each batch is gathered while the last is computed."""
        remaining = iter(tiles)
        running: list[Tensor] = []
        while batch := list(itertools.islice(remaining, self._batch_size)):
            staged = torch.from_numpy(np.stack(batch))
            if self.device == "cuda":
                staged = staged.pin_memory()
            finished = _collect(running)
            with torch.inference_mode():
                running = self._predictor(staged.to(self.device, non_blocking=True))
            yield from finished
        yield from _collect(running)


def _collect(outputs: Iterable[Tensor]) -> list[Prediction]:
    arrays = (output.cpu().numpy() for output in outputs)
    return [Prediction(*row) for row in zip(*arrays, strict=True)]
