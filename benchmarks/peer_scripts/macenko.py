"""torchstain's Macenko on the saved tiles, once for each line of input."""

import sys

import numpy as np
import torch
import torchstain

path, backend = sys.argv[1:]
torch.set_num_threads(1)
tiles = np.load(path)
if backend == "torch":
    tiles = torch.from_numpy(tiles).permute(0, 3, 1, 2).float().contiguous()
normaliser = torchstain.normalizers.MacenkoNormalizer(backend)
for _ in sys.stdin:
    for tile in tiles:
        normaliser.normalize(tile, stains=False)
    print(flush=True)
