"""The inputs and the stopwatch that the benchmarks share."""

import os
import shutil
import statistics
import time
from pathlib import Path

from tests.support.commands import villus
from villus_training.synthetic.cohort import write_cohort

CHECKOUT = Path(__file__).parents[1]
DATA = Path(os.environ.get("VILLUS_TEST_DATA", CHECKOUT.parent / "shared" / "data"))
SCRATCH = CHECKOUT / "build" / "bench"
CELIAC = DATA / "slides" / "celiac.tiff"
LYMPHANGIECTASIA = DATA / "slides" / "lymphangiectasia.tiff"

if not DATA.is_dir():
    raise SystemExit("The benchmarks need the real test data. Set VILLUS_TEST_DATA.")
SCRATCH.mkdir(parents=True, exist_ok=True)


def paper_model():
    """A model at the paper's geometry, trained on synthetic slides and kept between runs."""
    folder = SCRATCH / "paper-model"
    if not (folder / "card.json").exists():
        print("Training a model at the paper's geometry, once.", flush=True)
        shutil.rmtree(SCRATCH / "cohort", ignore_errors=True)
        cohort = write_cohort(SCRATCH / "cohort", mpp=0.5)
        effort = "--arch", "paper-cnn", "--crops-per-tile", 1, "--epochs", 7, "--folds", 0
        print(villus("train", cohort, "--out", folder, *effort).succeeded().out, flush=True)
    return folder


def median_seconds(contenders, rounds):
    """Takes the contenders in turn, so that a change in the machine's speed touches all alike."""
    times = {name: [] for name in contenders}
    for _ in range(1 + rounds):
        for name, work in contenders.items():
            start = time.perf_counter()
            work()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


def verdict(met):
    return "met" if met else "MISSED"
