"""Accepts cases and analyses. Repeating a request changes nothing."""

import itertools
import re
from pathlib import PurePosixPath

from villus.core.errors import ConflictError, InputError, NotFoundError, OverLimitError
from villus.core.units import check_mpp
from villus.runtime.files import check_uploaded
from villus.runtime.records import (
    PENDING,
    StoredCase,
    StoredOperation,
    derive_id,
    operations_prefix,
    read_operation,
    read_record,
)
from villus.runtime.registry import DEFAULT_MODEL, Registry
from villus.runtime.settings import Settings
from villus.runtime.store import ObjectStore, write_once
from villus.v1.cases_service_pb2 import Case, Slide
from villus.v1.jobs_pb2 import OperationRecord

MAX_SLIDES = 500
MAX_FILES = 5000
MAX_TEXT = 256
REUSED = "this request id was used for other content. Send a new one, such as a UUID"


def create_case(
    store: ObjectStore, tenant: str, request_id: str, given: Case, settings: Settings
) -> Case:
    check_request_id(request_id)
    case = _checked_case(given, settings.max_case_bytes)
    meaning = _meaning(case)
    stored = StoredCase(store, tenant, derive_id("case", tenant, request_id))
    if stored.is_erased():
        raise ConflictError("this request id's case was erased. Send a new one, such as a UUID")
    if not (created := read_record(store, f"{stored.folder}/record", Case)):
        case.id = stored.id
        case.create_time.GetCurrentTime()
        # First, so that no case is ever stored where nobody could find it to erase it.
        stored.add_to_index(case)
        created = Case.FromString(
            write_once(store, stored.folder, case.SerializeToString(), meaning)
        )
        stored.check_after_writing([])
    if _meaning(created) != meaning:
        raise ConflictError(REUSED)
    return created


def accept_analysis(
    stored: StoredCase, request_id: str, model: str, max_queued: int
) -> StoredOperation:
    """Once this returns, the sweep sees the operation through, whatever becomes of this process."""
    check_request_id(request_id)
    store, tenant, case = stored.store, stored.tenant, stored.read()
    operation_id = derive_id("operation", tenant, request_id)
    if not (record := read_operation(store, tenant, operation_id)):
        check_uploaded(stored, case)
        registry = Registry(store, tenant)
        digest = registry.digest_of(model)
        queued = (one for one in store.list(f"{PENDING}{tenant}/") if operation_id not in one.key)
        if any(itertools.islice(queued, max_queued - 1, max_queued)):
            raise OverLimitError(
                f"the tenant has {max_queued} analyses queued, which is the limit. "
                "Try again when some have ended"
            )
        wanted = OperationRecord(
            case_id=stored.id,
            model=model or DEFAULT_MODEL,
            model_digest=digest,
            geometry=registry.describe(digest).card.geometry,
            slide_count=len(case.slides),
        )
        record = record_operation(stored, operation_id, wanted).record
    if (record.case_id, record.model) != (stored.id, model or DEFAULT_MODEL):
        raise ConflictError(REUSED)
    return StoredOperation(stored, operation_id, record)


def record_operation(
    case: StoredCase, operation_id: str, wanted: OperationRecord
) -> StoredOperation:
    """The record comes last, so that an operation that can be seen can be resumed and erased."""
    operation, store = StoredOperation(case, operation_id, wanted), case.store
    folder = operations_prefix(case.tenant) + operation_id
    markers = [f"{case.folder}/accepted/{operation_id}", operation.pending_key]
    for marker in markers:
        store.put(marker, b"")
    meaning = f"{case.id} {wanted.model} {wanted.model_digest}".encode()
    wanted.create_time.GetCurrentTime()
    stored = write_once(store, folder, wanted.SerializeToString(), meaning)
    operation.record = OperationRecord.FromString(stored)
    if operation.record.case_id != case.id:
        store.delete(markers)
        return operation
    try:
        case.check_after_writing(markers)
    except NotFoundError:
        store.delete([entry.key for entry in store.list(f"{folder}/")])
        raise
    return operation


def _meaning(case: Case) -> bytes:
    content = Case(
        patient_ref=case.patient_ref, accession_ref=case.accession_ref, slides=case.slides
    )
    return content.SerializeToString(deterministic=True)


def check_request_id(request_id: str) -> None:
    if not 0 < len(request_id) <= MAX_TEXT:
        raise InputError(f"request_id must have 1 to {MAX_TEXT} characters. Send a UUID")


def _checked_case(given: Case, max_bytes: int) -> Case:
    case = Case.FromString(_meaning(given))
    case.DiscardUnknownFields()
    files = [file for slide in case.slides for file in slide.files]
    if not case.slides or not all(slide.files for slide in case.slides):
        raise InputError("a case needs at least one slide, and each slide a file")
    if max(len(case.patient_ref), len(case.accession_ref)) > MAX_TEXT:
        raise InputError(f"patient_ref and accession_ref may have {MAX_TEXT} characters")
    if len(case.slides) > MAX_SLIDES or len(files) > MAX_FILES:
        raise OverLimitError(f"a case may have {MAX_SLIDES} slides and {MAX_FILES} files. Split it")
    for index, slide in enumerate(case.slides):
        _check_slide(slide, f"slide {index}")
    if sum(file.size_bytes for file in files) > max_bytes:
        raise OverLimitError(
            f"a case's files may have {max_bytes:,} bytes in all. Split it, or compress the slides"
        )
    return case


def _check_slide(slide: Slide, name: str) -> None:
    for field in ("mpp", "fallback_mpp"):
        if slide.HasField(field):
            check_mpp(getattr(slide, field), f"the {field} of {name}")
    for file in slide.files:
        file.sha256 = file.sha256.lower()
        if file.size_bytes < 0 or not re.fullmatch(r"[0-9a-f]{64}", file.sha256):
            raise InputError(f"each file of {name} needs its size, and its SHA-256 in hexadecimal")
        parts = file.name.split("/")
        if len(file.name.encode()) > 255 or {"", ".", ".."} & {*parts} or {*"\\\0"} & {*file.name}:
            raise InputError(
                f"each file of {name} needs a relative name with forward slashes and no `..`, "
                "of at most 255 bytes, such as slide.svs"
            )
    paths = {PurePosixPath(file.name.casefold()) for file in slide.files}
    if len(paths) < len(slide.files) or any(paths.intersection(path.parents) for path in paths):
        raise InputError(f"two files of {name} have one name. Rename one")
