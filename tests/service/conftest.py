import pytest

from tests.service.support import QUICK
from tests.stack.deployments import OneServer, Servers, Stack
from villus_training.synthetic.cohort import write_slide
from villus_training.synthetic.mucosa import MORPHOLOGIES, STAINS, draw_mucosa


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    with Servers(tmp_path_factory.mktemp("servers")) as running:
        yield running


@pytest.fixture(scope="session")
def slides(tmp_path_factory):
    """A small synthetic slide of each class."""
    folder = tmp_path_factory.mktemp("slides")
    for label, morphology in MORPHOLOGIES.items():
        pixels = draw_mucosa(morphology, STAINS["site-c"], seed=77, size_um=(1100, 1000))
        write_slide(folder / f"{label}.tiff", pixels, 1.0)
    return {label: folder / f"{label}.tiff" for label in MORPHOLOGIES}


@pytest.fixture(scope="session")
def make_deployment(request, model, tmp_path_factory):
    def make(kind, **settings):
        folder = tmp_path_factory.mktemp(kind)
        settings = QUICK | {f"VILLUS_{name.upper()}": str(v) for name, v in settings.items()}
        if kind == "stack":
            made = Stack(folder, request.getfixturevalue("servers"), settings)
        else:
            made = OneServer(folder, settings)
        made.publish(model)
        return made

    return make


@pytest.fixture(scope="module", params=["server", "stack"])
def deployment(request, make_deployment):
    """Each test that takes this runs against one server, and again against the stack."""
    made = make_deployment(request.param, max_case_bytes=200_000_000, max_queued_operations=6)
    yield made.start()
    made.stop()


@pytest.fixture
def own_deployment(make_deployment):
    """For a test that breaks things. It is not yet started."""
    made = []
    yield lambda kind, **settings: made.append(make_deployment(kind, **settings)) or made[-1]
    for one in made:
        one.stop()


@pytest.fixture
def client(deployment):
    with deployment.client() as connected:
        yield connected
