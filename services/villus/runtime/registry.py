"""A tenant's models in the object store: files under their digest, and names for digests."""

import re
from collections.abc import Iterator

from villus.core.errors import InputError, NotFoundError, VillusError
from villus.core.model_files import CARD, Model, unpack_card, unpack_model
from villus.runtime.store import ROOT, ObjectStore

DEFAULT_MODEL = "default"
LOCAL_TENANT = "local"
"""The tenant of every caller of a server without authentication."""

_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,62}")


def is_name(text: str) -> bool:
    """Whether it can name a tenant or a model. Lower case, as some file systems ignore case."""
    return bool(_NAME.fullmatch(text))


def tenant_prefix(tenant: str) -> str:
    if not is_name(tenant):
        raise InputError("a tenant's name is up to 63 of a-z, 0-9, dot, dash and underscore")
    return f"{ROOT}/tenants/{tenant}"


class Registry:
    def __init__(self, store: ObjectStore, tenant: str) -> None:
        self._store = store
        self._models = f"{tenant_prefix(tenant)}/models/"
        self._names = f"{tenant_prefix(tenant)}/model-names/"

    def publish(self, model: Model, name: str) -> None:
        """Cases that were accepted with the name's earlier model keep that one."""
        if not is_name(name):
            raise InputError("a model's name is up to 63 of a-z, 0-9, dot, dash and underscore")
        for file, content in model.files.items():
            self._store.put(f"{self._models}{model.digest}/{file}", content)
        self._store.put(self._names + name, model.digest.encode())

    def names(self, after: str = "") -> Iterator[str]:
        for entry in self._store.list(self._names, after and self._names + after):
            yield entry.key.removeprefix(self._names)

    def digest_of(self, name: str) -> str:
        name = name or DEFAULT_MODEL
        if not (digest := is_name(name) and self._store.get(self._names + name)):
            raise NotFoundError(
                "there is no model of that name. ListModels gives the names, and "
                "`villus models publish` adds one"
            )
        return digest.decode()

    def describe(self, digest: str) -> Model:
        """The model's card alone."""
        return unpack_card(self._read(digest, CARD))

    def load(self, digest: str) -> Model:
        try:
            model = unpack_model(lambda file: self._read(digest, file))
        except InputError as error:  # The fault is not the caller's, nor the slide's.
            raise VillusError(f"the stored model cannot be used: {error.problem}") from error
        if model.digest != digest:
            raise VillusError("the stored model's card was changed. Publish it again")
        return model

    def _read(self, digest: str, file: str) -> bytes:
        if (content := self._store.get(f"{self._models}{digest}/{file}")) is None:
            raise VillusError(f"the stored model lacks {file}. Publish it again")
        return content
