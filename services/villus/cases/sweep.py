"""Catches what a crash or an outage left undone: unsent work, and stragglers of an erasure."""

import time
from contextlib import suppress

from villus.core.errors import NotFoundError
from villus.runtime.bus import Bus, Topic
from villus.runtime.logs import log, log_scope
from villus.runtime.records import ERASING, PENDING, StoredCase, StoredOperation
from villus.runtime.store import Entry, ObjectStore
from villus.v1.jobs_pb2 import EVENT_KIND_DISPATCH

# Longer than any write that was under way can take.
_SETTLED_S = 3600


def resend_unfinished(store: ObjectStore, bus: Bus, unsent_s: float, sent_s: float) -> None:
    """Has work sent that has waited longer than this to be sent, or since it was."""
    for marker in [*store.list(PENDING)]:
        if _age_s(marker) < (sent_s if marker.size else unsent_s):
            continue
        tenant, _, operation_id = marker.key.removeprefix(PENDING).split("/")
        with log_scope(stage="sweep"), suppress(NotFoundError):
            try:
                operation = StoredOperation.find(store, tenant, operation_id)
            except NotFoundError:  # Its acceptance is under way, or was cut short.
                operation = None
            if operation and operation.pending_key == marker.key:
                if marker.size:  # The coordinator sends only what is not marked as sent.
                    operation.case.put(marker.key, b"")
                bus.publish(Topic.EVENTS, operation.job(event=EVENT_KIND_DISPATCH))
                log.info("resent")
            elif _age_s(marker) > _SETTLED_S:
                store.delete([marker.key])


def finish_erasures(store: ObjectStore) -> None:
    for marker in [*store.list(ERASING)]:
        tenant, case_id = marker.key.removeprefix(ERASING).split("/")
        case = StoredCase(store, tenant, case_id)
        settled = _age_s(marker) > _SETTLED_S
        if case.is_erased():
            case.purge(settled=settled)
        if settled:
            store.delete([marker.key])


def _age_s(entry: Entry) -> float:
    return max(time.time() - entry.modified, 0)
