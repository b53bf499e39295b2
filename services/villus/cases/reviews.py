"""The diagnoses that people give to a case. They lie in its folder, so erasure takes them too."""

from villus.cases.intake import MAX_TEXT, REUSED, check_request_id
from villus.core.errors import ConflictError, InputError
from villus.core.tables import is_missing
from villus.runtime.ledger import Ledger
from villus.runtime.records import StoredCase, derive_id
from villus.v1.cases_service_pb2 import Review, ReviewCaseRequest


def reviews_of(case: StoredCase) -> list[Review]:
    """Oldest first. The last is the one that counts."""
    return _ledger(case).read()


def record_review(case: StoredCase, request: ReviewCaseRequest, reviewer: str) -> Review:
    case.read()
    check_request_id(request.request_id)
    label, site = _one_line(request.label, "label"), _one_line(request.site, "site")
    if is_missing(label):
        raise InputError("a review needs a label. Send the diagnosis as a class name")
    review_id = derive_id("review", case.id, request.request_id)

    def follow(reviews: list[Review]) -> Review | None:
        if any(review.id == review_id for review in reviews):
            return None
        return Review(id=review_id, label=label, site=site, reviewer=reviewer)

    reviews = _ledger(case).append(follow)
    case.check_after_writing([])
    recorded = next(review for review in reviews if review.id == review_id)
    if (recorded.label, recorded.site) != (label, site):
        raise ConflictError(REUSED)
    return recorded


def _ledger(case: StoredCase) -> Ledger[Review]:
    return Ledger(case.store, f"{case.folder}/reviews", Review)


def _one_line(text: str, field: str) -> str:
    if len(text := text.strip()) > MAX_TEXT or not text.isprintable():
        raise InputError(f"{field} must be one line of up to {MAX_TEXT} printable characters")
    return text
