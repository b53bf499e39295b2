"""Looks for something other than disease that gives a class away."""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence

from villus.v1.model_pb2 import Audit
from villus_training.tile_store import StoredSlide

MIN_OVERLAP = 0.3
"""Below this, the factor alone tells two classes apart with 85% balanced accuracy."""

_FACTORS: dict[str, Callable[[StoredSlide], str]] = {
    "site": lambda slide: slide.entry.site,
    "file format": lambda slide: slide.tiling.file_format,
}


def audit_cohort(slides: Sequence[StoredSlide], classes: Sequence[str]) -> Audit:
    audit = Audit()
    for factor, value_of in _FACTORS.items():
        patients = {(slide.case.patient_id, slide.case.label, value_of(slide)) for slide in slides}
        if not any(value for _, _, value in patients):
            continue
        audit.factors.append(factor)
        values = {name: Counter(v for _, label, v in patients if label == name) for name in classes}
        # Pair by pair, since a third class that is everywhere would hide two that never meet.
        exposed = [
            f"{first} from {second}"
            for first, second in itertools.combinations(classes, 2)
            if _overlap(values[first], values[second]) < MIN_OVERLAP
        ]
        if exposed:
            audit.findings.append(
                f"In the model's cohort, {factor} alone tells {' and '.join(exposed)}, "
                f"so the model may have learned the {factor} and not the disease."
            )
    audit.confounded = bool(audit.findings)
    return audit


def _overlap(first: Counter[str], second: Counter[str]) -> float:
    """From 0, if two classes share no value of the factor, to 1, if they have the same mix."""
    return sum(min(first[value] / first.total(), second[value] / second.total()) for value in first)
