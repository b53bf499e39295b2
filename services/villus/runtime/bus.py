"""The job bus's interface, and the bus of a single server: queues in memory."""

import itertools
import queue
import threading
from collections import deque
from collections.abc import Callable, Collection, Hashable
from contextlib import suppress
from enum import StrEnum
from functools import partial
from typing import Protocol

from villus.runtime import metrics
from villus.runtime.logs import log
from villus.v1.jobs_pb2 import Job

Handler = Callable[[Job], None]


class Topic(StrEnum):
    TILING = "tiling"
    INFERENCE = "inference"
    EVENTS = "events"
    DEAD_LETTERS = "dead-letters"


class Bus(Protocol):
    def publish(self, topic: Topic, job: Job) -> None:
        """Returns once the job is kept, or raises UnavailableError."""

    def consume(self, topic: Topic, handle: Handler, slots: int, stop: threading.Event) -> None:
        """Handles each job at least once, and those of one key one at a time and in order.

        Once `stop` is set it starts no more, and returns when those begun are done.
        """


def key_of(topic: Topic, job: Job) -> str:
    """A case's events share a key, so that its completion and cancellation cannot race."""
    return job.case_id if topic == Topic.EVENTS else f"{job.operation_id}-{job.slide_index}"


class Lanes:
    """Runs work on a few threads: oldest first, and one at a time within each lane."""

    def __init__(self, slots: int, stop: threading.Event) -> None:
        self._stop = stop
        self._changed = threading.Condition()
        self._waiting: dict[Hashable, deque[tuple[int, Callable[[], None]]]] = {}
        self._busy: set[Hashable] = set()
        self._arrivals = itertools.count()
        self._threads = [threading.Thread(target=self._work, daemon=True) for _ in range(slots)]
        for thread in self._threads:
            thread.start()

    def add(self, lane: Hashable, work: Callable[[], None]) -> None:
        with self._changed:
            self._waiting.setdefault(lane, deque()).append((next(self._arrivals), work))
            self._changed.notify()

    def keep_only(self, lanes: Collection[Hashable]) -> None:
        """Drops the work of all other lanes that has not begun."""
        with self._changed:
            self._waiting = {lane: work for lane, work in self._waiting.items() if lane in lanes}

    def backed_up(self) -> set[Hashable]:
        """The lanes with more than one piece of work waiting."""
        with self._changed:
            return {lane for lane, waiting in self._waiting.items() if len(waiting) > 1}

    def unfinished(self) -> int:
        with self._changed:
            return len(self._busy) + sum(map(len, self._waiting.values()))

    def has_stopped(self) -> bool:
        return not any(thread.is_alive() for thread in self._threads)

    def _work(self) -> None:
        while taken := self._take():
            lane, work = taken
            try:
                work()
            except Exception:  # The sweep resends whatever this leaves undone.
                log.exception("a job failed unexpectedly")
            with self._changed:
                self._busy.remove(lane)
                self._changed.notify()

    def _take(self) -> tuple[Hashable, Callable[[], None]] | None:
        with self._changed:
            while not self._stop.is_set():
                if free := self._waiting.keys() - self._busy:
                    lane = min(free, key=lambda lane: self._waiting[lane][0][0])
                    _, work = self._waiting[lane].popleft()
                    if not self._waiting[lane]:
                        del self._waiting[lane]
                    self._busy.add(lane)
                    return lane, work
                self._changed.wait(0.2)
            return None


class MemoryBus:
    """It forgets all when the process ends. The store has what it takes to start again."""

    def __init__(self) -> None:
        self._queues: dict[Topic, queue.SimpleQueue[Job]] = {
            topic: queue.SimpleQueue() for topic in Topic
        }

    def publish(self, topic: Topic, job: Job) -> None:
        # Nothing could replay them. The failed slide is in the result, and in the log.
        if topic != Topic.DEAD_LETTERS:
            self._queues[topic].put(job)

    def consume(self, topic: Topic, handle: Handler, slots: int, stop: threading.Event) -> None:
        lanes = Lanes(slots, stop)
        while not lanes.has_stopped():
            with suppress(queue.Empty):
                job = self._queues[topic].get(timeout=0.2)
                lanes.add(key_of(topic, job), partial(handle, job))
            metrics.queue_lag.labels(topic).set(lanes.unfinished())
