"""The paper's prediction stated plainly, as the reference for the tuned one."""

import numpy as np
import torch
from torch import nn


def plain_network(network):
    """Ordinary layers in the paper's order, with the weights of a `PaperCnn`."""
    layers = []
    for trained, pool in zip(network.convolutions, (2, 4, 5, 5), strict=True):
        layer = nn.Conv2d(*trained.weight.shape[1::-1], trained.kernel_size, padding="same")
        layer.load_state_dict(trained.state_dict())
        layers += [layer, nn.ReLU(), nn.MaxPool2d(pool)]
    head = nn.Flatten(), network.hidden, nn.ReLU(), network.output, nn.Softmax(1)
    return nn.Sequential(*layers, *head).eval()


def fifteen_crops(tile, side):
    right, bottom = tile.shape[1] - side, tile.shape[0] - side
    scaled = (tile.transpose(2, 0, 1)[None].astype(np.float32) - 160) / 64
    for x, y in (right // 2, bottom // 2), (0, 0), (right, 0), (0, bottom), (right, bottom):
        crop = scaled[:, :, y : y + side, x : x + side]
        yield from map(np.ascontiguousarray, (crop, crop[..., ::-1], crop[..., ::-1, :]))


def plain_prediction(plain, tile, side):
    with torch.inference_mode():
        outputs = [plain(torch.from_numpy(crop)).numpy() for crop in fifteen_crops(tile, side)]
    return np.mean(outputs, axis=(0, 1))
