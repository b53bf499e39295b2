from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix, recall_score, roc_auc_score

from villus.core.folds import assign_folds
from villus.core.metrics import Labelled, chance_p_value, scores


def labelled(truth, called, patients=None):
    probabilities = np.eye(4, 3)[list(called)]  # -1 is the row of zeros.
    return Labelled(np.array(truth), probabilities, np.array(patients or range(len(truth))))


@given(st.lists(st.integers(2, 30), min_size=2, max_size=4), st.integers(2, 10), st.integers(0, 9))
def test_folds_are_even_overall_and_in_each_class(sizes, fold_count, seed):
    diagnoses = [(f"{k}-{n}", str(k)) for k, size in enumerate(sizes) for n in range(size)]
    folds = assign_folds(diagnoses * 2, fold_count, seed)
    for prefix in ["", *map(str, range(len(sizes)))]:
        counts = Counter(fold for patient, fold in folds.items() if patient.startswith(prefix))
        assert np.ptp([counts[fold] for fold in range(fold_count)]) <= 1
    assert folds == assign_folds(diagnoses[::-1], fold_count, seed)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(-1, 2)), min_size=1))
def test_balanced_accuracy_is_the_mean_sensitivity(pairs):
    truth, called = zip(*pairs, strict=True)
    expected = recall_score(truth, called, labels=sorted(set(truth)), average="macro")
    assert scores(labelled(truth, called)).balanced_accuracy == pytest.approx(expected)


@settings(max_examples=15)
@given(st.integers(0, 1000))
def test_each_classs_figures_are_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.arange(60) % 3)
    probabilities = (rng.dirichlet([1, 1, 1], 60) + 0.3 * np.eye(3)[truth]).round(1)
    inputs = Labelled(truth, probabilities, rng.integers(20, size=60))
    found = scores(inputs, "abc", healthy="c")

    matrix = confusion_matrix(truth, inputs.called)
    assert [list(row.called) for row in found.classes] == matrix.tolist()
    assert found.false_negative_rate.value == pytest.approx(matrix[:2, 2].sum() / 40)
    for number, row in enumerate(found.classes):
        own, called = truth == number, inputs.called == number
        assert row.sensitivity.value == pytest.approx(recall_score(own, called))
        assert row.specificity.value == pytest.approx(recall_score(~own, ~called))
        assert row.auc.value == pytest.approx(roc_auc_score(own, probabilities[:, number]))


def test_what_cannot_be_measured_is_absent():
    found = scores(labelled([0, 0], [0, 1]), "abc", healthy="a")
    measured = [{field.name for field, _ in row.ListFields()} for row in found.classes]
    assert measured[0] == {"name", "count", "sensitivity", "called"}
    assert measured[1] == {"name", "specificity", "called"}
    assert not found.HasField("false_negative_rate")


def test_the_calibration_error_is_the_gap_between_probability_and_frequency():
    truth = np.arange(200) % 2
    called = np.where(np.arange(200) < 140, truth, 1 - truth)
    for said, gap in (0.7, 0), (0.95, 0.25):
        probabilities = np.where(np.eye(2)[called], said, 1 - said)
        found = scores(Labelled(truth, probabilities, np.arange(200)), "ab")
        assert found.classes[0].calibration_error.value == pytest.approx(gap, abs=1e-9)


@pytest.mark.parametrize(("right", "patients"), [(5, 5), (0, 8), (7, 10), (90, 100)])
@pytest.mark.parametrize("copies", [1, 30])
def test_an_interval_is_the_exact_one_however_many_tiles_a_patient_has(right, patients, copies):
    called = [0] * right + [1] * (patients - right)
    found = scores(labelled([0] * patients * copies, called * copies, [*range(patients)] * copies))
    interval = found.accuracy_interval
    exact = binomtest(right, patients).proportion_ci()
    assert (interval.low, interval.high) == pytest.approx(exact, abs=0.03)


def test_intervals_cover_the_truth_when_a_patients_tiles_err_together():
    rng, covered = np.random.default_rng(0), 0
    patients = np.repeat(np.arange(24), 20)
    truth = patients % 2
    for _ in range(100):
        right = rng.random(len(truth)) < rng.beta(1.6, 0.4, 24)[patients]
        found = scores(labelled(truth, np.where(right, truth, 1 - truth), [*patients]))
        interval = found.balanced_accuracy_interval
        covered += interval.low <= 0.8 <= interval.high
    assert covered >= 93


def test_the_p_value_is_the_exact_one():
    assert chance_p_value([0, 0, 1, 1], [0, 0, 1, 1]) == pytest.approx(1 / 6, abs=0.02)
    assert chance_p_value([0] * 90 + [1] * 10, [0] * 100) == 1


def test_four_patients_all_recognised_do_not_rule_out_chance():
    assert scores(labelled([0, 0, 1, 1], [0, 0, 1, 1])).balanced_accuracy_interval.low < 0.5
