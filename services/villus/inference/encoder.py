"""The encoder architecture: a frozen pretrained network, and an attention head on its embedding."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from villus.inference.attention_head import AttentionHead
from villus.inference.backbones import Backbone


class Embedder(nn.Module):
    """Takes tiles as bytes shaped (N, height, width, 3), and averages over views of each.

    It gives each tile's embedding, which holds the mean and spread of every channel at four
    depths, and the means at half depth, which tell foreign input best.
    """

    def __init__(self, backbone: Backbone, view_count: int) -> None:
        super().__init__()
        self.backbone = backbone
        self._view_count = view_count
        self.eval()

    def forward(self, tiles: Tensor) -> tuple[Tensor, Tensor]:
        pixels = tiles.permute(0, 3, 1, 2).float() / 255
        maps, last = self.backbone(torch.cat([_view(pixels, v) for v in range(self._view_count)]))
        means, spreads = [], []
        for found in maps:
            # Without this, a few places with huge activations would stand for the whole tile.
            places = functional.layer_norm(found.float(), found.shape[-1:])
            means.append(places.mean(1))
            spreads.append((places - means[-1][:, None]).square().mean(1).sqrt())
        class_token = [last[:, 0].float()] if last.ndim == 3 else []
        embeddings = torch.cat([*means, *spreads, *class_token], 1)
        return self._over_views(embeddings), self._over_views(means[(len(means) - 1) // 2])

    def _over_views(self, values: Tensor) -> Tensor:
        return torch.unflatten(values, 0, (self._view_count, -1)).mean(0)


class EncoderNetwork(nn.Module):
    """Gives each tile's probabilities, features and attention."""

    def __init__(self, embedder: Embedder, head: AttentionHead) -> None:
        super().__init__()
        self.embedder, self.head = embedder, head
        self.eval()

    def forward(self, tiles: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        embeddings, features = self.embedder(tiles)
        logits, attention = self.head(embeddings)
        return logits.softmax(1), features, attention


def _view(pixels: Tensor, number: int) -> Tensor:
    """The four quarter turns or, as those would change an oblong's shape, its four reflections."""
    axes = ((), (-1, -2), (-1,), (-2,))[number]
    reflected = pixels.flip(axes) if axes else pixels
    turns = len(axes) == 1 and pixels.shape[-1] == pixels.shape[-2]
    return reflected.transpose(-1, -2) if turns else reflected
