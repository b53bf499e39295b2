"""Turns a fitted network into the files of a model."""

import hashlib
import json
import logging
import warnings
from collections.abc import Mapping

import numpy as np
import onnx_ir
import safetensors.torch
import torch
from torch import Tensor, nn

from villus.core.errors import VillusError
from villus.core.model_files import ENCODER_CONFIG, ENCODER_WEIGHTS, GRAPH, WEIGHTS
from villus.core.units import Size
from villus.inference.backbones import Checkpoint
from villus.inference.encoder import EncoderNetwork
from villus.inference.fifteen_crops import FifteenCrops
from villus.inference.onnx_engine import OnnxEngine
from villus.inference.paper_cnn import PaperCnn

_TOLERANCE = 2e-3
# ONNX Runtime infers shapes before it reads any file, and may need small tensors for that.
_LEAST_SHARED_BYTES = 1024


def export_network(network: PaperCnn, tile: Size) -> dict[str, bytes]:
    graph = export_graph(FifteenCrops(network, tile), _example(tile))
    return {WEIGHTS: _weights(network), GRAPH: graph}


def export_encoder(network: EncoderNetwork, checkpoint: Checkpoint, tile: Size) -> dict[str, bytes]:
    files = {WEIGHTS: _weights(network.head), ENCODER_CONFIG: checkpoint.config}
    return files | export_pretrained(network, checkpoint, tile)


def export_pretrained(network: nn.Module, checkpoint: Checkpoint, tile: Size) -> dict[str, bytes]:
    """What an `OnnxEngine` needs to run a network that holds this encoder."""
    example = _example(tile)
    try:
        graph = export_graph(network, example, checkpoint.weights)
    except torch.onnx.OnnxExporterError as error:
        raise VillusError("PyTorch cannot export this encoder for the CPU. Use another") from error
    files = {ENCODER_WEIGHTS: checkpoint.weights, GRAPH: graph}
    # The encoder is the user's choice, so no test vouches for its export.
    (served,) = OnnxEngine(files).run(example.numpy())
    for got, wanted in zip(served, network(example), strict=True):
        if not np.allclose(got, wanted[0].numpy(), _TOLERANCE, _TOLERANCE):
            raise VillusError("this encoder computes other numbers once exported. Use another")
    return files


def export_graph(module: nn.Module, example: Tensor, shared: bytes | None = None) -> bytes:
    """The module as ONNX, with one input named "tiles".

    Tensors that are in the safetensors file `shared` are pointed to and not copied, which also
    keeps a large encoder within the 2 GB that a graph may have.
    """
    # The exporter remarks on packages and features that Villus does not use.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            module,
            (example,),
            input_names=["tiles"],
            dynamo=True,
            verbose=False,
            optimize=not shared,  # It would fold the weights into new ones.
        )
    assert program is not None
    if shared:
        _point_into(program.model.graph.initializers, shared)
    model = program.model_proto
    # These hold stack traces, with the training machine's paths.
    for part in (model.graph, *model.graph.node, *model.graph.value_info):
        part.ClearField("metadata_props")
    return bytes(model.SerializeToString())


def _point_into(initializers: Mapping[str, onnx_ir.Value], stored: bytes) -> None:
    start = 8 + int.from_bytes(stored[:8], "little")
    header = json.loads(stored[8:start])
    header.pop("__metadata__", None)
    data = memoryview(stored)[start:]
    spans = (tensor["data_offsets"] for tensor in header.values())
    offsets = {hashlib.sha256(data[begin:end]).digest(): start + begin for begin, end in spans}
    for name, value in initializers.items():
        tensor = value.const_value
        if tensor is None or tensor.nbytes < _LEAST_SHARED_BYTES:
            continue
        if offset := offsets.get(hashlib.sha256(tensor.tobytes()).digest()):
            shape = onnx_ir.Shape(tensor.shape.numpy())
            value.const_value = onnx_ir.ExternalTensor(
                ENCODER_WEIGHTS, offset, tensor.nbytes, tensor.dtype, shape=shape, name=name
            )


def _weights(module: nn.Module) -> bytes:
    return safetensors.torch.save({n: t.contiguous() for n, t in module.state_dict().items()})


def _example(tile: Size) -> Tensor:
    shape = 1, tile.height, tile.width, 3
    return torch.from_numpy(np.random.default_rng(0).integers(0, 256, shape, np.uint8))
