"""Finds a pretrained encoder's files, in a folder or on the Hugging Face hub."""

import hashlib
import json
from pathlib import Path
from typing import Any

import torch

from villus.core.errors import InputError
from villus.core.units import Size
from villus.inference.backbones import Backbone, Checkpoint
from villus.inference.encoder import Embedder

_CONFIG, _PREPROCESSOR, _WEIGHTS = "config.json", "preprocessor_config.json", "model.safetensors"
_CURE = (
    "Give --encoder a timm or Hugging Face name, or a folder with its "
    f"{_CONFIG} and {_WEIGHTS}. For a gated encoder, accept its terms and set HF_TOKEN"
)


def open_encoder(name: str, tile: Size) -> tuple[Checkpoint, Backbone]:
    try:
        checkpoint = _read_checkpoint(name)
        backbone = Backbone(checkpoint, tile)
        Embedder(backbone, 1)(torch.zeros(1, tile.height, tile.width, 3))
    # The libraries refuse a network, its weights or a tile's size with errors of every type.
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".:")[:200]
        raise InputError(
            f"the encoder {name!r} cannot be loaded for tiles of {tile.width}x{tile.height} "
            f"({cause}). {_CURE}"
        ) from error
    return checkpoint, backbone


def public_name(name: str) -> str:
    """Without the path of a folder, which is the training machine's own affair."""
    return Path(name).resolve().name if Path(name).is_dir() else name


def checkpoint_digest(checkpoint: Checkpoint) -> str:
    digest = hashlib.sha256(checkpoint.config)
    digest.update(checkpoint.weights)
    return digest.hexdigest()


def _read_checkpoint(name: str) -> Checkpoint:
    network = _json(_find(name, _CONFIG))
    network.pop("_name_or_path", None)
    if "architecture" in network:
        scaling = network.get("pretrained_cfg", network)
        mean, std = scaling["mean"], scaling["std"]
    else:
        scaling = _json(_find(name, _PREPROCESSOR))
        scaled = scaling.get("do_normalize", True)
        mean, std = (scaling["image_mean"], scaling["image_std"]) if scaled else ([0] * 3, [1] * 3)
    config = json.dumps({"network": network, "mean": mean, "std": std}, sort_keys=True)
    weights = _find(name, _WEIGHTS).read_bytes()
    return Checkpoint(config.encode(), weights)


def _find(name: str, file: str) -> Path:
    if Path(name).is_dir():
        return Path(name, file)
    import huggingface_hub

    repository = name.removeprefix("hf-hub:").removeprefix("hf_hub:")
    if "/" not in repository:
        import timm

        published = timm.get_pretrained_cfg(repository)
        if not (published and published.hf_hub_id):
            raise InputError("timm has no weights of that name")
        repository = published.hf_hub_id
    # A file that was downloaded once is used as it is, so a later run is the same and offline.
    cached = huggingface_hub.try_to_load_from_cache(repository, file)
    found = cached if isinstance(cached, str) else huggingface_hub.hf_hub_download(repository, file)
    return Path(found)


def _json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes()))
