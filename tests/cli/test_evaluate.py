import json
import shutil

import pytest
import tifffile

from tests.support.cohorts import read_rows, write_rows
from tests.support.commands import villus
from villus_training.synthetic.cohort import write_cohort, write_slide


@pytest.fixture(scope="module")
def _outside(tmp_path_factory):
    return write_cohort(tmp_path_factory.mktemp("outside"), patients_per_class=2, seed=5)


@pytest.fixture
def outside(_outside, tmp_path):
    return shutil.copytree(_outside.parent, tmp_path / "outside") / _outside.name


@pytest.mark.parametrize("name", ["model", "encoder_model"])
def test_its_figures_are_those_of_analysing_each_case(name, outside, tmp_path, request):
    model, rows = request.getfixturevalue(name), read_rows(outside)
    rows[0]["label"] = "Celiac "  # In truth normal.
    write_rows(outside, rows)
    found = villus("evaluate", outside, "--model", model, "--out", tmp_path, "--json").json()
    analysed = villus("analyze", "--cases", outside, "--model", model, "--out", tmp_path, "--json")

    cases = analysed.json()["cases"]
    for case, row in zip(cases, read_rows(tmp_path / "evaluation.csv"), strict=True):
        assert float(row["case_p_ee"]) == pytest.approx(case["probabilities"]["ee"])
        assert row["label"] == case["label"]
    assert found == json.loads((tmp_path / "evaluation.json").read_text())
    assert found["case"]["accuracy"] == pytest.approx(5 / 6)
    assert found["case"]["balanced_accuracy"] == pytest.approx((2 / 3 + 1 + 1) / 3)
    assert found["case"]["false_negative_rate"]["value"] == pytest.approx(1 / 5)
    assert found["answered_share"] == pytest.approx(sum(bool(c["label"]) for c in cases) / 6)
    assert found["mislabelled"] == pytest.approx({"celiac": 1 / 3, "ee": 0, "normal": 0})
    assert [site["site"] for site in found["left_out_sites"]] == ["site-a", "site-b"]


def test_a_cohort_of_one_class_with_a_blank_slide_counts_that_as_missed(model, outside):
    rows = [row for row in read_rows(outside) if row["label"] == "ee"]
    blank = tifffile.imread(outside.with_name(rows[0]["path"])) * 0 + 240
    write_slide(outside.with_name(rows[0]["path"]), blank, 1)
    found = villus("evaluate", write_rows(outside, rows), "--model", model, "--json").json()
    assert (found["case"]["count"], found["case"]["accuracy"]) == (2, 0.5)
    assert "sensitivity" not in found["case"]["classes"][0]


def test_a_patient_seen_in_training_is_refused_however_the_id_is_spelled(model, outside):
    rows = read_rows(outside)
    rows[2]["patient_id"] = "PATIENT- 014"
    message = villus("evaluate", write_rows(outside, rows), "--model", model).refusal()
    assert "row 4, column patient_id: the model was trained on this patient" in message


def test_an_image_seen_in_training_is_refused_under_any_name(model, cohort, outside):
    shutil.copy(cohort.with_name("slide-007.tiff"), outside.with_name("slide-001.tiff"))
    turned = tifffile.imread(cohort.with_name("slide-008.tiff"))[::-1, ::-1]
    write_slide(outside.with_name("slide-003.tiff"), turned, 1)
    message = villus("evaluate", outside, "--model", model).refusal()
    assert "rows 2 and 4, column path: the model was trained on this image" in message


def test_a_class_that_the_model_lacks_is_refused(model, outside):
    rows = read_rows(outside)
    rows[1]["label"] = "giardia"
    message = villus("evaluate", write_rows(outside, rows), "--model", model).refusal()
    assert "row 3, column label: the model has no class 'giardia'" in message
