import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.commands import SMALL_GEOMETRY, villus
from tests.support.encoders import RESNET, write_tiny_encoder
from villus_training.synthetic.cohort import write_cohort
from villus_training.synthetic.mucosa import MORPHOLOGIES, STAINS, draw_mucosa

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["VILLUS_CACHE"] = str(tmp_path_factory.mktemp("cache"))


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


@pytest.fixture(scope="session")
def encoder_model(cohort, tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder-model")
    effort = "--crops-per-tile", 1, "--epochs", 12, "--folds", 3
    villus("train", cohort, "--out", folder, "--encoder", RESNET, *effort).succeeded()
    return folder


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    return write_tiny_encoder(tmp_path_factory.mktemp("encoders") / "tiny")


@pytest.fixture
def tiny(_tiny, tmp_path):
    """Two small slides of each class, which a test may change."""
    return shutil.copytree(_tiny.parent, tmp_path / "tiny") / _tiny.name


@pytest.fixture(scope="session")
def _tiny(tmp_path_factory):
    return write_cohort(tmp_path_factory.mktemp("tiny"), patients_per_class=2, size_um=(500, 450))


def pytest_addoption(parser):
    parser.addoption("--soak-jobs", type=int, default=40, help="the length of the soak test")
