"""Pretrained timm and Hugging Face networks, built from their own files with no network access.

A model keeps those files as they were published, since that is the form which later versions of
the two libraries go on loading.
"""

import inspect
import json
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import Tensor, nn

from villus.core.errors import InputError
from villus.core.units import Size

_DEPTHS = 4


class Checkpoint(NamedTuple):
    config: bytes
    """JSON: "network" is the publisher's config.json, and "mean" and "std" scale the input."""
    weights: bytes


class Layers(NamedTuple):
    maps: list[Tensor]
    """At evenly spaced depths, each shaped (N, places, channels)."""
    last: Tensor
    """The network's own output. A transformer's is shaped (N, tokens, channels)."""


class Backbone(nn.Module):
    """Takes pixels from 0 to 1, shaped (N, 3, height, width)."""

    mean: Tensor
    std: Tensor

    def __init__(self, checkpoint: Checkpoint, tile: Size) -> None:
        super().__init__()
        config = json.loads(checkpoint.config)
        for name in "mean", "std":
            self.register_buffer(name, torch.tensor(config[name]).view(3, 1, 1).float())
        library = _Timm if "architecture" in config["network"] else _Transformers
        self.network = library(config["network"], safetensors.torch.load(checkpoint.weights), tile)
        self.requires_grad_(False).eval()

    def forward(self, pixels: Tensor) -> Layers:
        layers: Layers = self.network((pixels - self.mean) / self.std)
        return layers


class _Timm(nn.Module):
    def __init__(self, config: Mapping[str, Any], weights: dict[str, Tensor], tile: Size) -> None:
        super().__init__()
        import timm
        from timm.layers.mlp import SwiGLUPacked

        options = {**config.get("model_args", {}), "num_classes": 0}
        published = config.get("pretrained_cfg", config)
        if published.get("fixed_input_size") or "img_size" in options:
            options["img_size"] = tile.height, tile.width
        # H0-mini's and Virchow's files leave out that their MLP is gated. Its shape tells.
        first, second = (weights.get(f"blocks.0.mlp.fc{layer}.weight") for layer in (1, 2))
        if first is not None and second is not None and len(first) == 2 * second.shape[1]:
            options |= {"mlp_layer": SwiGLUPacked, "act_layer": nn.SiLU}
        source = {"state_dict": weights, "custom_load": False}
        model: Any = timm.create_model(
            config["architecture"], pretrained=True, pretrained_cfg_overlay=source, **options
        )
        self.model, self._depths = model, _spread(len(model.feature_info))

    def forward(self, pixels: Tensor) -> Layers:
        last, maps = self.model.forward_intermediates(pixels, indices=self._depths)
        return Layers([_by_place(found) for found in maps], last)


class _Transformers(nn.Module):
    def __init__(self, config: Mapping[str, Any], weights: dict[str, Tensor], tile: Size) -> None:
        super().__init__()
        import transformers

        transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        settings = transformers.AutoConfig.for_model(**config)
        kind: Any = transformers.MODEL_MAPPING[type(settings)]
        self.model, loading = kind.from_pretrained(
            None, config=settings, state_dict=weights, dtype=torch.float32, output_loading_info=True
        )
        # What is missing would be left random. The pooler is not used.
        if missing := [name for name in loading["missing_keys"] if "pooler" not in name]:
            raise InputError(f"its weights lack {min(missing)}")
        patch = getattr(settings, "patch_size", 1)
        self._places = (tile.width // patch) * (tile.height // patch)
        resizes = "interpolate_pos_encoding" in inspect.signature(self.model.forward).parameters
        self._options = {"interpolate_pos_encoding": True} if resizes else {}

    def forward(self, pixels: Tensor) -> Layers:
        output = self.model(pixels, output_hidden_states=True, **self._options)
        states = output.hidden_states[1:]
        maps = [states[depth] for depth in _spread(len(states))]
        # Class and register tokens come before the patches.
        by_place = [m[:, -self._places :] if m.ndim == 3 else _by_place(m) for m in maps]
        return Layers(by_place, output.last_hidden_state)


def _spread(layer_count: int) -> list[int]:
    return sorted({math.ceil(layer_count * step / _DEPTHS) - 1 for step in range(1, _DEPTHS + 1)})


def _by_place(maps: Tensor) -> Tensor:
    return maps.flatten(2).transpose(1, 2)
