import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from villus.core.cover import Cover, Mask
from villus.core.units import Box, Size
from villus.tiling.plan import judge_tile, lay_tiles
from villus.v1.tiling_pb2 import TILE_FATE_KEPT, TILE_FATE_SPARSE, TILE_FATE_SPOILED

CELL = 4
tiles = st.builds(Size, st.integers(80, 400), st.integers(80, 400))
fragments = st.builds(Box, *[st.integers(0, 100)] * 2, *[st.integers(1, 200)] * 2)


def mask_with(fragment, columns, rows):
    cells = np.zeros((rows, columns), np.uint8)
    cells[fragment.slices()] = Cover.TISSUE
    return Mask(cells, Size(columns * CELL, rows * CELL))


@given(fragments, tiles, st.integers(0, 50))
def test_tiles_stay_on_the_slide_and_cover_the_tissue(fragment, tile, margin):
    mask = mask_with(fragment, fragment.right + margin, fragment.bottom + margin)
    boxes = [box for box, _ in lay_tiles(mask, tile)]
    covered = np.zeros(mask.slide_size[::-1], bool)
    for box in boxes:
        inside = box.intersection(Box(0, 0, *mask.slide_size))
        assert box[2:] == tile
        assert inside[2:] == tuple(np.minimum(tile, mask.slide_size))
        covered[inside.slices()] = True
    assert covered[mask.slide_box(fragment).slices()].mean() > 0.8


@given(fragments, tiles, st.integers(0, 99), st.integers(0, 99))
def test_moving_the_tissue_moves_its_tiles(fragment, tile, right, down):
    def plan(x, y):
        mask = mask_with(fragment._replace(x=100 + x, y=100 + y), 500, 500)
        return [(box.x - x * CELL, box.y - y * CELL) for box, _ in lay_tiles(mask, tile)]

    assert plan(right, down) == plan(0, 0)


def test_a_tiles_fate_follows_its_tissue_and_artefacts():
    def fate(tissue, blur):
        cells = np.repeat([Cover.TISSUE, Cover.BLUR, 0], [tissue, blur, 100 - tissue - blur])
        mask = Mask(cells.astype(np.uint8).reshape(10, 10), Size(40, 40))
        return judge_tile(mask, (Box(0, 0, 40, 40), 0.15)).fate

    assert fate(14, 0) == TILE_FATE_SPARSE
    assert fate(16, 0) == fate(70, 30) == TILE_FATE_KEPT
    assert fate(60, 40) == fate(0, 50) == TILE_FATE_SPOILED
