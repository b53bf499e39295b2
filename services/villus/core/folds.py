"""Splits a cohort by patient."""

import random
from collections import Counter, defaultdict

from villus.core.cohort import Cohort
from villus.core.errors import InputError


def assign_folds(cohort: Cohort, fold_count: int, seed: int) -> dict[str, int]:
    """Each patient's fold. Fold 0 holds every class, and so do the others together."""
    diagnoses = {(case.patient_id, case.label) for case in cohort.cases}
    patient_counts = Counter(label for _, label in diagnoses)
    # A patient with cases of several classes is dealt out with the rarest, which comes last here.
    rarest = dict(sorted(diagnoses, key=lambda pair: (-patient_counts[pair[1]], pair)))
    by_class = defaultdict(list)
    for patient, label in sorted(rarest.items()):
        by_class[label].append(patient)
    shuffler = random.Random(seed)
    folds: dict[str, int] = {}
    for label in cohort.classes:
        shuffler.shuffle(by_class[label])
        folds |= {patient: place % fold_count for place, patient in enumerate(by_class[label])}
    for label in cohort.classes:
        if len({folds[patient] == 0 for patient, has in diagnoses if has == label}) < 2:
            raise InputError(
                f"class {label!r} has too few patients of its own to train on some and set others "
                "aside. Add patients, or give --folds 0 for a model that gives no label",
                cohort.path,
            )
    return folds
