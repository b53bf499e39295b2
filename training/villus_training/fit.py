"""Fits the paper's network."""

import itertools
import math
from collections.abc import Iterator, Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from villus.core.parallel import map_ahead
from villus.core.progress import Progress
from villus.core.settings import TrainingSettings
from villus.inference.paper_cnn import PaperCnn, scale_pixels
from villus_training.augment import View, epoch_views, render, views_per_epoch

# The paper names no optimiser. These are AdamW's usual settings, under a one-cycle schedule.
_BATCH = 16
_PEAK_RATE = 1e-3
_WEIGHT_DECAY = 0.05
# A batch goes through in parts of this many pixels, which bounds the memory.
_PART_PIXELS = {"cpu": 320_000, "cuda": 16_000_000}


def fit_network(
    tiles: NDArray[np.uint8],
    classes: Mapping[int, int],
    settings: TrainingSettings,
    progress: Progress,
) -> PaperCnn:
    """`classes` gives the class of each tile to learn from, by its place in `tiles`."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(settings.seed)
    counts = np.bincount(list(classes.values()))
    network = _new_network(len(counts), settings.crop_px, device)
    # Each class weighs the same, however many tiles it has.
    weights = torch.tensor(counts.mean() / counts, dtype=torch.float32, device=device)
    loss = nn.CrossEntropyLoss(weights, reduction="sum")
    steps = math.ceil(settings.epochs * views_per_epoch(len(classes), settings) / _BATCH)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _PEAK_RATE, total_steps=max(steps, 10)
    )
    part = max(_PART_PIXELS[device] // settings.crop_px**2, 1)
    half = _has_bfloat16(device)

    for crops, truth in progress(_batches(tiles, classes, settings, device), "Training", steps):
        optimiser.zero_grad()
        for some_crops, some_truth in zip(
            torch.split(crops, part), torch.split(truth, part), strict=True
        ):
            with torch.autocast(device, torch.bfloat16, enabled=half):
                logits = network(scale_pixels(some_crops.to(device)))
            (loss(logits.float(), some_truth.to(device)) / _BATCH).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    return network.cpu().eval()


def _new_network(class_count: int, crop_px: int, device: str) -> PaperCnn:
    network = PaperCnn(class_count, crop_px)
    # So that the first guess is even, which spares a short run from unlearning a random one.
    nn.init.zeros_(network.output.weight)
    for layer in (*network.convolutions, network.hidden):
        nn.init.kaiming_normal_(layer.get_parameter("weight"), nonlinearity="linear")
    return network.to(device).train()


def _has_bfloat16(device: str) -> bool:
    """In hardware. Emulated, it is slower than 32 bits."""
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _batches(
    tiles: NDArray[np.uint8], classes: Mapping[int, int], settings: TrainingSettings, device: str
) -> Iterator[tuple[Tensor, Tensor]]:
    rng = np.random.default_rng(settings.seed)
    epochs = (epoch_views(list(classes), settings, rng) for _ in range(settings.epochs))
    views = itertools.chain.from_iterable(epochs)

    def draw(batch: list[View]) -> tuple[Tensor, Tensor]:
        crops = np.stack([render(tiles[view.place], view, settings.crop_px) for view in batch])
        return torch.from_numpy(crops), torch.tensor([classes[view.place] for view in batch])

    batches = iter(lambda: list(itertools.islice(views, _BATCH)), [])
    # On a CPU the network wants every core for itself.
    return map_ahead(draw, batches) if device == "cuda" else map(draw, batches)
