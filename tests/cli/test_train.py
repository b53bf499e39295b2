import json
import shutil

import numpy as np
import pytest
import tifffile

from tests.support.cohorts import read_rows, write_rows
from tests.support.commands import SMALL_GEOMETRY, villus
from tests.support.tiling import cut
from villus.core.model_files import load_model
from villus_training import cnn_learner, encoder_learner
from villus_training.synthetic.cohort import write_slide

QUICK = *SMALL_GEOMETRY, "--epochs", 1, "--crops-per-tile", 1


@pytest.fixture(params=["model", "encoder_model"])
def trained(request):
    return request.getfixturevalue(request.param)


def test_it_learns_the_synthetic_classes_in_folds_and_at_sites_left_out(trained):
    card = json.loads((trained / "card.json").read_text())
    validation = card["validation"]
    assert (card["classes"], card["healthy_class"]) == (["celiac", "ee", "normal"], "normal")
    assert (card["training"]["patient_count"], validation["patient_count"]) == (27, 27)
    assert validation["image"]["count"] == card["training"]["tile_count"]
    assert validation["image"]["balanced_accuracy"] > 0.8
    assert [row["called"] for row in validation["case"]["classes"]] == (9 * np.eye(3)).tolist()
    assert validation["case"]["false_negative_rate"]["value"] == 0
    assert validation["answered_share"] > 0.5
    assert validation["answered_accuracy"] == 1
    assert [site["patient_count"] for site in validation["left_out_sites"]] == [9, 9, 9]
    assert (card["audit"]["confounded"], card["audit"]["duplicate_count"]) == (False, 0)
    assert card["calibration"]["case_temperature"] > 0
    assert card["training"]["synthetic"] is True
    assert {row["fold"] for row in read_rows(trained / "validation.csv")} == {"1", "2", "3"}


def test_the_default_is_an_encoder_that_runs_table_2_and_labels_a_new_patient(
    encoder_model, cohort, tmp_path
):
    unseen = cohort.with_name("unseen.tiff")
    result = villus("analyze", unseen, "--model", encoder_model, "--out", tmp_path, "--json").json()
    card = result["provenance"]["model"]
    assert (result["label"], card["architecture"]) == ("celiac", "encoder")
    assert all("attention" in tile for tile in result["slides"][0]["tiles"])
    there, back = card["validation"]["transfers"]
    assert there["source_site"] == back["target_site"] != back["source_site"]
    assert [model["patient_count"] for model in there["models"]] == [9, 9, 9]


@pytest.mark.parametrize("architecture", ["paper-cnn", "encoder"])
def test_nothing_of_a_fold_is_fitted_or_chosen_on_its_own_patients(
    architecture, tiny, tiny_encoder, monkeypatch
):
    """Whatever becomes of one patient's slide, the others of its fold get the same numbers."""
    flags = QUICK if architecture == "paper-cnn" else ("--encoder", tiny_encoder, "--epochs", 5)
    monkeypatch.setattr(cnn_learner, "export_network", lambda *_: {})
    monkeypatch.setattr(encoder_learner, "export_encoder", lambda *_: {})
    write_rows(tiny, [row | {"site": ""} for row in read_rows(tiny)])

    def table():
        villus("train", tiny, "--out", tiny.with_name("model"), *flags, "--folds", 2).succeeded()
        return read_rows(tiny.with_name("model") / "validation.csv")

    changed, *before = table()
    write_slide(tiny.with_name("slide-001.tiff"), tifffile.imread(tiny.with_name("unseen.tiff")), 1)
    for old, new in zip(before, table()[1:], strict=True):
        same = old["case_p_normal"] == new["case_p_normal"]
        assert same == (old["fold"] == changed["fold"])


def test_training_sees_the_tiles_that_serving_does(tiny, monkeypatch):
    seen = []

    def spy(tiles, *_):
        seen.extend(tiles)
        raise KeyboardInterrupt

    monkeypatch.setattr(cnn_learner, "fit_network", spy)
    villus("train", tiny, "--out", tiny.with_name("model"), *QUICK, "--folds", 0)
    served = [tile for row in read_rows(tiny) for tile in cut(tiny.with_name(row["path"])).tiles]
    assert np.array_equal(seen, served)


