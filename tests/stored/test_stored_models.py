"""Models as each format version wrote them, trained on synthetic slides. Never rewrite one."""

from pathlib import Path

import numpy as np
import pytest

from tests.support.commands import villus
from villus.core.model_files import load_model
from villus.inference.classify import slide_result
from villus.inference.networks import torch_engine
from villus.inference.onnx_engine import OnnxEngine
from villus.v1.tiling_pb2 import TILE_FATE_KEPT, Tiling

HERE = Path(__file__).parent


@pytest.mark.parametrize(
    ("name", "log_probabilities", "novelty"),
    [("model-1", [-0.0, -36.535, -72.047], 20.489), ("model-2", [-0.0, -21.316, -36.28], 3.061)],
)
def test_it_gives_the_numbers_that_it_gave_when_it_was_written(name, log_probabilities, novelty):
    model = load_model(HERE / name)
    width, height = model.geometry.tile
    tiles = (np.arange(6 * height * width).reshape(2, height, width, 3) * 7 % 251).astype(np.uint8)
    tiles[1] = tiles[1] // 2 + 120
    for engine in OnnxEngine(model.files), torch_engine(model, "cpu"):
        plan = Tiling(tiles=[{"fate": TILE_FATE_KEPT}] * 2)
        result = slide_result(plan, list(engine.predict(tiles)), model)
        found = np.log([result.probabilities[name] for name in model.card.classes])
        assert found == pytest.approx(log_probabilities, abs=0.01)
        assert result.novelty == pytest.approx(novelty, abs=0.01)


def test_version_1_labels_a_case_and_says_why_it_cannot_be_evaluated(cohort, tmp_path):
    model, unseen = HERE / "model-1", cohort.with_name("unseen.tiff")
    result = villus("analyze", unseen, "--model", model, "--out", tmp_path, "--json").json()
    assert result["label"] == "celiac"
    assert "Train it again" in villus("evaluate", cohort, "--model", model).refusal()


def test_version_2_still_knows_its_patients(cohort):
    message = villus("evaluate", cohort, "--model", HERE / "model-2").refusal()
    assert "the model was trained on this patient" in message
