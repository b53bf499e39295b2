"""Slide to result beside TIAToolbox, and stain normalisation beside torchstain."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import CELIAC, SCRATCH, median_seconds, verdict
from tests.support import containers
from tests.support.commands import VILLUS, villus
from tests.support.encoders import RESNET
from tests.support.tiling import cut
from villus.core.units import Geometry, Size
from villus.tiling.stain import normaliser
from villus.tiling.survey import survey_colours
from villus.v1.tiling_pb2 import TILE_FATE_KEPT
from villus_training.synthetic.cohort import write_cohort

# In an environment of their own, since they pin other versions than Villus does.
_PEERS = SCRATCH / "peers"
_PYTHON = _PEERS / "bin" / "python"
_SCRIPTS = Path(__file__).with_name("peer_scripts")
_QUIET = os.environ | {"NO_ALBUMENTATIONS_UPDATE": "1", "HF_HUB_OFFLINE": "1"}


def run():
    subprocess.run([sys.executable, "-m", "venv", _PEERS], check=True)
    install = "-m", "pip", "install", "--quiet", "tiatoolbox==2.1.3", "torchstain==1.4.1"
    subprocess.run([_PYTHON, *install], check=True)
    with tempfile.TemporaryDirectory() as folder:
        for geometry in Geometry(), Geometry(1.0, Size(224, 224)):
            tiles = _full_tiles(geometry)
            _normalising(tiles[: 8_000_000 // tiles[0, ..., 0].size], Path(folder))
        for side in 18, 45:
            _slide_to_result(tiles, side, Path(folder))


def _full_tiles(geometry):
    slide = cut(CELIAC, 0.5, geometry)
    kept = [tile.tissue_share for tile in slide.tiling.tiles if tile.fate == TILE_FATE_KEPT]
    return slide.tiles[np.array(kept) > 0.8]


def _resnet_model():
    folder = SCRATCH / "resnet-model"
    if not (folder / "card.json").exists():
        shutil.rmtree(SCRATCH / "resnet-cohort", ignore_errors=True)
        cohort = write_cohort(SCRATCH / "resnet-cohort", patients_per_class=3)
        flags = "--encoder", RESNET, "--folds", 0, "--cache", cohort.parent
        villus("train", cohort, "--out", folder, *flags).succeeded()
    return folder


def _slide_to_result(tiles, side, folder):
    """On an Aperio file that is all real tissue, so that both take the same tiles."""
    grid = tiles[np.arange(side * side) % len(tiles)].reshape(side, side, 224, 224, 3)
    slide = containers.aperio(folder / "mosaic.svs", np.hstack(np.hstack(grid)))
    commands = {"Villus": [VILLUS, "analyze", slide, "--model", _resnet_model(), "--json", "--out"]}
    for workers in "02":
        commands[workers] = [_PYTHON, _SCRIPTS / "patch_predictor.py", slide, workers]
    printed = {}

    def run_one(name):
        command = [*commands[name], folder / name]
        printed[name] = subprocess.run(command, capture_output=True, check=True, env=_QUIET).stdout

    seconds = median_seconds({name: partial(run_one, name) for name in commands}, rounds=2)
    ours, theirs = seconds.pop("Villus"), min(seconds.values())
    count = json.loads(printed["Villus"])["slides"][0]["tile_count"]
    print(f"Villus {ours:.1f} s for {count} tiles; TIAToolbox {theirs:.1f} s for ", end="")
    ratio, their_count = theirs / ours, int(printed["0"].split()[-1])
    print(f"{their_count}: {ratio:.1f}x (2x: {verdict(ratio >= 2)})", flush=True)


def _normalising(tiles, folder):
    """On one thread, with the fit included."""
    np.save(folder / "tiles.npy", tiles)
    cv2.setNumThreads(1)

    def ours():
        colours = survey_colours(tiles)
        return [*map(normaliser(colours.stain, colours.glass_rgb), tiles)]

    def theirs(process):
        print(file=process.stdin, flush=True)
        assert process.stdout.readline()

    with ExitStack() as stack:
        contenders = {"Villus": ours}
        for backend in "numpy", "torch":
            command = _PYTHON, _SCRIPTS / "macenko.py", folder / "tiles.npy", backend
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            process = subprocess.Popen(command, **pipes, env=_QUIET | {"OMP_NUM_THREADS": "1"})
            contenders[backend] = partial(theirs, stack.enter_context(process))
        each = {name: 1000 * s / len(tiles) for name, s in median_seconds(contenders, 5).items()}
    cv2.setNumThreads(-1)
    ratio = min(each["numpy"], each["torch"]) / each["Villus"]
    times = ", ".join(f"{name} {ms:.2f} ms" for name, ms in each.items())
    height, width = tiles.shape[1:3]
    print(f"Stain of {len(tiles)} tiles of {width}x{height}: {times}; ", end="")
    print(f"{ratio:.1f}x (10x: {verdict(ratio >= 10)})", flush=True)
