"""The network of Syed et al., JAMA Network Open 2019."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

MAPS = (16, 32, 32, 32)
KERNELS = (5, 5, 5, 3)
POOLS = (2, 4, 5, 5)
HIDDEN_UNITS = 1024

Axes = tuple[int, ...]
REFLECTIONS: tuple[Axes, ...] = ((), (-1,), (-2,))
"""As it is, left to right, and top to bottom."""


def scale_pixels(pixels: Tensor) -> Tensor:
    """From bytes shaped (N, height, width, 3) to the network's input."""
    return (pixels.permute(0, 3, 1, 2).float() - 160) / 64


def reflect(tensor: Tensor, axes: Axes) -> Tensor:
    return tensor.flip(axes) if axes else tensor


class PaperCnn(nn.Module):
    """Takes scaled crops and gives logits.

    Methods with `axes` mirror the kernels. That gives the mirror image of what the mirrored
    crop would, without moving any pixels.
    """

    def __init__(self, class_count: int, crop_px: int) -> None:
        super().__init__()
        self.crop_px = crop_px
        self.convolutions = nn.ModuleList(
            nn.Conv2d(inputs, outputs, kernel)
            for inputs, outputs, kernel in zip((3, *MAPS), MAPS, KERNELS, strict=False)
        )
        side = crop_px // math.prod(POOLS)
        self.hidden = nn.Linear(MAPS[-1] * side * side, HIDDEN_UNITS)
        self.dropout = nn.Dropout(0.5)
        self.output = nn.Linear(HIDDEN_UNITS, class_count)

    def forward(self, crops: Tensor) -> Tensor:
        return self.logits(self.blocks(crops, range(len(MAPS)))[-1])

    def convolve(self, block: int, maps: Tensor, axes: Axes = ()) -> Tensor:
        layer = self.convolutions[block]
        weight = reflect(layer.get_parameter("weight"), axes)
        bias = layer.get_parameter("bias")
        return functional.conv2d(maps, weight, bias, padding=KERNELS[block] // 2)

    def pool(self, block: int, maps: Tensor, shift: tuple[int, int] = (0, 0)) -> Tensor:
        """`shift` moves the pooling grid up and left. ReLU commutes with max, and is less work."""
        return torch.relu(functional.max_pool2d(maps, POOLS[block], padding=shift))

    def blocks(self, maps: Tensor, blocks: Sequence[int], axes: Axes = ()) -> list[Tensor]:
        """Runs these blocks in turn, and gives the output of each."""
        outputs = []
        for block in blocks:
            maps = self.pool(block, self.convolve(block, maps, axes))
            outputs.append(maps)
        return outputs

    def logits(self, maps: Tensor) -> Tensor:
        logits: Tensor = self.output(self.dropout(torch.relu(self.hidden(maps.flatten(1)))))
        return logits
