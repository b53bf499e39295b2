import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from villus.core.who import Children, z_scores

sexes = st.sampled_from(["male", "female"])


def scores(months, weight_kg=np.nan, height_cm=np.nan, sex="male", position=""):
    child = Children(*(np.array([one]) for one in (sex, months, weight_kg, height_cm, position)))
    return {name: one[0] for name, one in z_scores(child).items() if not np.isnan(one[0])}


def test_the_median_newborn_scores_zero():
    assert scores(0, 3.3464, 49.8842).items() >= {"haz": 0, "waz": 0}.items()
    assert scores(0, 3.2322, 49.1477, "female").items() >= {"haz": 0, "waz": 0}.items()


@pytest.mark.parametrize(
    ("months", "height_cm", "expected"),
    [
        (0, 44.9, "haz waz"),
        (0, 45, "haz waz whz"),
        (23.9, 110.1, "haz waz"),
        (24.1, 64.9, "haz waz"),
        (24.1, 120, "haz waz whz"),
        (60.99, 110, "haz waz whz"),
        (61, 110, "haz waz"),
        (120, 110, "haz waz"),
        (120.01, 110, "haz"),
        (228, 170, "haz"),
        (228.01, 170, ""),
        (np.nan, 80, ""),
    ],
)
def test_there_is_no_score_where_who_has_no_reference(months, height_cm, expected):
    assert list(scores(months, 15, height_cm)) == expected.split()


def test_there_is_no_score_without_a_sex():
    assert scores(12, 9, 75, sex="") == {}


@pytest.mark.parametrize("weights", [(4, 4.5, 5), (15, 18, 21)])
def test_past_three_sd_equal_steps_in_weight_are_equal_steps_in_z(weights):
    first, second, third = (scores(12, weight)["waz"] for weight in weights)
    assert min(abs(first), abs(third)) > 3
    assert third - second == pytest.approx(second - first, abs=0.011)


@pytest.mark.parametrize(
    ("months", "position", "correction"),
    [(18, "standing", 0.7), (18, "lying", 0), (30, "lying", -0.7), (30, "standing", 0)],
)
def test_a_child_measured_the_other_way_is_corrected(months, position, correction):
    assert scores(months, 11, 84, position=position) == scores(months, 11, 84 + correction)


def test_a_baby_is_not_believed_to_have_stood():
    assert scores(6, 8, 67, position="standing") == scores(6, 8, 67)


@given(sexes, st.floats(0, 120), st.floats(1, 60), st.floats(45, 150))
def test_heavier_and_taller_children_score_higher(sex, months, weight_kg, height_cm):
    child, larger = (scores(months, weight_kg * by, height_cm * by, sex) for by in (1, 1.05))
    assert larger["haz"] > child["haz"]
    assert larger["waz"] > child["waz"]


@pytest.mark.parametrize("sex", ["male", "female"])
def test_no_score_jumps_where_the_two_references_meet(sex):
    before, after = (scores(months, 18, 110, sex) for months in (60.99, 61))
    assert after["haz"] == pytest.approx(before["haz"], abs=0.1)
    assert after["waz"] == pytest.approx(before["waz"], abs=0.1)
