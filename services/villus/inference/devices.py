"""Picks the engine for this machine."""

import ctypes
import sys

from villus.core.model_files import Model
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
        from villus.inference.networks import torch_engine

        return torch_engine(model, "cuda")
    from villus.inference.onnx_engine import OnnxEngine

    return OnnxEngine(model.files)
