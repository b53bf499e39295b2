"""Fits the paper's network, on one device or with DDP on several."""

import itertools
import math
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.optim.lr_scheduler import OneCycleLR

from villus.core.parallel import map_ahead
from villus.inference.paper_cnn import PaperCnn, scale_pixels
from villus_training import checkpoints
from villus_training.augment import View, epoch_views, render, views_per_epoch
from villus_training.learner import Run

# The paper names no optimiser. These are AdamW's usual settings, under a one-cycle schedule.
_BATCH = 16
_PEAK_RATE = 1e-3
_WEIGHT_DECAY = 0.05
# A batch goes through in parts of this many pixels, which bounds the memory.
_PART_PIXELS = {"cpu": 320_000, "cuda": 16_000_000}


def fit_network(
    tiles: NDArray[np.uint8],
    classes: Mapping[int, int],
    class_count: int,
    run: Run,
    key: object,
    stage: str,
) -> PaperCnn:
    """`classes` gives the class of each tile to learn from, by its place in `tiles`.

    Each epoch is saved under `key`, and a later call goes on from there to the same weights.
    """
    settings, world = run.settings, run.world
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.backends.cudnn.deterministic = True
    torch.manual_seed(settings.seed)
    network = _new_network(class_count, settings.crop_px, device)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    done = checkpoints.restore(world.from_leader(lambda: run.cache.get(key)), network, optimiser)

    counts = np.bincount(list(classes.values()), minlength=class_count)
    # Each class weighs the same, however many tiles it has.
    weights = torch.tensor(counts.mean() / counts.clip(1), dtype=torch.float32, device=device)
    trainer = DistributedDataParallel(network) if world.size > 1 else network
    own_batch = math.ceil(_BATCH / world.size)
    steps = math.ceil(views_per_epoch(len(classes), settings) / (own_batch * world.size))
    total = max(settings.epochs * steps, 10)
    schedule = OneCycleLR(optimiser, _PEAK_RATE, total)
    if done:
        schedule = OneCycleLR(optimiser, _PEAK_RATE, total, last_epoch=done * steps - 1)

    for epoch in run.progress(range(done, settings.epochs), stage, settings.epochs - done):
        rng = np.random.default_rng([settings.seed, epoch])
        torch.manual_seed(int(rng.integers(2**62)) + world.rank)
        # The last batch is filled from the next pass, so that every process has a share of it.
        views = itertools.chain.from_iterable(
            epoch_views(list(classes), settings, rng) for _ in itertools.count()
        )
        own = itertools.islice(views, world.rank, steps * own_batch * world.size, world.size)
        batches = _batches(tiles, classes, own, own_batch, settings.crop_px, device)
        for crops, truth in run.progress(batches, f"Epoch {epoch + 1}", steps):
            optimiser.zero_grad()
            _backpropagate(trainer, crops, truth, weights)
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            schedule.step()
        if not world.rank:
            run.cache.put(key, checkpoints.capture(epoch + 1, network, optimiser))
    return network.cpu().eval()


def _backpropagate(trainer: nn.Module, crops: Tensor, truth: Tensor, weights: Tensor) -> None:
    device = weights.device.type
    part = max(_PART_PIXELS[device] // crops.shape[1] ** 2, 1)
    for start in range(0, len(crops), part):
        # The processes exchange their gradients once, after the last part.
        waits = start + part < len(crops)
        with (
            trainer.no_sync()
            if waits and isinstance(trainer, DistributedDataParallel)
            else nullcontext()
        ):
            with torch.autocast(device, torch.bfloat16, enabled=_has_bfloat16(device)):
                logits = trainer(scale_pixels(crops[start : start + part].to(device)))
            wanted = truth[start : start + part].to(device)
            loss = nn.functional.cross_entropy(logits.float(), wanted, weights, reduction="sum")
            (loss / len(crops)).backward()  # type: ignore[no-untyped-call]


def _new_network(class_count: int, crop_px: int, device: str) -> PaperCnn:
    network = PaperCnn(class_count, crop_px)
    # So that the first guess is even, which spares a short run from unlearning a random one.
    nn.init.zeros_(network.output.weight)
    for layer in (*network.convolutions, network.hidden):
        nn.init.kaiming_normal_(layer.get_parameter("weight"), nonlinearity="linear")
    return network.to(device).train()


@cache
def _has_bfloat16(device: str) -> bool:
    """In hardware. Emulated, it is slower than 32 bits."""
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _batches(
    tiles: NDArray[np.uint8],
    classes: Mapping[int, int],
    views: Iterator[View],
    size: int,
    crop_px: int,
    device: str,
) -> Iterator[tuple[Tensor, Tensor]]:
    def draw(batch: list[View]) -> tuple[Tensor, Tensor]:
        crops = np.stack([render(tiles[view.place], view, crop_px) for view in batch])
        return torch.from_numpy(crops), torch.tensor([classes[view.place] for view in batch])

    batches = iter(lambda: list(itertools.islice(views, size)), [])
    # On a CPU the network wants every core for itself.
    return map_ahead(draw, batches) if device == "cuda" else map(draw, batches)
