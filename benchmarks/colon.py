"""The paper's network on real colon photographs, beside colour alone on the same patients."""

import tempfile
import time

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.common import DATA
from tests.support.commands import villus
from villus.core.cohort import read_cohort
from villus.core.folds import assign_folds

COHORT = DATA / "colon" / "cohort.csv"
FOLDS = 5


def run():
    print(f"Colour alone: {colour_baseline():.1%} balanced accuracy by image", flush=True)
    geometry = "--target-mpp", 1.25, "--tile", "224x224", "--crop", 200
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as out:
        trained = villus("train", COHORT, "--out", out, *geometry, "--epochs", 9, "--folds", FOLDS)
    print(trained.succeeded().out, f"{(time.perf_counter() - start) / 60:.1f} minutes")


def colour_baseline():
    cohort = read_cohort(COHORT)
    folds = assign_folds(cohort, FOLDS, seed=0)
    images = [(case, slide.path) for case in cohort.cases for slide in case.slides]
    colours = np.array([np.ravel(cv2.meanStdDev(cv2.imread(str(path)))) for _, path in images])
    labels = np.array([case.label for case, _ in images])
    held = np.array([folds[case.patient_id] == 0 for case, _ in images])
    classifier = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
    classifier.fit(colours[~held], labels[~held])
    return balanced_accuracy_score(labels[held], classifier.predict(colours[held]))
