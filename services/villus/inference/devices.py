"""Picks the engine for this machine."""

import ctypes
import sys

from villus.core.model_files import GRAPH, WEIGHTS, Model
from villus.inference.engine import Engine


def has_cuda() -> bool:
    """Asks PyTorch only where there is a driver, since importing it takes seconds and 0.5 GB."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def open_engine(model: Model) -> Engine:
    if has_cuda():
        from villus.inference.torch_engine import TorchEngine, load_network

        network = load_network(model.files[WEIGHTS], len(model.card.classes), model.card.crop_px)
        return TorchEngine(network, model.geometry.tile, "cuda")
    from villus.inference.onnx_engine import OnnxEngine

    return OnnxEngine(model.files[GRAPH])