def test_an_encoder_is_served_as_it_was_fitted_and_needs_its_folder_no_more(
    tiny, tiny_encoder, tmp_path, monkeypatch
):
    fits, fit = [], encoder_learner.EncoderLearner.fit

    def spy(learner, slides, *rest, **more):
        fits.append((fit(learner, slides, *rest, **more), slides))
        return fits[-1][0]

    monkeypatch.setattr(encoder_learner.EncoderLearner, "fit", spy)
    own, model = shutil.copytree(tiny_encoder, tmp_path / "secret" / "mine"), tmp_path / "model"
    villus("train", tiny, "--out", model, "--encoder", own, "--folds", 0).succeeded()
    shutil.rmtree(own)
    ((fitted, (slide, *_)),) = fits
    result = villus(
        "analyze", slide.entry.path, "--model", model, "--out", tmp_path, "--json"
    ).json()

    served = [tile["attention"] for tile in result["slides"][0]["tiles"]]
    assert served == pytest.approx(fitted.predict([slide])[slide].attention, abs=1e-5)
    assert np.ptp(served) > 1e-3
    assert result["reasons"][0]["code"] == "REASON_CODE_MODEL_UNVALIDATED"
    assert load_model(model).card.encoder.name == "mine"
    assert b"secret" not in b"".join(load_model(model).files.values())


def test_patients_who_share_an_image_are_named_and_kept_in_one_fold(tiny, tiny_encoder):
    pixels = tifffile.imread(tiny.with_name("slide-001.tiff"))
    write_slide(tiny.with_name("copy.tiff"), pixels[::-1], 1)
    rows = read_rows(tiny)
    write_rows(tiny, [*rows, rows[0] | {"path": "copy.tiff", "patient_id": "x", "case_id": "x"}])
    model = tiny.with_name("model")
    run = villus("train", tiny, "--out", model, "--encoder", tiny_encoder, "--epochs", 2, "--json")
    assert run.json()["audit"]["duplicate_count"] == 1
    assert "Near-identical images lie under different patients (rows 2 and 8)" in run.err
    folds = [row["fold"] for row in read_rows(model / "validation.csv")]
    assert (folds[0], len(set(folds))) == (folds[-1], 6)


def test_one_image_under_two_names_is_refused_naming_the_rows(tiny, tmp_path):
    shutil.copy(tiny.with_name("slide-001.tiff"), tiny.with_name("slide-005.tiff"))
    assert "rows 2 and 6" in villus("train", tiny, "--out", tmp_path / "model", *QUICK).refusal()


def test_a_class_of_one_patient_cannot_be_validated(tiny, tmp_path):
    write_rows(tiny, read_rows(tiny)[:-1])
    message = villus("train", tiny, "--out", tmp_path / "model", *QUICK).refusal()
    assert "'ee' has too few patients" in message
    assert "--folds 0" in message


def test_every_bad_slide_is_named_at_once_and_no_model_is_left(tiny, tmp_path):
    tiny.with_name("slide-002.tiff").write_bytes(b"")
    tiny.with_name("slide-004.tiff").write_text("text")
    message = villus("train", tiny, "--out", tmp_path / "model", *QUICK).refusal()
    assert "row 3" in message
    assert "slide-004.tiff: the file's format is unknown" in message
    assert not list((tmp_path / "model").iterdir())


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--crop", 224), "multiple of 200"),
        (("--tile", "224x224"), "does not fit"),
        (("--tile", "99999x99999"), "from 32 to 2048"),
        (("--tile", "big"), "no size"),
        (("--epochs", 0), "--epochs must be"),
        (("--folds", 1), "--folds"),
        (("--seed", -1), "--seed"),
        (("--target-mpp", 0), "--target-mpp"),
        (("--augment", "gamma,blur"), "knows no 'blur'"),
        (("--healthy", "well"), "one of celiac, ee, normal"),
        ((*QUICK, "--transfer", "site-a", "Zambia"), "sites are: site-a, site-b"),
        (("--transfer", "site-a", "site-b", "--folds", 0), "--folds 0 skips"),
        (("--arch", "encoder", "--tile", "1360x1024"), "up to 640 pixels"),
        (("--arch", "encoder", "--views", 0), "--views must be"),
    ],
)
def test_a_bad_setting_is_refused(flags, words, tiny, tmp_path):
    assert (
        words in villus("train", tiny, "--out", tmp_path, "--arch", "paper-cnn", *flags).refusal()
    )
