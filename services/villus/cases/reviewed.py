"""Chooses the reviewed cases that a model may be trained on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from google.longrunning.operations_pb2 import Operation

from villus.cases.listing import MAX_PAGE_SIZE, list_cases
from villus.cases.reviews import reviews_of
from villus.core.cohort import spelled_alike
from villus.core.errors import NotFoundError
from villus.core.parallel import map_ahead
from villus.runtime.held_out import file_hashes, patient_hash
from villus.runtime.records import OUTCOME, StoredCase, StoredOperation
from villus.runtime.store import ObjectStore
from villus.v1 import registry_pb2 as pb
from villus.v1.cases_service_pb2 import Case, Review
from villus.v1.registry_pb2 import HeldOutCohort, Omission
from villus.v1.result_pb2 import CaseResult
from villus.v1.tiling_pb2 import Tiling

_READS_AT_ONCE = 8


@dataclass(frozen=True, eq=False)
class KnownCase:
    stored: StoredCase
    case: Case
    """With its reviews."""
    tilings: Sequence[Tiling]
    """Each slide as it was analysed. Empty unless it is reviewed, and all its slides were read."""

    @property
    def review(self) -> Review:
        return self.case.reviews[-1]

    @cached_property
    def patient(self) -> str:
        return patient_hash(self.case.patient_ref)

    @cached_property
    def contents(self) -> set[frozenset[str]]:
        return {frozenset(file_hashes([slide])) for slide in self.case.slides}


def choose_cases(
    store: ObjectStore, tenant: str, held_out: Sequence[HeldOutCohort]
) -> dict[KnownCase, Omission | None]:
    """Each reviewed case, latest review first, with the reason if it has to be left out."""
    known = [one for one in map_ahead(_read, _all_cases(store, tenant), _READS_AT_ONCE) if one]
    kept_apart = _linked_to(held_out, known)
    reviewed = [one for one in known if one.case.reviews]
    reviewed.sort(key=lambda one: one.review.create_time.ToNanoseconds(), reverse=True)
    claims = defaultdict(set)
    for one in reviewed:
        for content in one.contents if one.patient else ():
            claims[content].add((one.patient, spelled_alike(one.review.label)))

    choices: dict[KnownCase, Omission | None] = dict.fromkeys(reviewed)
    taken: set[frozenset[str]] = set()
    for one in reviewed:
        if one in kept_apart:
            choices[one] = pb.OMISSION_HELD_OUT
        elif not one.patient:
            choices[one] = pb.OMISSION_NO_PATIENT
        elif not one.tilings:
            choices[one] = pb.OMISSION_NOT_ANALYSED
        elif any(len(claims[content]) > 1 for content in one.contents):
            choices[one] = pb.OMISSION_DISPUTED
        elif one.contents & taken:
            choices[one] = pb.OMISSION_REPEATED
        else:
            taken |= one.contents
    return choices


def _all_cases(store: ObjectStore, tenant: str) -> Iterator[StoredCase]:
    token = ""
    while True:
        cases, token = list_cases(store, tenant, MAX_PAGE_SIZE, token)
        yield from (StoredCase(store, tenant, case.id) for case in cases)
        if not token:
            return


def _read(stored: StoredCase) -> KnownCase | None:
    with suppress(NotFoundError):  # It was erased meanwhile.
        case = stored.read()
        case.reviews.extend(reviews_of(stored))
        return KnownCase(stored, case, _tilings(stored) if case.reviews else [])
    return None


def _tilings(stored: StoredCase) -> list[Tiling]:
    """Any whole analysis will do, since a slide's scale does not depend on the model."""
    for operation_id in stored.operation_ids():
        operation = StoredOperation.find(stored.store, stored.tenant, operation_id)
        outcome, result = operation.read(OUTCOME, Operation), CaseResult()
        has_result = outcome and outcome.response.Unpack(result)
        if has_result and not any(s.failure or s.tiling.other_colours for s in result.slides):
            return [slide.tiling for slide in result.slides]
    return []


def _linked_to(held_out: Sequence[HeldOutCohort], known: Sequence[KnownCase]) -> set[KnownCase]:
    """The cases, reviewed or not, that shared patients and files lead to from a held-out one."""
    marks = {one: file_hashes(one.case.slides) | ({one.patient} - {""}) for one in known}
    bearers = defaultdict(list)
    for one, its_marks in marks.items():
        for mark in its_marks:
            bearers[mark].append(one)
    linked: set[KnownCase] = set()
    waiting = [mark for one in held_out for mark in (*one.patient_hashes, *one.file_hashes)]
    while waiting:
        for one in set(bearers.pop(waiting.pop(), ())) - linked:
            linked.add(one)
            waiting += marks[one]
    return linked
