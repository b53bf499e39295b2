from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import recall_score

from villus.core.cohort import Case, Cohort
from villus.core.errors import InputError
from villus.core.folds import assign_folds
from villus.core.metrics import chance_p_value, scores


def cohort_of(diagnoses):
    cases = tuple(Case(str(n), (), *pair) for n, pair in enumerate(diagnoses))
    return Cohort(Path("cohort.csv"), cases, tuple(sorted({case.label for case in cases})), None)


@given(st.lists(st.integers(2, 30), min_size=2, max_size=4), st.integers(2, 10), st.integers(0, 9))
def test_a_fold_takes_its_share_of_each_class(sizes, fold_count, seed):
    diagnoses = [(f"{k}-{n}", str(k)) for k, size in enumerate(sizes) for n in range(size)]
    folds = assign_folds(cohort_of(diagnoses * 2), fold_count, seed)
    for k, size in enumerate(sizes):
        assert sum(folds[f"{k}-{n}"] == 0 for n in range(size)) == -(-size // fold_count)
    assert folds == assign_folds(cohort_of(diagnoses[::-1]), fold_count, seed)


def test_a_class_of_one_patient_cannot_be_validated():
    with pytest.raises(InputError, match=r"'ee' has too few patients.*--folds 0"):
        assign_folds(cohort_of([("1", "ee"), ("1", "ee"), ("2", "normal"), ("3", "normal")]), 2, 0)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(-1, 2)), min_size=1))
def test_balanced_accuracy_is_the_mean_sensitivity(pairs):
    truth, predicted = zip(*pairs, strict=True)
    expected = recall_score(truth, predicted, labels=sorted(set(truth)), average="macro")
    assert scores(truth, predicted).balanced_accuracy == pytest.approx(expected)


def test_the_p_value_is_the_exact_one():
    assert chance_p_value([0, 0, 1, 1], [0, 0, 1, 1]) == pytest.approx(1 / 6, abs=0.02)
    assert chance_p_value([0] * 90 + [1] * 10, [0] * 100) == 1
