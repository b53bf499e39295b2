"""Fits an attention head to bags of embeddings, from the bags' classes alone."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from villus.core.metrics import balancing_weights
from villus.core.units import Floats
from villus.inference.attention_head import AttentionHead

# These weigh against the loss of one case, so they matter less as a cohort grows.
_CLASSIFIER_DECAY = 0.06
_ATTENTION_DECAY = 0.002
_SMOOTHING = 0.15
# The rest of the loss is the tiles' own, each weighed by its attention.
_BAG_SHARE = 0.15
# A case's tiles are alike, so many count for no more than this many.
_MOST_TILES_COUNTED = 6


def fit_head(
    cases: Sequence[Floats],
    truth: Sequence[int],
    class_count: int,
    evenness: float,
    steps: int,
    seed: int,
) -> AttentionHead:
    """Each case is shaped (copies, tiles, width), and each copy is a bag.

    `evenness` is the price of attending to some tiles more than to others.
    """
    copies, _, width = cases[0].shape
    embeddings = torch.from_numpy(np.concatenate([case.reshape(-1, width) for case in cases]))
    head = _new_head(embeddings, class_count, seed)
    standard = embeddings.sub_(head.mean).div_(head.spread)

    tile_counts = np.array([case.shape[1] for case in cases])
    case_weights = balancing_weights(truth, np.minimum(tile_counts, _MOST_TILES_COUNTED))
    sizes, labels, weights = (
        torch.from_numpy(np.repeat(values, copies))
        for values in (tile_counts, np.array(truth), (case_weights / copies).astype(np.float32))
    )
    bag = torch.repeat_interleave(sizes)

    def by_bag(values: Tensor) -> Tensor:
        return torch.zeros(len(sizes), *values.shape[1:]).index_add(0, bag, values)

    def entropy(logits: Tensor, wanted: Tensor) -> Tensor:
        return functional.cross_entropy(
            logits, wanted, reduction="none", label_smoothing=_SMOOTHING
        )

    def loss() -> Tensor:
        head.zero_grad()
        logits, attention = head.score(standard)
        peaks = torch.segment_reduce(attention.detach(), "max", lengths=sizes)
        shifted = attention - peaks[bag]
        logarithms = shifted - by_bag(shifted.exp()).log()[bag]
        shares = logarithms.exp()
        unevenness = logarithms + sizes.log()[bag]
        of_tiles = (1 - _BAG_SHARE) * entropy(logits, labels[bag]) + evenness * unevenness
        of_bags = _BAG_SHARE * entropy(by_bag(shares[:, None] * logits), labels)
        squares = head.project.weight.square().sum(1)
        decay = _CLASSIFIER_DECAY * squares[:class_count].sum() + _ATTENTION_DECAY * (
            squares[class_count:].sum() + head.attend.weight.square().sum()
        )
        total = weights @ (of_bags + by_bag(shares * of_tiles)) + decay / (2 * len(cases))
        total.backward()  # type: ignore[no-untyped-call]
        return total

    torch.optim.LBFGS(
        head.parameters(), max_iter=steps, history_size=10, line_search_fn="strong_wolfe"
    ).step(loss)  # type: ignore[no-untyped-call]
    return head.requires_grad_(False).eval()


@torch.no_grad()
def _new_head(embeddings: Tensor, class_count: int, seed: int) -> AttentionHead:
    """It starts with even probabilities and even attention."""
    width = embeddings.shape[1]
    head = AttentionHead(width, class_count)
    spread = embeddings.std(0, correction=0)
    head.mean = embeddings.mean(0)
    # An embedding then has a length of about 1. The floor is for channels that never fire.
    head.spread = spread.clamp(min=1e-3 * float(spread.mean()) + 1e-9) * width**0.5
    head.project.weight.normal_(0, 0.3, generator=torch.Generator().manual_seed(seed))
    for zero in head.project.weight[:class_count], head.project.bias, head.attend.weight:
        zero.zero_()
    return head
