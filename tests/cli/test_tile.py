import json
import subprocess
import sys

import cv2
import pytest

from tests.support import containers
from tests.support.commands import villus
from villus.core.cover import Cover


def test_it_writes_what_it_prints_and_needs_no_model(mucosa, tmp_path):
    slide = containers.png(tmp_path / "slide.png", mucosa, 0.5)
    printed = villus("tile", slide, "--out", tmp_path / "out", "--json").json()

    assert printed == json.loads((tmp_path / "out/tiling.json").read_text())
    assert printed["mpp"] == pytest.approx(0.5)
    assert printed["geometry"] == {"mpp": 0.5, "width_px": 1360, "height_px": 1024}
    assert printed["tile_count"] == 1
    mask = cv2.imread(str(tmp_path / "out/mask.png"), cv2.IMREAD_UNCHANGED)
    assert (mask == Cover.TISSUE).sum() * 0.004**2 == pytest.approx(printed["tissue_mm2"])
    assert cv2.imread(str(tmp_path / "out/overview.png")).std() > 20


def test_a_coarser_photograph_is_tiled_at_its_own_scale_unless_told(mucosa, tmp_path):
    command = "tile", containers.png(tmp_path / "a.png", mucosa), "--out", tmp_path, "--mpp", "1,25"
    assert villus(*command, "--json").json()["geometry"]["mpp"] == 1.25
    assert "too coarse" in villus(*command, "--target-mpp", 0.5).refusal()


def test_bad_input_gets_one_line_with_the_file_the_cause_and_the_cure(mucosa, tmp_path):
    slide = containers.png(tmp_path / "slide.png", mucosa, 25400 / 72)
    (line,) = villus("tile", slide, "--out", tmp_path / "out").refusal().splitlines()
    assert line.startswith(f"villus: {slide}: ")
    assert "--mpp" in line
    assert not (tmp_path / "out").exists()


def test_an_output_path_that_is_a_file_is_refused(mucosa, tmp_path):
    slide = containers.png(tmp_path / "slide.png", mucosa)
    assert "cannot write there" in villus("tile", slide, "--out", slide).refusal()


def test_help_loads_no_library():
    code = "import sys, villus.cli.main as m; m.build_parser(); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
