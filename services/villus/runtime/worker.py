"""What every stage does around its work: skip what is done, count tries, and pass the job on."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from google.protobuf.message import Message

from villus.core.backoff import backoff_s
from villus.core.errors import InputError, NotFoundError, VillusError
from villus.runtime import metrics
from villus.runtime.bus import Bus, Topic
from villus.runtime.logs import log, log_scope
from villus.runtime.patience import patiently
from villus.runtime.records import OUTCOME, StoredOperation, ended_name, progress_name
from villus.runtime.settings import Settings
from villus.runtime.store import ObjectStore
from villus.v1.cases_service_pb2 import SlideProgress
from villus.v1.jobs_pb2 import EVENT_KIND_SLIDE_ENDED, Job, SlideRecord
from villus.v1.result_pb2 import SlideResult

_CHECK_INTERVAL_S = 2.0
_LONGEST_WAIT_S = 5.0
# For a full scratch disk, which may never have room for this slide.
_PATIENCE_S = 300


class Task:
    """One slide of one operation, as a stage sees it."""

    def __init__(self, operation: StoredOperation, slide_index: int) -> None:
        self.operation, self.slide_index = operation, slide_index
        self.progress: SlideProgress | None = None
        self._next_check = time.monotonic() + _CHECK_INTERVAL_S

    def tick(self) -> None:
        """Call it often. It stores the progress, and raises if the work is no longer wanted."""
        if time.monotonic() < self._next_check:
            return
        self.operation.check_not_erased()
        if self.operation.get(OUTCOME) is not None:
            raise NotFoundError("the operation has ended")
        if self.progress:
            self.operation.put(progress_name(self.slide_index), self.progress)
        self._next_check = time.monotonic() + _CHECK_INTERVAL_S


@dataclass(frozen=True)
class Stage:
    topic: Topic
    work: Callable[[Task], Message]
    """An InputError fails the slide at once. Any other error costs a try."""
    output_name: Callable[[int], str]
    next_topic: Topic | None = None


class Worker:
    def __init__(self, stage: Stage, store: ObjectStore, bus: Bus, settings: Settings) -> None:
        self.stage, self.store, self.bus = stage, store, bus
        self.max_tries, self._slot_count = settings.max_tries, settings.jobs_at_once
        self._slots, self._taking_slots = threading.Semaphore(self._slot_count), threading.Lock()

    def handle(self, job: Job) -> None:
        time.sleep(
            min(max(job.not_before.ToMilliseconds() / 1000 - time.time(), 0), _LONGEST_WAIT_S)
        )
        # It is not found if it was erased or cancelled, before the work or during it.
        with log_scope(stage=self.stage.topic, slide=job.slide_index), suppress(NotFoundError):
            operation = StoredOperation.find(self.store, job.tenant, job.operation_id)
            self._advance(Task(operation, job.slide_index), is_retry=job.HasField("not_before"))

    def _advance(self, task: Task, *, is_retry: bool) -> None:
        operation, index = task.operation, task.slide_index
        output, ended = self.stage.output_name(index), ended_name(index)
        contents = operation.contents()
        if OUTCOME in contents:
            return
        if not contents & {output, ended}:
            tries = 1 + sum(name.startswith(self._try_name(task)) for name in contents)
            # A job that keeps dying with its process runs alone, so that only the killer fails.
            with self._room(alone=tries > 2 and not is_retry):
                contents |= self._try(task, tries)
        if ended in contents:
            self._publish(Topic.EVENTS, operation.job(index, EVENT_KIND_SLIDE_ENDED))
        elif output in contents and self.stage.next_topic:
            self._publish(self.stage.next_topic, operation.job(index))

    @contextmanager
    def _room(self, *, alone: bool) -> Iterator[None]:
        count = self._slot_count if alone else 1
        with self._taking_slots:
            for _ in range(count):
                self._slots.acquire()
        try:
            yield
        finally:
            self._slots.release(count)

    def _try_name(self, task: Task) -> str:
        return f"slide-{task.slide_index}-{self.stage.topic}-try-"

    def _try(self, task: Task, tries: int) -> set[str]:
        """Gives the name of what it stored, if anything."""
        if tries > self.max_tries:
            return self._give_up(task, "its worker kept stopping")
        # Tries are counted before the work, so that one that kills the process counts too.
        task.operation.put(f"{self._try_name(task)}{tries}", b"")
        log.info("began try %d", tries)
        try:
            with metrics.stage_seconds.labels(self.stage.topic).time():
                record = patiently("worker", lambda: self.stage.work(task), _PATIENCE_S)
        except NotFoundError:
            raise
        except InputError as error:
            return self._fail(task, error.problem, dead_letter=False)
        except Exception as error:
            cause = str(error) if isinstance(error, VillusError) else type(error).__name__
            log.warning("try %d failed: %s", tries, cause, exc_info=True)
            return (
                self._give_up(task, cause) if tries == self.max_tries else self._retry(task, tries)
            )
        log.info("finished")
        return self._store(task, self.stage.output_name(task.slide_index), record)

    def _retry(self, task: Task, tries: int) -> set[str]:
        """At the back of the queue, so that what waits behind it goes first."""
        metrics.retries.labels(self.stage.topic).inc()
        job = task.operation.job(task.slide_index)
        job.not_before.FromDatetime(datetime.now(UTC) + timedelta(seconds=backoff_s(tries)))
        self._publish(self.stage.topic, job)
        return set()

    def _give_up(self, task: Task, cause: str) -> set[str]:
        job = task.operation.job(task.slide_index)
        job.failed_topic = self.stage.topic
        self._publish(Topic.DEAD_LETTERS, job)
        problem = (
            f"{self.stage.topic} gave up after {self.max_tries} tries: {cause}. "
            "Ask the operator why, and then analyse the case again"
        )
        return self._fail(task, problem, dead_letter=True)

    def _fail(self, task: Task, problem: str, *, dead_letter: bool) -> set[str]:
        kind = "dead-letter" if dead_letter else "refused"
        metrics.failures.labels(self.stage.topic, kind).inc()
        log.warning("the slide failed: %s", kind)
        record = SlideRecord(result=SlideResult(failure=problem), dead_letter=dead_letter)
        record.end_time.GetCurrentTime()
        return self._store(task, ended_name(task.slide_index), record)

    def _store(self, task: Task, name: str, record: Message) -> set[str]:
        # After a rebalance, two workers can hold one job. The first to finish stands.
        if task.operation.get(name) is None:
            task.operation.put(name, record)
        return {name}

    def _publish(self, topic: Topic, job: Job) -> None:
        patiently("kafka", lambda: self.bus.publish(topic, job))
