"""Where a case and its operations lie in the object store. Keys hold ids alone.

Under v1/tenants/TENANT/:
    cases/CASE/record, files/..., operations/..., reviews/... all that erasure removes
    operations/OPERATION/record                               what was accepted
    erased/CASE                                               an empty tombstone
    case-index/AGE-CASE                                       empty, newest first
Under v1/, for the sweep:
    pending/TENANT/CASE/OPERATION    empty until its work has been sent
    erasing/TENANT/CASE
"""

import hashlib
import re
from collections.abc import Iterable
from typing import TypeVar

from google.protobuf.message import Message

from villus.core.errors import NotFoundError
from villus.runtime.logs import note
from villus.runtime.registry import tenant_prefix
from villus.runtime.store import ROOT, ObjectStore
from villus.v1.cases_service_pb2 import Case, Slide
from villus.v1.jobs_pb2 import EventKind, Job, OperationRecord

Record = TypeVar("Record", bound=Message)

PENDING = f"{ROOT}/pending/"
ERASING = f"{ROOT}/erasing/"
OUTCOME = "outcome"
CANCELLED = "cancel-requested"


def derive_id(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def replay_id_of(operation_id: str) -> str:
    return derive_id("replay", operation_id)


def _checked(identifier: str, missing: NotFoundError) -> str:
    if not re.fullmatch(r"[0-9a-f]{32}", identifier):
        raise missing
    return identifier


def _no_case() -> NotFoundError:
    return NotFoundError("there is no such case. Check its id with ListCases")


def _no_operation() -> NotFoundError:
    return NotFoundError("there is no such operation. GetCase lists those of a case")


def read_record(store: ObjectStore, key: str, kind: type[Record]) -> Record | None:
    stored = store.get(key)
    return None if stored is None else kind.FromString(stored)


def index_prefix(tenant: str) -> str:
    return f"{tenant_prefix(tenant)}/case-index/"


def operations_prefix(tenant: str) -> str:
    return f"{tenant_prefix(tenant)}/operations/"


def read_operation(store: ObjectStore, tenant: str, operation_id: str) -> OperationRecord | None:
    return read_record(store, f"{operations_prefix(tenant)}{operation_id}/record", OperationRecord)


class StoredCase:
    def __init__(self, store: ObjectStore, tenant: str, case_id: str) -> None:
        self.store, self.tenant, self.id = store, tenant, _checked(case_id, _no_case())
        self.folder = f"{tenant_prefix(tenant)}/cases/{case_id}"
        self._tombstone = f"{tenant_prefix(tenant)}/erased/{case_id}"
        note(case=case_id)

    def read(self) -> Case:
        case = read_record(self.store, f"{self.folder}/record", Case)
        if case is None or self.is_erased():
            raise _no_case()
        return case

    def slide(self, index: int) -> Slide:
        slides = self.read().slides
        if not 0 <= index < len(slides):
            raise NotFoundError(f"the case's slides are numbered from 0 to {len(slides) - 1}")
        return slides[index]

    def index_key(self, case: Case) -> str:
        age = 10**13 - case.create_time.ToMilliseconds()
        return f"{index_prefix(self.tenant)}{age:013d}-{self.id}"

    def add_to_index(self, case: Case) -> None:
        """Its folder notes the key first, so that erasure finds it."""
        key = self.index_key(case)
        self.store.put(f"{self.folder}/indexed/{key.rpartition('/')[2]}", b"")
        self.put(key, b"")

    def operation_ids(self) -> list[str]:
        """Not those whose acceptance was cut short."""
        prefix = f"{self.folder}/accepted/"
        ids = (entry.key.removeprefix(prefix) for entry in self.store.list(prefix))
        return [one for one in ids if self._owner_of(one) == self.id]

    def _owner_of(self, operation_id: str) -> str | None:
        record = read_operation(self.store, self.tenant, operation_id)
        return record.case_id if record else None

    def put(self, key: str, content: bytes) -> None:
        self.store.put(key, content)
        self.check_after_writing([key])

    def check_after_writing(self, keys: Iterable[str]) -> None:
        """An erasure may have passed while they were being written."""
        if self.is_erased():
            self.store.delete(keys)
            self.purge()
            raise _no_case()

    def is_erased(self) -> bool:
        return self.store.get(self._tombstone) is not None

    def erase(self) -> None:
        if not self.is_erased():
            self.read()
        self.store.put(f"{ERASING}{self.tenant}/{self.id}", b"")
        self.store.put(self._tombstone, b"")
        self.purge()

    def purge(self, *, settled: bool = False) -> None:
        """What lies outside the case's folder goes first, as only the folder leads to it."""
        inside = [entry.key for entry in self.store.list(f"{self.folder}/")]
        outside = [entry.key for entry in self.store.list(f"{PENDING}{self.tenant}/{self.id}/")]
        for key in [*inside]:
            kind, _, name = key.removeprefix(f"{self.folder}/").partition("/")
            if kind == "indexed":
                outside.append(index_prefix(self.tenant) + name)
            elif kind == "accepted" and (owner := self._owner_of(name)) in (None, self.id):
                folder = f"{operations_prefix(self.tenant)}{name}/"
                outside += [entry.key for entry in self.store.list(folder)]
                if owner is None and not settled:  # Its record may yet be written.
                    inside.remove(key)
        self.store.delete(outside)
        self.store.delete(inside)


class StoredOperation:
    def __init__(self, case: StoredCase, operation_id: str, record: OperationRecord) -> None:
        self.case, self.id, self.record = case, operation_id, record
        self.name = f"operations/{operation_id}"
        self.folder = f"{case.folder}/operations/{operation_id}/"
        self.pending_key = f"{PENDING}{case.tenant}/{case.id}/{operation_id}"
        note(operation=operation_id)

    @classmethod
    def find(cls, store: ObjectStore, tenant: str, name: str) -> "StoredOperation":
        """Takes its name or its id."""
        operation_id = _checked(name.removeprefix("operations/"), _no_operation())
        if not (record := read_operation(store, tenant, operation_id)):
            raise _no_operation()
        operation = cls(StoredCase(store, tenant, record.case_id), operation_id, record)
        operation.check_not_erased()
        return operation

    def check_not_erased(self) -> None:
        if self.case.is_erased():
            raise _no_operation()

    def job(self, slide_index: int = 0, event: EventKind | None = None) -> Job:
        return Job(
            tenant=self.case.tenant,
            case_id=self.case.id,
            operation_id=self.id,
            slide_index=slide_index,
            event=event,
        )

    def contents(self) -> set[str]:
        """The names of its objects."""
        return {entry.key.removeprefix(self.folder) for entry in self.case.store.list(self.folder)}

    def get(self, name: str) -> bytes | None:
        return self.case.store.get(self.folder + name)

    def read(self, name: str, kind: type[Record]) -> Record | None:
        return read_record(self.case.store, self.folder + name, kind)

    def put(self, name: str, content: bytes | Message) -> None:
        stored = content if isinstance(content, bytes) else content.SerializeToString()
        self.case.put(self.folder + name, stored)


def tiled_name(slide_index: int) -> str:
    return f"slide-{slide_index}-tiled"


def ended_name(slide_index: int) -> str:
    return f"slide-{slide_index}-ended"


def progress_name(slide_index: int) -> str:
    return f"slide-{slide_index}-progress"
