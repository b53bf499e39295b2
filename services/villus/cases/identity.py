"""Checks that a case's slides belong together."""

from collections.abc import Sequence
from typing import NamedTuple

from villus.core.errors import InputError


class Identity(NamedTuple):
    content: str
    patient_id: str
    """Empty where the file names none."""


def check_one_case(identities: Sequence[Identity | None]) -> None:
    """Refuses a slide given twice, and slides that name different patients.

    A slide that could not be opened is None.
    """
    contents: dict[str, int] = {}
    patients: dict[str, int] = {}
    for number, identity in enumerate(identities, start=1):
        if identity is None:
            continue
        if (first := contents.setdefault(identity.content, number)) != number:
            raise InputError(
                f"slides {first} and {number} are the same slide, which would count twice. "
                "Give it once (for DICOM, one file of the series)"
            )
        if identity.patient_id:
            patients.setdefault(identity.patient_id, number)
        if len(patients) > 1:
            raise InputError(
                f"slides {min(patients.values())} and {number} name different patients in their "
                "metadata. Analyse each patient's slides as a case of its own"
            )
