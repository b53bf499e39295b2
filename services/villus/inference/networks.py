"""Builds a stored model's network in PyTorch."""

import safetensors.torch
from torch import nn

from villus.core.model_files import ENCODER_CONFIG, ENCODER_WEIGHTS, PAPER_CNN, WEIGHTS, Model
from villus.inference.attention_head import AttentionHead
from villus.inference.backbones import Backbone, Checkpoint
from villus.inference.encoder import Embedder, EncoderNetwork
from villus.inference.fifteen_crops import FifteenCrops
from villus.inference.paper_cnn import PaperCnn
from villus.inference.torch_engine import ENCODER_LOAD, TorchEngine


def load_network(model: Model) -> nn.Module:
    """It takes tiles as bytes, and gives the fields of a `Prediction`."""
    card, tile = model.card, model.geometry.tile
    weights = safetensors.torch.load(model.files[WEIGHTS])
    if card.architecture == PAPER_CNN:
        network = PaperCnn(len(card.classes), card.crop_px)
        network.load_state_dict(weights)
        return FifteenCrops(network, tile)
    head = AttentionHead(len(weights["mean"]), len(card.classes))
    head.load_state_dict(weights)
    backbone = Backbone(Checkpoint(model.files[ENCODER_CONFIG], model.files[ENCODER_WEIGHTS]), tile)
    return EncoderNetwork(Embedder(backbone, card.encoder.view_count), head)


def torch_engine(model: Model, device: str) -> TorchEngine:
    load = ENCODER_LOAD * model.card.encoder.view_count or 1
    return TorchEngine(load_network(model), model.geometry.tile, device, load)
