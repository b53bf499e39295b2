"""Turns a fitted network into the files of a model."""

import logging
import warnings

import safetensors.torch
import torch

from villus.core.model_files import GRAPH, WEIGHTS
from villus.core.units import Size
from villus.inference.fifteen_crops import FifteenCrops
from villus.inference.paper_cnn import PaperCnn


def export_network(network: PaperCnn, tile: Size) -> dict[str, bytes]:
    weights = {name: tensor.contiguous() for name, tensor in network.state_dict().items()}
    graph = export_graph(FifteenCrops(network, tile), torch.zeros(1, *tile[::-1], 3).byte())
    return {WEIGHTS: safetensors.torch.save(weights), GRAPH: graph}


def export_graph(module: torch.nn.Module, example: torch.Tensor) -> bytes:
    """The module as ONNX, with one input named "tiles"."""
    # The exporter remarks on packages and features that Villus does not use.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            module, (example,), input_names=["tiles"], dynamo=True, verbose=False
        )
    assert program is not None
    model = program.model_proto
    # These hold stack traces, with the training machine's paths.
    for part in (model.graph, *model.graph.node, *model.graph.value_info):
        part.ClearField("metadata_props")
    return bytes(model.SerializeToString())
