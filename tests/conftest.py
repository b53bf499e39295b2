import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.commands import SMALL_GEOMETRY, villus
from villus_training.synthetic.cohort import write_cohort
from villus_training.synthetic.mucosa import MORPHOLOGIES, STAINS, draw_mucosa

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("VILLUS_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip("the real test data is absent; set VILLUS_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def _mucosa():
    return draw_mucosa(MORPHOLOGIES["ee"], STAINS["site-a"], seed=3, size_um=(1024, 768))


@pytest.fixture
def mucosa(_mucosa):
    """A fragment on glass at 1 µm per pixel, which a test may draw on."""
    return _mucosa.copy()


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    return write_cohort(tmp_path_factory.mktemp("cohort"))


@pytest.fixture(scope="session")
def model(cohort, tmp_path_factory):
    """The demo's model."""
    folder = tmp_path_factory.mktemp("model")
    effort = "--crops-per-tile", 1, "--epochs", 3, "--folds", 3
    villus("train", cohort, "--out", folder, *SMALL_GEOMETRY, *effort).succeeded()
    return folder


def pytest_addoption(parser):
    parser.addoption("--soak-jobs", type=int, default=40, help="the length of the soak test")
