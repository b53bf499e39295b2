"""The cache, interrupted runs, seeds and several processes."""

import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pydicom
import pytest
import safetensors.numpy

from tests.support import containers
from tests.support.commands import SMALL_GEOMETRY, VILLUS, villus
from tests.support.tiling import SMALL
from villus.core.cohort import Case, Cohort, SlideEntry
from villus.core.model_files import WEIGHTS, load_model
from villus.core.progress import silent
from villus_training import fit
from villus_training.cache import Cache
from villus_training.cohort_slides import survey_cohort
from villus_training.embeddings import Embeddings
from villus_training.ranks import World

CNN = *SMALL_GEOMETRY, "--epochs", 2, "--crops-per-tile", 1


@pytest.fixture(params=["paper-cnn", "encoder"])
def flags(request, tiny_encoder):
    return CNN if request.param == "paper-cnn" else ("--encoder", tiny_encoder, "--epochs", 3)


def train(cohort, name, *flags):
    where = "--out", cohort.with_name(name), "--cache", cohort.with_name(f"{name}-cache")
    return villus("train", cohort, *where, "--folds", 0, *flags, "--json")


def test_an_interrupted_run_goes_on_to_the_very_model_that_its_seed_gives(flags, tiny, monkeypatch):
    owner, name = (fit, "_backpropagate") if "paper-cnn" in flags else (Embeddings, "_embed")
    work, calls, stop_at = getattr(owner, name), [], None

    def counted(*arguments):
        calls.append(1)
        if len(calls) == stop_at:
            raise KeyboardInterrupt
        return work(*arguments)

    monkeypatch.setattr(owner, name, counted)
    whole = train(tiny, "whole", *flags)
    total, stop_at = len(calls), 2 * len(calls) - 1
    assert train(tiny, "broken", *flags).code == 130
    assert not list(tiny.with_name("broken").iterdir())

    calls.clear()
    assert train(tiny, "broken", *flags).json() == whole.json()
    assert 0 < len(calls) <= total / 2
    assert "validation" not in whole.json()
    assert "will give no label" in whole.err


def test_a_cache_serves_no_result_of_other_settings_or_files(tiny, tiny_encoder, monkeypatch):
    monkeypatch.setattr("villus_training.encoder_learner.export_encoder", weights_alone)

    def weights(name, *more):
        return train(tiny, name, "--encoder", tiny_encoder, "--epochs", 2, *more).json()[
            "checksums"
        ]

    seen = [weights("shared")]
    changes = ["--seed", 1], ["--views", 1], ["--no-normalise-stain"], ["--augment", "gamma,clahe"]
    for number, change in enumerate([*changes, ["--target-mpp", 1.2], []]):
        if not change:
            tiny.with_name("unseen.tiff").replace(tiny.with_name("slide-002.tiff"))
        seen.append(weights("shared", *change))
        assert seen[-1] == weights(f"fresh-{number}", *change)
    assert len({found[WEIGHTS] for found in seen}) == len(seen)


def test_a_slide_is_tiled_again_when_another_of_its_files_changes(mucosa, tmp_path):
    sharp, named, other = mucosa[256:768, 256:768], tmp_path / "a.dcm", tmp_path / "b.dcm"
    containers.dicom(named, sharp[::2, ::2], 2.0)
    cohort = Cohort(tmp_path, (Case("", (SlideEntry(named),)),), (), None)
    counts = []
    for pixels in cv2.GaussianBlur(sharp, (0, 0), 6), sharp:
        containers.dicom(other, pixels)
        level = pydicom.dcmread(other)
        level.SeriesInstanceUID = pydicom.dcmread(named).SeriesInstanceUID
        level.save_as(other)
        (slide,) = survey_cohort(cohort, SMALL, Cache(None), World(), silent)
        counts.append(slide.tiling.tile_count)
    assert counts[0] < counts[1]


def weights_alone(network, *_):
    return {WEIGHTS: network.head.project.weight.numpy().tobytes()}


def test_a_damaged_entry_is_computed_again_and_entries_are_private(tmp_path):
    cache = Cache(tmp_path)
    cache.put("key", {"values": np.zeros(9)})
    (entry,) = cache.folder.iterdir()
    assert entry.stat().st_mode & 0o077 == 0
    entry.write_bytes(entry.read_bytes()[:-1] + b"\x01")
    assert cache.fetch("key", lambda: {"values": np.ones(9)})["values"].sum() == 9
    assert cache.get("key")["values"].sum() == 9


def torchrun(*arguments):
    command = [sys.executable, "-m", "tests.support.torchrun", *map(str, arguments)]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def test_two_processes_under_torchrun_write_one_validated_model(flags, tiny):
    where = "--out", tiny.with_name("model"), "--cache", tiny.with_name("cache")
    printed = torchrun("--no-python", VILLUS, "train", tiny, *where, *flags, "--folds", 2, "--json")
    assert json.loads(printed)["validation"]["case"]["count"] == 6
    assert load_model(tiny.with_name("model")).card.training.patient_count == 6
    assert not tiny.with_name("model").joinpath("earlier").exists()


FIT = """
import sys
import numpy as np, safetensors.torch, torch
from villus.core.progress import silent
from villus.core.settings import TrainingSettings
from villus.core.units import Geometry, Size
from villus_training import fit
from villus_training.cache import Cache
from villus_training.learner import Run
from villus_training.ranks import join_world

# Dropout and rounding are all that may differ between one process and two.
torch.nn.Dropout.forward = lambda self, values: values
fit._has_bfloat16 = lambda device: False
fit._PART_PIXELS["cpu"] = 3 * 200 * 200
tiles = np.random.default_rng(0).integers(0, 256, (10, 200, 200, 3), np.uint8)
settings = TrainingSettings(Geometry(1, Size(200, 200)), crop_px=200, crops_per_tile=1, epochs=2)
with join_world() as world:
    run = Run(settings, Cache(sys.argv[1]), world, silent)
    network = fit.fit_network(tiles, {n: n % 2 for n in range(10)}, 2, run, world.size, "")
safetensors.torch.save_file(network.state_dict(), f"{sys.argv[1]}/{world.rank}-of-{world.size}")
"""


def test_two_processes_learn_what_one_does(tmp_path):
    (script := tmp_path / "fit.py").write_text(FIT)
    subprocess.run([sys.executable, script, tmp_path], check=True)
    torchrun(script, tmp_path)
    alone, first, second = (
        safetensors.numpy.load_file(tmp_path / name)["output.weight"]
        for name in ("0-of-1", "0-of-2", "1-of-2")
    )
    assert np.array_equal(first, second)
    assert np.abs(first - alone).mean() < 0.01 * np.abs(alone).mean()
