"""Whom a model was trained on, in a form that recognises them but does not list them."""

import hashlib
from collections.abc import Sequence

import numpy as np
import safetensors.numpy

from villus.core.cohort import Cohort, spelled_alike
from villus.core.errors import InputError
from villus.core.model_files import PATIENTS, Model
from villus.core.parallel import map_ahead
from villus.core.tables import name_rows
from villus_training.cohort_slides import CohortSlide, with_tiles
from villus_training.likeness import alike_pairs

_HASH_BYTES = 8
# Record numbers are few enough to try them all, so each try is made to cost about 15 ms.
_SCRYPT_COST = 2**13


def roster_file(slides: Sequence[CohortSlide], salt: str) -> bytes:
    patients = _patient_hashes({slide.case.patient_id for slide in slides}, salt).values()
    contents = (_content_hash(slide, salt) for slide in slides)
    hashes = np.frombuffer(b"".join(sorted([*patients, *contents])), np.uint8)
    likenesses = np.unique([slide.likeness for slide in with_tiles(slides)], axis=0)
    return safetensors.numpy.save(
        {"hashes": hashes.reshape(-1, _HASH_BYTES), "likenesses": np.packbits(likenesses, axis=-1)}
    )


def refuse_known_patients(model: Model, cohort: Cohort) -> None:
    patients = {case.patient_id for case in cohort.cases}
    known, hashes = _known(model), _patient_hashes(patients, model.card.training.data_digest)
    cases = [case for case in cohort.cases if hashes[case.patient_id] in known]
    if rows := sorted(entry.row for case in cases for entry in case.slides):
        raise InputError(
            f"{name_rows(rows)}, column patient_id: the model was trained on this patient. Remove "
            "the rows or, if another person has the same id, give them an id of their own",
            cohort.path,
        )


def refuse_known_images(model: Model, slides: Sequence[CohortSlide], cohort: Cohort) -> None:
    known, salt = _known(model), model.card.training.data_digest
    rows = {slide.entry.row for slide in slides if _content_hash(slide, salt) in known}
    if shown := with_tiles(slides):
        packed = safetensors.numpy.load(model.files[PATIENTS])["likenesses"]
        pairs = alike_pairs(np.stack([s.likeness for s in shown]), np.unpackbits(packed, -1) > 0)
        rows |= {shown[place].entry.row for place, _ in pairs}
    if rows:
        raise InputError(
            f"{name_rows(sorted(rows))}, column path: the model was trained on this image or a "
            "copy of it. Remove all rows of its patient",
            cohort.path,
        )


def _known(model: Model) -> set[bytes]:
    if PATIENTS not in model.files:
        raise InputError(
            "the model does not record whom it was trained on, so they cannot be kept out of an "
            "evaluation. Train it again"
        )
    return {row.tobytes() for row in safetensors.numpy.load(model.files[PATIENTS])["hashes"]}


def _patient_hashes(patients: set[str], salt: str) -> dict[str, bytes]:
    def slow_hash(patient: str) -> bytes:
        return hashlib.scrypt(
            spelled_alike(patient).encode(),
            salt=salt.encode(),
            n=_SCRYPT_COST,
            r=8,
            p=1,
            dklen=_HASH_BYTES,
        )

    return dict(zip(patients, map_ahead(slow_hash, patients), strict=True))


def _content_hash(slide: CohortSlide, salt: str) -> bytes:
    return hashlib.sha256((salt + slide.content_id).encode()).digest()[:_HASH_BYTES]
