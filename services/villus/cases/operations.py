"""An analysis as its caller sees it: a standard long-running operation."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from google.longrunning.operations_pb2 import Operation

from villus.core.errors import VillusError
from villus.core.statuses import status_of
from villus.runtime.records import OUTCOME, StoredOperation, ended_name, progress_name, tiled_name
from villus.v1 import cases_service_pb2 as pb
from villus.v1.cases_service_pb2 import AnalysisMetadata, SlideProgress
from villus.v1.result_pb2 import CaseResult

ARTIFACTS = "artifacts/"
# How soon a watcher sees progress, or an end that another replica wrote.
_POLL_S = 0.25
_SLOWEST_POLL_S = 2.0
# A watcher waits this share of its age, so short jobs are seen soon and long ones cost little.
_POLL_SHARE = 0.1


def current_operation(stored: StoredOperation) -> Operation:
    contents = stored.contents()
    if OUTCOME in contents and (outcome := stored.read(OUTCOME, Operation)):
        return outcome
    slides = [_progress(stored, index, contents) for index in range(stored.record.slide_count)]
    return _operation(stored, slides, [])


def final_operation(
    stored: StoredOperation, ending: CaseResult | VillusError, artifacts: Sequence[str] = ()
) -> Operation:
    slides = [SlideProgress(stage=pb.STAGE_DONE)] * stored.record.slide_count
    operation = _operation(stored, slides, artifacts)
    if isinstance(ending, VillusError):
        operation.error.CopyFrom(status_of(ending))
    else:
        # A large case's tiles would pass the 4 MB that gRPC clients take by default.
        brief = CaseResult()
        brief.CopyFrom(ending)
        for slide in brief.slides:
            slide.ClearField("tiles")
            if slide.HasField("tiling"):
                slide.tiling.ClearField("tiles")
        operation.response.Pack(brief, deterministic=True)
    operation.done = True
    return operation


def _operation(
    stored: StoredOperation, slides: Sequence[SlideProgress], artifacts: Sequence[str]
) -> Operation:
    record, operation = stored.record, Operation(name=stored.name)
    metadata = AnalysisMetadata(
        case_id=record.case_id,
        model_digest=record.model_digest,
        create_time=record.create_time,
        slides=slides,
        artifacts=artifacts,
    )
    operation.metadata.Pack(metadata)
    return operation


def _progress(stored: StoredOperation, index: int, contents: set[str]) -> SlideProgress:
    if ended_name(index) in contents:
        return SlideProgress(stage=pb.STAGE_DONE)
    if progress_name(index) in contents and (
        found := stored.read(progress_name(index), SlideProgress)
    ):
        return found
    return SlideProgress(
        stage=pb.STAGE_INFERENCE if tiled_name(index) in contents else pb.STAGE_TILING
    )


class Watchers:
    """Follows operations, and hears at once of those that this process ends."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._bells: dict[str, set[threading.Event]] = defaultdict(set)

    def ring(self, operation_id: str) -> None:
        with self._lock:
            for bell in self._bells.get(operation_id, ()):
                bell.set()

    def watch(
        self, stored: StoredOperation, go_on: Callable[[], bool], seconds: float = float("inf")
    ) -> Iterator[Operation]:
        """Yields each new state, until it is done, the time is up or `go_on` says no."""
        bell, last, deadline = threading.Event(), None, time.monotonic() + seconds
        start = time.monotonic()
        with self._lock:
            self._bells[stored.id].add(bell)
        try:
            while True:
                current = current_operation(stored)
                stored.check_not_erased()
                if current != last:
                    yield (last := current)
                if current.done or not go_on() or time.monotonic() >= deadline:
                    return
                pause = min(_POLL_S + _POLL_SHARE * (time.monotonic() - start), _SLOWEST_POLL_S)
                bell.wait(min(pause, deadline - time.monotonic()))
                bell.clear()
        finally:
            with self._lock:
                self._bells[stored.id].remove(bell)
                if not self._bells[stored.id]:
                    del self._bells[stored.id]
