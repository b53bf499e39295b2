"""A model's stored form: a JSON card, and files that the card holds checksums of."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from google.protobuf import json_format

from villus.core.errors import InputError
from villus.core.folders import write_folder
from villus.core.messages import MODEL_FORMAT, geometry_of, to_json
from villus.core.outputs import VALIDATION_PAGE, VALIDATION_TABLE
from villus.core.units import Geometry
from villus.v1.model_pb2 import ModelCard

CARD = "card.json"
WEIGHTS = "weights.safetensors"
GRAPH = "prediction.onnx"
NOVELTY = "novelty.safetensors"
PATIENTS = "patients.safetensors"
ENCODER_CONFIG = "encoder.json"
ENCODER_WEIGHTS = "encoder.safetensors"

ENCODER = "encoder"
PAPER_CNN = "paper-cnn"
PREPROCESSING = "srgb-artefacts-to-glass-1"
_ALL_FILES = (CARD, PATIENTS, ENCODER_CONFIG, ENCODER_WEIGHTS, VALIDATION_PAGE, VALIDATION_TABLE)


@dataclass(frozen=True)
class Model:
    """A model whose files agree with its card."""

    card: ModelCard
    files: Mapping[str, bytes]
    """By name, with the card last."""

    @property
    def digest(self) -> str:
        return _sha256(self.files[CARD])

    @property
    def geometry(self) -> Geometry:
        return geometry_of(self.card.geometry)


def pack_model(card: ModelCard, files: Mapping[str, bytes]) -> Model:
    sealed = ModelCard(format_version=MODEL_FORMAT)
    sealed.MergeFrom(card)
    sealed.checksums.update({name: _sha256(content) for name, content in files.items()})
    return Model(sealed, {**files, CARD: to_json(sealed).encode()})


def unpack_card(stored_card: bytes) -> Model:
    """A model without its network, which is enough to accept and conclude a case."""
    return Model(_parse_card(stored_card), {CARD: stored_card})


def unpack_model(read: Callable[[str], bytes]) -> Model:
    """Reads a model's files by name, and checks them."""
    stored_card = read(CARD)
    card = _parse_card(stored_card)
    names = [WEIGHTS, GRAPH, NOVELTY]
    names += [ENCODER_CONFIG, ENCODER_WEIGHTS] if card.architecture == ENCODER else []
    names += [PATIENTS] if PATIENTS in card.checksums else []  # Format 1 has none.
    files = {name: read(name) for name in names}
    for name, content in files.items():
        if _sha256(content) != card.checksums.get(name):
            raise InputError(f"{name} is not the file that the card lists. Copy the model again")
    return Model(card, {**files, CARD: stored_card})


def save_model(model: Model, folder: Path, reports: Mapping[str, bytes] | None = None) -> None:
    """`reports` lie beside the model and are no part of it."""
    write_folder(folder, {**(reports or {}), **model.files}, replaces=_ALL_FILES)


def load_model(folder: Path) -> Model:
    def read(name: str) -> bytes:
        try:
            return (folder / name).read_bytes()
        except OSError as error:
            raise InputError(
                f"this is no whole model: {name} cannot be read ({error.strerror}). "
                "Give the folder that `villus train` wrote"
            ) from error

    try:
        return unpack_model(read)
    except InputError as error:
        error.path = folder
        raise


def _parse_card(stored: bytes) -> ModelCard:
    try:
        fields = json.loads(stored)
        if fields["format_version"] > MODEL_FORMAT:
            raise InputError("a later version of Villus wrote this model. Upgrade Villus")
        card = json_format.ParseDict(fields, ModelCard())
    except (ValueError, KeyError, TypeError, json_format.ParseError) as error:
        raise InputError(f"{CARD} is damaged or is no model card. Copy the model again") from error
    if card.architecture not in (ENCODER, PAPER_CNN) or card.preprocessing != PREPROCESSING:
        raise InputError("this version of Villus lacks the model's architecture. Upgrade Villus")
    return card


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
