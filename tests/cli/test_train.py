import json
import shutil

import numpy as np
import pytest

from tests.support.commands import SMALL_GEOMETRY, villus
from tests.support.tiling import SMALL, cut
from villus.core.cohort import read_cohort
from villus.core.folds import assign_folds
from villus.core.progress import silent
from villus_training import train
from villus_training.synthetic.cohort import write_cohort
from villus_training.tile_store import store_tiles

QUICK = *SMALL_GEOMETRY, "--epochs", 1, "--crops-per-tile", 1


@pytest.fixture
def tiny(tmp_path):
    return write_cohort(tmp_path / "tiny", patients_per_class=2, size_um=(500, 450))


def test_it_learns_the_synthetic_classes_on_patients_set_aside(model):
    card = json.loads((model / "card.json").read_text())
    assert card["classes"] == ["celiac", "ee", "normal"]
    assert (card["training"]["patient_count"], card["validation"]["patient_count"]) == (18, 9)
    assert card["validation"]["image"]["balanced_accuracy"] > 0.8
    assert card["validation"]["case"]["accuracy"] == 1
    assert card["audit"]["confounded"] is False
    assert card["training"]["synthetic"] is True


def test_no_tile_of_a_patient_set_aside_is_fitted(tiny, tmp_path, monkeypatch):
    class Stop(BaseException):
        pass

    seen = set()

    def spy(tiles, classes, *_):
        seen.update(tiles[place].tobytes() for place in classes)
        raise Stop

    monkeypatch.setattr(train, "fit_network", spy)
    with pytest.raises(Stop):
        villus("train", tiny, "--out", tmp_path / "model", *QUICK, "--folds", 2)
    cohort = read_cohort(tiny)
    folds = assign_folds(cohort, 2, 0)
    fitted = [case.slides[0].path for case in cohort.cases if folds[case.patient_id]]
    assert len(fitted) == 3
    assert seen == {tile.tobytes() for path in fitted for tile in cut(path).tiles}


def test_training_sees_the_tiles_that_serving_does(tiny, tmp_path):
    with store_tiles(read_cohort(tiny), SMALL, tmp_path, silent) as store:
        for slide in store.slides:
            assert np.array_equal(store.tiles[slide.places], cut(slide.entry.path).tiles)


def test_a_seed_repeats_a_run_and_without_folds_there_is_no_label(tiny, tmp_path):
    runs = [
        villus("train", tiny, "--out", tmp_path / n, *QUICK, "--folds", 0, "--json") for n in "ab"
    ]
    assert runs[0].json() == runs[1].json()
    assert "validation" not in runs[0].json()
    assert "will give no label" in runs[0].err

    unseen = tiny.with_name("unseen.tiff")
    result = villus(
        "analyze", unseen, "--model", tmp_path / "a", "--out", tmp_path, "--json"
    ).json()
    assert result["reasons"][0]["code"] == "REASON_CODE_MODEL_UNVALIDATED"


def test_one_image_under_two_names_is_refused_naming_the_rows(tiny, tmp_path):
    shutil.copy(tiny.with_name("slide-001.tiff"), tiny.with_name("slide-005.tiff"))
    assert "rows 2 and 6" in villus("train", tiny, "--out", tmp_path / "model", *QUICK).refusal()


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
    ],
)
def test_a_bad_setting_is_refused(flags, words, cohort, tmp_path):
    assert words in villus("train", cohort, "--out", tmp_path, *flags).refusal()
