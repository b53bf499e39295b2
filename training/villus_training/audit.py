"""Looks for something other than disease that gives a class away."""

from collections import Counter
from collections.abc import Callable, Sequence

from villus.v1.model_pb2 import Audit
from villus_training.tile_store import StoredSlide

MIN_OVERLAP = 0.3
"""Below this, the factor alone tells a class from the rest with 85% balanced accuracy."""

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
        pairs = [(label, value) for _, label, value in patients]
        if exposed := [name for name in classes if _overlap(pairs, name) < MIN_OVERLAP]:
            audit.findings.append(
                f"In the model's cohort, {factor} alone tells {', '.join(exposed)} from the rest, "
                f"so the model may have learned the {factor} and not the disease."
            )
    audit.confounded = bool(audit.findings)
    return audit


def _overlap(pairs: Sequence[tuple[str, str]], name: str) -> float:
    """From 0, if a class and the rest share no value of the factor, to 1, if they share all."""
    inside = Counter(value for label, value in pairs if label == name)
    outside = Counter(value for label, value in pairs if label != name)
    return sum(
        min(count / inside.total(), outside[value] / outside.total())
        for value, count in inside.items()
    )
