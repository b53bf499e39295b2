"""Pages of cases, operations and models. A page token is the last name that was looked at."""

import itertools
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVar

from google.longrunning.operations_pb2 import Operation

from villus.cases.operations import current_operation
from villus.core.errors import InputError, NotFoundError
from villus.core.parallel import map_ahead
from villus.runtime.records import StoredCase, StoredOperation, index_prefix, operations_prefix
from villus.runtime.registry import Registry
from villus.runtime.store import ObjectStore
from villus.v1.cases_service_pb2 import Case, NamedModel

Listed = TypeVar("Listed")
Page = tuple[list[Listed], str]

DEFAULT_PAGE_SIZE = 50
MAX_PAGE_SIZE = 1000
_READS_AT_ONCE = 8


def list_cases(store: ObjectStore, tenant: str, size: int, token: str) -> Page[Case]:
    prefix = index_prefix(tenant)

    def read(name: str) -> Case | None:
        stored = StoredCase(store, tenant, name.partition("-")[2])
        case = stored.read()
        case.ClearField("slides")
        # Two copies of one request may each have written an index key.
        return case if stored.index_key(case) == prefix + name else None

    return _page(lambda after: _names(store, prefix, after), read, size, token)


def list_operations(store: ObjectStore, tenant: str, size: int, token: str) -> Page[Operation]:
    prefix = operations_prefix(tenant)

    def ids(after: str) -> Iterable[str]:
        names = _names(store, prefix, after and f"{after}/record")
        return (name.removesuffix("/record") for name in names if name.endswith("/record"))

    def read(operation_id: str) -> Operation:
        return current_operation(StoredOperation.find(store, tenant, operation_id))

    return _page(ids, read, size, token)


def list_models(store: ObjectStore, tenant: str, size: int, token: str) -> Page[NamedModel]:
    registry = Registry(store, tenant)

    def read(name: str) -> NamedModel:
        digest = registry.digest_of(name)
        return NamedModel(name=name, digest=digest, card=registry.describe(digest).card)

    return _page(registry.names, read, size, token)


def _names(store: ObjectStore, prefix: str, after: str) -> Iterable[str]:
    return (
        entry.key.removeprefix(prefix) for entry in store.list(prefix, after and prefix + after)
    )


def _page(
    names_after: Callable[[str], Iterable[str]],
    read: Callable[[str], Listed | None],
    size: int,
    token: str,
) -> Page[Listed]:
    if size < 0:
        raise InputError("page_size may not be negative")
    if not re.fullmatch(r"([a-z0-9][a-z0-9_.-]{0,62})?", token):
        raise InputError("page_token is none that this server gave. Start again without one")
    size = min(size or DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE)
    names = [*itertools.islice(names_after(token), size + 1)]

    def read_unless_erased(name: str) -> Listed | None:
        with suppress(NotFoundError):
            return read(name)
        return None

    found = map_ahead(read_unless_erased, names[:size], _READS_AT_ONCE)
    return [one for one in found if one], names[size - 1] if len(names) > size else ""
