"""The paper's network on the colon photographs, with fewer crops, epochs and folds."""

import shutil
import time

from benchmarks import foreign
from benchmarks.colon_data import FOLDER, describe, split_tables
from tests.support.commands import villus

GEOMETRY = "--arch", "paper-cnn", "--target-mpp", 1.25, "--tile", "224x224", "--crop", 200
EFFORT = "--crops-per-tile", 3, "--epochs", 10, "--folds", 3


def run():
    others, aside, shifted = split_tables()
    model, cache = FOLDER / "paper-cnn", FOLDER / "paper-cnn-cache"
    shutil.rmtree(cache, ignore_errors=True)
    start = time.perf_counter()
    trained = villus(
        "train", others, "--out", model, *GEOMETRY, *EFFORT, "--cache", cache, "--json"
    )
    minutes = (time.perf_counter() - start) / 60
    print(f"Three folds without the fifth set aside, {minutes:.1f} minutes:")
    print(f"  {describe(trained.json()['validation'])}")
    for title, table in ("The fifth set aside", aside), ("The same under a stain shift", shifted):
        evaluation = villus("evaluate", table, "--model", model, "--cache", cache, "--json").json()
        print(f"{title}:\n  {describe(evaluation)}", flush=True)
    foreign.report(model, aside)
