"""Decides how each operation ends. It alone does, and one event of a case at a time."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC

from google.longrunning.operations_pb2 import Operation

from villus.cases.analysis import Analysis
from villus.cases.identity import Identity, check_one_case
from villus.cases.intake import record_operation
from villus.cases.operations import ARTIFACTS, final_operation
from villus.core.errors import CancelledError, InputError, NotFoundError, VillusError
from villus.inference.verdict import conclude
from villus.reports.case_report import SlidePictures
from villus.runtime import metrics
from villus.runtime.bus import Bus, Topic
from villus.runtime.logs import log, log_scope
from villus.runtime.patience import patiently
from villus.runtime.records import (
    CANCELLED,
    OUTCOME,
    StoredOperation,
    ended_name,
    read_operation,
    replay_id_of,
    tiled_name,
)
from villus.runtime.registry import Registry
from villus.runtime.store import ObjectStore
from villus.v1 import jobs_pb2
from villus.v1.jobs_pb2 import Job, OperationRecord, SlideRecord, TiledRecord
from villus.v1.result_pb2 import Status


@dataclass(frozen=True)
class Coordinator:
    store: ObjectStore
    bus: Bus
    on_end: Callable[[str], None]

    def handle(self, event: Job) -> None:
        # It is not found if it was erased, or if its acceptance is not finished.
        with log_scope(stage="cases"), suppress(NotFoundError):
            operation = StoredOperation.find(self.store, event.tenant, event.operation_id)
            if event.event == jobs_pb2.EVENT_KIND_REPLAY:
                self._replay(operation)
            else:
                self._advance(operation, event.event)

    def _advance(self, operation: StoredOperation, kind: jobs_pb2.EventKind) -> None:
        contents = operation.contents()
        slides = range(operation.record.slide_count)
        unended = [index for index in slides if ended_name(index) not in contents]
        if OUTCOME in contents:
            self.store.delete([operation.pending_key])
        elif kind == jobs_pb2.EVENT_KIND_CANCEL:
            cancelled = CancelledError("the operation was cancelled. AnalyzeCase starts a new one")
            self._end(operation, final_operation(operation, cancelled), "cancelled")
        elif CANCELLED in contents:
            # As an event of its own, so that a second coordinator would decide the same.
            self._publish(Topic.EVENTS, operation.job(event=jobs_pb2.EVENT_KIND_CANCEL))
        elif not unended:
            self._conclude(operation)
        elif kind == jobs_pb2.EVENT_KIND_DISPATCH and not self.store.get(operation.pending_key):
            for index in unended:
                tiled = tiled_name(index) in contents
                self._publish(Topic.INFERENCE if tiled else Topic.TILING, operation.job(index))
            operation.case.put(operation.pending_key, b"sent")

    def _conclude(self, operation: StoredOperation) -> None:
        start = time.monotonic()
        try:
            analysis = _join_slides(operation)
            files = analysis.files()
        except NotFoundError:
            raise
        except Exception as error:  # Trying again would give the same, so it must end here.
            if not isinstance(error, VillusError):
                log.exception("the slides could not be joined")
                error = VillusError("the server could not write the result. Tell its operator")
            self._end(operation, final_operation(operation, error), "failed")
            return
        for name, content in files.items():
            self.store.put(operation.folder + ARTIFACTS + name, content)
        status = Status.Name(analysis.result.status).removeprefix("STATUS_").lower()
        self._end(operation, final_operation(operation, analysis.result, [*files]), status)
        metrics.stage_seconds.labels("report").observe(time.monotonic() - start)

    def _end(self, operation: StoredOperation, outcome: Operation, word: str) -> None:
        # An outage may have held this up for so long that another coordinator has ended it.
        if operation.get(OUTCOME) is None:
            operation.put(OUTCOME, outcome)
            metrics.outcomes.labels(word).inc()
            log.info("ended: %s", word)
        operation.case.check_after_writing([])
        self.on_end(operation.id)
        self.store.delete([operation.pending_key])

    def _replay(self, failed: StoredOperation) -> None:
        """The failed operation keeps its outcome. Its dead letters all lead to one new one."""
        replay_id = replay_id_of(failed.id)
        if read_operation(self.store, failed.case.tenant, replay_id) is None:
            record = OperationRecord()
            record.CopyFrom(failed.record)
            replay = record_operation(failed.case, replay_id, record)
            log.info("replays %s", failed.id)
            self._advance(replay, jobs_pb2.EVENT_KIND_DISPATCH)

    def _publish(self, topic: Topic, job: Job) -> None:
        patiently("kafka", lambda: self.bus.publish(topic, job))


def _join_slides(operation: StoredOperation) -> Analysis:
    """Depends only on what is stored, so that doing it twice gives the same bytes."""
    indices = range(operation.record.slide_count)
    ended = [operation.read(ended_name(index), SlideRecord) for index in indices]
    tiled = [operation.read(tiled_name(index), TiledRecord) for index in indices]
    operation.check_not_erased()
    slides = [slide for slide in ended if slide]
    check_one_case([Identity(one.content_hash, one.patient_hash) if one else None for one in tiled])
    if all(slide.result.failure for slide in slides):
        raise (VillusError if slides[0].dead_letter else InputError)(slides[0].result.failure)
    pictures = [
        SlidePictures(plan.overview, plan.picture, slide.portraits) if plan else SlidePictures()
        for plan, slide in zip(tiled, slides, strict=True)
    ]
    registry = Registry(operation.case.store, operation.case.tenant)
    result = conclude(
        [slide.result for slide in slides],
        registry.describe(operation.record.model_digest),
        device=max(slide.device for slide in slides),
        case_id=operation.case.id,
        ended=max(slide.end_time.ToDatetime(UTC) for slide in slides),
    )
    return Analysis(result, pictures)
