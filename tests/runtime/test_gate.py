"""The comparison of two evaluations."""

import pytest

from villus.v1.model_pb2 import Evaluation
from villus_training.gate import compare


def evaluation(answered=0.9, **sensitivities):
    made = Evaluation(answered_share=answered)
    for name, value in ({"celiac": 0.9, "normal": 0.9} | sensitivities).items():
        made.case.classes.add(name=name, sensitivity=None if value is None else {"value": value})
    return made


def fallen(live, candidate, margin=0.02):
    return [figure.name for figure in compare(live, candidate, margin).figures if not figure.holds]


@pytest.mark.parametrize(
    ("candidate", "expected"),
    [
        (evaluation(), []),
        (evaluation(answered=0.88, celiac=0.88), []),
        (evaluation(answered=1, celiac=0.879, normal=1), ["sensitivity for celiac"]),
        (evaluation(answered=0.879, celiac=1, normal=1), ["answered share"]),
        (evaluation(answered=None, normal=None), ["sensitivity for normal", "answered share"]),
        (evaluation(celiac=float("nan")), ["sensitivity for celiac"]),
        (evaluation(ee=1), ["sensitivity for ee"]),
    ],
)
def test_each_figure_must_be_measured_and_within_the_margin(candidate, expected):
    assert fallen(evaluation(), candidate) == expected


def test_classes_are_paired_by_name():
    live, candidate = evaluation(celiac=0.6), evaluation(celiac=0.6)
    candidate.case.classes.reverse()
    assert fallen(live, candidate, margin=0) == []


def test_evaluations_without_classes_do_not_pass():
    assert fallen(Evaluation(answered_share=1), Evaluation(answered_share=1)) == ["sensitivity"]


def test_doubts_may_not_turn_into_wrong_labels():
    live, candidate = evaluation(answered=0.9), evaluation(answered=1)
    live.mislabelled["celiac"], candidate.mislabelled["celiac"] = 0, 0.1
    assert fallen(live, candidate) == ["share of celiac without a wrong label"]
    assert fallen(candidate, live, margin=0.1) == []
