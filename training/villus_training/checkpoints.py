"""A network and its optimiser part way through a fit, as plain arrays."""

from collections import defaultdict

import numpy as np
import torch
from torch import Tensor, nn

from villus_training.cache import Arrays


def capture(epochs_done: int, network: nn.Module, optimiser: torch.optim.Optimizer) -> Arrays:
    tensors = {f"network/{name}": tensor for name, tensor in network.state_dict().items()}
    for parameter, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{parameter}/{name}": tensor for name, tensor in state.items()}
    arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
    return arrays | {"run/epochs": np.array(epochs_done)}


def restore(arrays: Arrays | None, network: nn.Module, optimiser: torch.optim.Optimizer) -> int:
    """Gives the number of epochs that are done."""
    if not arrays:
        return 0
    parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for path, array in arrays.items():
        part, name = path.split("/")
        parts[part][name] = torch.tensor(array)
    epochs_done = int(parts.pop("run")["epochs"])
    network.load_state_dict(parts.pop("network"))
    state = {int(parameter): tensors for parameter, tensors in parts.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return epochs_done
