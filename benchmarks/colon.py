"""The default model on real colon photographs, beside logistic regression on frozen DINOv2."""

import shutil
import time

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from transformers import AutoModel

from benchmarks import foreign
from benchmarks.colon_data import COHORT, FOLDER, describe, read_image, split_tables
from benchmarks.common import verdict
from tests.support.cohorts import read_rows
from tests.support.commands import villus
from villus.core.intervals import Bootstrap

CACHE = "--cache", FOLDER / "cache"


def run():
    shutil.rmtree(FOLDER, ignore_errors=True)
    others, aside, shifted = split_tables()
    start = time.perf_counter()
    card = villus("train", COHORT, "--out", FOLDER / "all", *CACHE, "--json").json()
    minutes = (time.perf_counter() - start) / 60
    print(f"Ten folds, from an empty cache: {minutes:.1f} minutes (20: {verdict(minutes < 20)})")
    print(f"  {describe(card['validation'])}")

    features, rows = _frozen_features(COHORT), read_rows(COHORT)
    found, truth = read_rows(FOLDER / "all/validation.csv"), _column(rows, "label")
    called = np.empty_like(truth)
    for held in (_column(found, "fold") == str(fold) for fold in range(1, 11)):
        called[held] = _regression(features[~held], truth[~held]).predict(features[held])
    _compare(rows, found, called, target=0.25)

    model = FOLDER / "others"
    villus("train", others, "--out", model, *CACHE).succeeded()
    kept = np.isin(_column(rows, "patient_id"), _column(read_rows(others), "patient_id"))
    baseline = _regression(features[kept], truth[kept])
    for title, table in ("The fifth set aside", aside), ("The same under a stain shift", shifted):
        out = FOLDER / table.stem
        evaluation = villus("evaluate", table, "--model", model, "--out", out, *CACHE, "--json")
        print(f"{title}:\n  {describe(evaluation.json())}")
        called = baseline.predict(_frozen_features(table))
        _compare(read_rows(table), read_rows(out / "evaluation.csv"), called)
    foreign.report(model, aside)


def _column(rows, name):
    return np.array([row[name] for row in rows])


@torch.inference_mode()
def _frozen_features(table):
    network = AutoModel.from_pretrained("facebook/dinov2-small")
    pixels = np.stack([read_image(table, row)[..., ::-1] for row in read_rows(table)])
    scaled = (pixels / np.float32(255) - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    batches = torch.from_numpy(scaled).float().permute(0, 3, 1, 2).split(4)
    return torch.cat([network(batch).pooler_output for batch in batches]).numpy()


def _regression(features, labels):
    regression = LogisticRegression(class_weight="balanced", max_iter=1000)
    return make_pipeline(StandardScaler(), regression).fit(features, labels)


def _compare(rows, found, baseline_called, target=None):
    """By photograph, with a paired interval by patient."""
    truth, classes = _column(rows, "label"), np.unique(_column(rows, "label"))
    shares = np.array([[float(row[f"slide_p_{name}"] or 0) for name in classes] for row in found])
    called = np.where(shares.any(axis=1), classes[shares.argmax(axis=1)], "")
    draws = Bootstrap(_column(rows, "patient_id"))

    def balanced(guesses):
        owns = (truth == name for name in classes)
        return np.mean([draws.sums(own & (guesses == truth)) / draws.sums(own) for own in owns], 0)

    ours, theirs = balanced(called), balanced(baseline_called)
    low, high = 100 * np.percentile((ours - theirs)[1:], [2.5, 97.5])
    fewer = 1 - (1 - ours[0]) / (1 - theirs[0])
    print(
        f"  {ours[0]:.1%} against the baseline's {theirs[0]:.1%}: {100 * (ours - theirs)[0]:+.1f} "
        f"points ({low:+.1f} to {high:+.1f}), {fewer:.0%} fewer errors"
        + (f" ({target:.0%}: {verdict(fewer >= target)})" if target else ""),
        flush=True,
    )
