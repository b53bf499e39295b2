"""BentoML's model store as a cache of the registry."""

import pytest
from bentoml._internal.configuration.containers import BentoMLContainer
from bentoml._internal.models import ModelStore

from tests.service.support import variant
from villus.core.errors import VillusError
from villus.core.model_files import CARD, load_model
from villus.runtime.bento_models import BentoModels
from villus.runtime.registry import Registry
from villus.runtime.store import FolderStore

ROOMY = BentoModels(2**40)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("BENTOML_HOME", str(tmp_path / "home"))
    (folder := tmp_path / "models").mkdir()
    with BentoMLContainer.model_store.patch(ModelStore(folder)):
        yield folder


@pytest.fixture
def registry(tmp_path):
    return Registry(FolderStore(tmp_path / "data"), "north")


@pytest.fixture
def empty(tmp_path):
    """The same tenant's registry with nothing in it, so only the cache can answer."""
    return Registry(FolderStore(tmp_path / "empty"), "north")


@pytest.fixture
def digest(registry, model):
    return registry.publish(load_model(model), "default").live


def test_a_copy_serves_its_own_tenant_alone(home, registry, empty, digest, tmp_path):
    assert ROOMY.load(registry, digest) == ROOMY.load(empty, digest)
    assert [folder.stat().st_mode & 0o777 for folder in home.iterdir()] == [0o700]
    with pytest.raises(VillusError, match="lacks"):
        ROOMY.load(Registry(FolderStore(tmp_path / "data"), "south"), digest)


@pytest.mark.parametrize("damage", ["changed", "missing"])
def test_a_damaged_copy_is_fetched_again(damage, home, registry, empty, digest):
    whole = ROOMY.load(registry, digest)
    for name in *whole.files, "model.yaml":
        (file,) = home.glob(f"*/*/{name}")
        if damage == "missing":
            file.unlink()
        else:  # The card stays valid, and only its digest tells.
            file.write_bytes(file.read_bytes() + (b" " if name == CARD else b"\0"))
        assert ROOMY.load(registry, digest) == whole
        assert ROOMY.load(empty, digest) == whole


def test_the_least_recently_used_makes_room(home, registry, empty, digest, model, tmp_path):
    size = sum(map(len, load_model(model).files.values()))
    others = [variant(model, tmp_path / name) for name in "bc"]
    for name in "bc":
        registry.publish(load_model(tmp_path / name), name)
    cache = BentoModels(int(2.5 * size))
    for one in digest, others[0], digest, others[1]:
        cache.load(registry, one)
    assert [cache.load(empty, one).digest for one in (digest, others[1])] == [digest, others[1]]
    assert len([*home.iterdir()]) == 2


def test_a_model_that_cannot_be_cached_is_served(home, registry, digest):
    assert BentoModels(1000).load(registry, digest).digest == digest
    assert not any(home.iterdir())
    home.rmdir()
    home.write_text("no folder")
    assert ROOMY.load(registry, digest).digest == digest
