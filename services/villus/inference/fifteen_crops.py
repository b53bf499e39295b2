"""The paper's prediction for a tile: the mean over five crops and their two reflections.

The crops overlap almost wholly, and the first two blocks (the stem) are nine tenths of the
work, so the stem runs once on the tile and the crops are cut from its output. A crop's zero
padding reaches 6 pixels in, less than one pooled cell of 8, so only its outermost cells differ.
Those are recomputed from thin strips, which makes the result exact.
"""

from collections import defaultdict

import torch
from torch import Tensor, nn

from villus.core.units import Box, Size
from villus.inference.paper_cnn import REFLECTIONS, Axes, PaperCnn, reflect, scale_pixels

_STEM, _REST = (0, 1), (2, 3)
_CELL_PX = 8
_STRIP_PX = 2 * _CELL_PX
# Crops can share the stem's convolutions if they lie a multiple of this apart.
_SHARED_STEP_PX = 4


def five_crops(tile: Size, crop_px: int) -> list[Box]:
    """The centre and the four corners."""
    right, bottom = tile.width - crop_px, tile.height - crop_px
    corners = (right // 2, bottom // 2), (0, 0), (right, 0), (0, bottom), (right, bottom)
    return [Box(x, y, crop_px, crop_px) for x, y in corners]


class FifteenCrops(nn.Module):
    """Takes tiles as bytes shaped (N, height, width, 3).

    Gives their probabilities, and as their features the mean of each map of blocks 2 to 4.
    """

    def __init__(self, network: PaperCnn, tile: Size) -> None:
        super().__init__()
        self.network = network
        groups = defaultdict(list)
        for crop in five_crops(tile, network.crop_px):
            groups[crop.x % _SHARED_STEP_PX, crop.y % _SHARED_STEP_PX].append(crop)
        self._groups = list(groups.values())
        self.eval()

    def forward(self, tiles: Tensor) -> tuple[Tensor, Tensor]:
        pixels = scale_pixels(tiles)
        probabilities, features = [], []
        for axes in REFLECTIONS:
            stems = torch.cat([self._stems(pixels, crops, axes) for crops in self._groups])
            maps = self.network.blocks(stems, _REST, axes)
            probabilities.append(self.network.logits(reflect(maps[-1], axes)).softmax(1))
            features.append(torch.cat([block.mean((2, 3)) for block in (stems, *maps)], 1))
        count = tiles.shape[0]
        return _mean_by_tile(probabilities, count), _mean_by_tile(features, count)

    def _stems(self, pixels: Tensor, crops: list[Box], axes: Axes) -> Tensor:
        """The stem's output for each crop, stacked along the batch."""
        x, y = min(crop.x for crop in crops), min(crop.y for crop in crops)
        right, bottom = max(crop.right for crop in crops), max(crop.bottom for crop in crops)
        region = Box(x, y, right - x, bottom - y)
        first = self.network.blocks(_cut(pixels, region), _STEM[:1], axes)[-1]
        unpooled = self.network.convolve(_STEM[1], first, axes)

        pooled: dict[tuple[int, int], Tensor] = {}
        stems = []
        for crop in crops:
            top, left = crop.y - region.y, crop.x - region.x
            # The first block has halved the maps.
            shift = -top % _CELL_PX // 2, -left % _CELL_PX // 2
            if shift not in pooled:
                pooled[shift] = self.network.pool(_STEM[1], unpooled, shift)
            side = crop.width // _CELL_PX
            cells = Box(-(-left // _CELL_PX), -(-top // _CELL_PX), side, side)
            stems.append(self._repaired(_cut(pooled[shift], cells), pixels, crop, region, axes))
        return torch.cat(stems)

    def _repaired(self, stem: Tensor, pixels: Tensor, crop: Box, region: Box, axes: Axes) -> Tensor:
        """Recomputes each edge of a crop that is not also an edge of the shared region."""

        def strip(box: Box) -> Tensor:
            return self.network.blocks(_cut(pixels, box), _STEM, axes)[-1]

        across, down = crop._replace(height=_STRIP_PX), crop._replace(width=_STRIP_PX)
        if crop.y != region.y:
            stem = torch.cat([strip(across)[:, :, :1], stem[:, :, 1:]], 2)
        if crop.bottom != region.bottom:
            edge = strip(across._replace(y=crop.bottom - _STRIP_PX))
            stem = torch.cat([stem[:, :, :-1], edge[:, :, 1:]], 2)
        if crop.x != region.x:
            stem = torch.cat([strip(down)[..., :1], stem[..., 1:]], 3)
        if crop.right != region.right:
            edge = strip(down._replace(x=crop.right - _STRIP_PX))
            stem = torch.cat([stem[..., :-1], edge[..., 1:]], 3)
        return stem


def _cut(maps: Tensor, box: Box) -> Tensor:
    return maps[:, :, box.y : box.bottom, box.x : box.right]


def _mean_by_tile(per_crop: list[Tensor], tile_count: int) -> Tensor:
    return torch.unflatten(torch.cat(per_crop), 0, (-1, tile_count)).mean(0)
