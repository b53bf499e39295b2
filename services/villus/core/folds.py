"""Splits patients into folds."""

import random
from collections import Counter
from collections.abc import Iterable


def assign_folds(
    diagnoses: Iterable[tuple[str, str]], fold_count: int, seed: int
) -> dict[str, int]:
    """Each patient's fold, from pairs of a patient and a class. Each class is spread evenly."""
    distinct = set(diagnoses)
    patient_counts = Counter(label for _, label in distinct)
    # A patient with cases of several classes is dealt out with the rarest, which comes last here.
    rarest = dict(sorted(distinct, key=lambda pair: (-patient_counts[pair[1]], pair)))
    patients = sorted(rarest)
    random.Random(seed).shuffle(patients)
    patients.sort(key=rarest.__getitem__)
    return {patient: place % fold_count for place, patient in enumerate(patients)}
