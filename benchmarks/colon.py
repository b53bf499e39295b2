"""The paper's network on real colon photographs, beside colour alone on the same patients."""

import time

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.common import CELIAC, DATA, LYMPHANGIECTASIA, SCRATCH
from tests.support.commands import villus
from tests.support.tiling import cut
from villus.core.cohort import read_cohort
from villus.core.folds import assign_folds
from villus.core.model_files import NOVELTY, load_model
from villus.inference.devices import open_engine
from villus.inference.novelty import Novelty

COHORT = DATA / "colon" / "cohort.csv"
FOLDS = 5


def run():
    print(f"Colour alone: {colour_baseline():.1%} balanced accuracy by image", flush=True)
    geometry = "--target-mpp", 1.25, "--tile", "224x224", "--crop", 200
    start, out = time.perf_counter(), SCRATCH / "colon-model"
    trained = villus("train", COHORT, "--out", out, *geometry, "--epochs", 9, "--folds", FOLDS)
    print(trained.succeeded().out, f"{(time.perf_counter() - start) / 60:.1f} minutes")
    _foreign_tissue(load_model(out))


def _foreign_tissue(model):
    """Other organs, whole and as single tiles, of which none should look familiar."""
    engine, novelty = open_engine(model), Novelty.from_bytes(model.files[NOVELTY])
    limit = model.card.scope.max_novelty
    for path, mpp in (
        (CELIAC, 0.5),
        (LYMPHANGIECTASIA, None),
        (DATA / "formats/detail.ome.tif", None),
    ):
        tiles = cut(path, mpp, model.geometry).tiles
        features = np.stack([prediction.features for prediction in engine.predict(tiles)])
        missed = sum(novelty.of_slide(one[None]) <= limit for one in features)
        whole = "caught" if novelty.of_slide(features) > limit else "MISSED"
        print(f"{path.name}: {whole} as a whole; {missed} of {len(tiles)} single tiles missed")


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
