"""BentoML's model store, as a cache on this machine of the registry's models.

That store keeps no checksums and takes no locks, so every copy is checked as it is read, and no
fault of the cache fails a job.
"""

import os
from contextlib import suppress
from pathlib import Path

import bentoml
from bentoml.exceptions import NotFound

from villus.core.model_files import Model, unpack_model
from villus.runtime.logs import describe, log
from villus.runtime.records import derive_id
from villus.runtime.registry import Registry, short

_PREFIX = "villus-"
# A tag's version is that of this layout. Its name stands for tenant and digest, which are too long.
_VERSION = "v1"


class BentoModels:
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes

    def load(self, registry: Registry, digest: str) -> Model:
        name = _PREFIX + derive_id(registry.tenant, digest)
        if model := _read(name, digest):
            return model
        model = registry.load(digest)
        try:
            self._write(name, model, registry.tenant)
        except Exception as error:  # noqa: BLE001 (a full disk, or a replica that shares it)
            log.warning("model %s is not cached (%s)", short(digest), describe(error)[0])
            with suppress(Exception):
                _remove(name)
        return model

    def _write(self, name: str, model: Model, tenant: str) -> None:
        _remove(name)
        room = self._max_bytes - sum(map(len, model.files.values()))
        if room < 0:
            return
        # Created empty and filled in place, since BentoML would copy it through another folder.
        with bentoml.models.create(_tag(name), labels={"tenant": tenant, "digest": model.digest}):
            pass
        folder = Path(bentoml.models.get(_tag(name)).path)
        folder.parent.chmod(0o700)
        _evict_beside(folder.parent, room)
        for file, content in model.files.items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes(content)


def _tag(name: str) -> str:
    return f"{name}:{_VERSION}"


def _read(name: str, digest: str) -> Model | None:
    try:
        folder = Path(bentoml.models.get(_tag(name)).path)
        model = unpack_model(lambda file: (folder / file).read_bytes())
        if model.digest == digest:
            os.utime(folder.parent)
            return model
    except NotFound:
        return None
    except Exception:  # noqa: BLE001 (BentoML lets through whatever a damaged model.yaml leads to)
        pass
    log.warning("the cached copy of model %s is damaged, and is fetched again", short(digest))
    return None


def _remove(name: str) -> None:
    with suppress(NotFound):
        bentoml.models.delete(_tag(name))


def _evict_beside(newest: Path, room: int) -> None:
    """Keeps the most recently used that fit. BentoML's own listing fails on one damaged entry."""
    others = set(newest.parent.glob(_PREFIX + "[0-9a-f]" * 32)) - {newest}
    for folder in sorted(others, key=lambda one: one.stat().st_mtime, reverse=True):
        room -= sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
        if room < 0:
            _remove(folder.name)
