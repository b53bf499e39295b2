"""One Kafka consumer's life: polling, committing, and noticing that it is stuck."""

import math
import queue
import time
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from typing import Any

import kafka
from google.protobuf.message import DecodeError
from kafka.errors import KafkaError, UnknownTopicOrPartitionError
from kafka.structs import OffsetAndMetadata, TopicPartition

from villus.runtime import metrics
from villus.runtime.bus import Handler, Lanes, Topic
from villus.runtime.logs import log
from villus.v1.jobs_pb2 import Job

WAIT_MS = 3000
_POLL_MS = 200
_LAG_INTERVAL_S = 5


class Subscription(kafka.ConsumerRebalanceListener):  # type: ignore[misc]
    """Keeps polling while jobs run on other threads, so that a long job keeps its partition.

    A partition is a lane, and its offset is committed only when its job is done.
    """

    def __init__(
        self, consumer: Any, topic: Topic, lanes: Lanes, handle: Handler, session_s: float
    ) -> None:
        self._session_s = session_s
        self._unheard_since: dict[TopicPartition, float] = {}
        self._silent_since = math.inf
        self._consumer, self._topic, self._lanes, self._handle = consumer, topic, lanes, handle
        self._done: queue.SimpleQueue[tuple[TopicPartition, int]] = queue.SimpleQueue()
        self._uncommitted: dict[TopicPartition, OffsetAndMetadata] = {}
        self._next_lag = 0.0
        self._joining_since = time.monotonic()

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        """Most come straight back, and kafka-python does not read their messages again."""
        self._joining_since = time.monotonic()

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._joining_since = math.inf
        if assigned:
            log.info("took %d partitions of %s", len(assigned), self._topic)

    def run(self, topic_name: str) -> None:
        self._consumer.subscribe([topic_name], listener=self)
        # kafka-python 3.0 never finishes a rejoin that new metadata began and a poll's timeout
        # cut short. Knowing the partitions first avoids the usual one; the clock catches the rest.
        if not self._consumer.partitions_for_topic(topic_name):
            raise UnknownTopicOrPartitionError
        while not self._lanes.has_stopped():
            if time.monotonic() - self._joining_since > 3 * self._session_s:
                raise TimeoutError
            for partition, records in self._consumer.poll(_POLL_MS).items():
                self._unheard_since.pop(partition, None)
                for record in records:
                    self._lanes.add(partition, partial(self._run_one, partition, record))
            self._commit()
            assigned = self._consumer.assignment()
            self._lanes.keep_only(assigned)
            backed_up = assigned & self._lanes.backed_up()
            self._consumer.pause(*backed_up)
            self._consumer.resume(*(assigned - backed_up))
            self._watch_lag(assigned)
        self._commit()

    def _run_one(self, partition: TopicPartition, record: Any) -> None:
        try:
            self._handle(Job.FromString(record.value or b""))
        except DecodeError:
            log.error("passed over a message that is no job")
        finally:
            self._done.put((partition, record.offset + 1))

    def _commit(self) -> None:
        while not self._done.empty():
            partition, offset = self._done.get()
            self._uncommitted[partition] = OffsetAndMetadata(offset)
        mine = self._consumer.assignment() & self._uncommitted.keys()
        if mine:
            # It is tried again at the next poll. At worst a job repeats, which is harmless.
            with suppress(KafkaError):
                self._consumer.commit({one: self._uncommitted[one] for one in mine}, WAIT_MS)
                self._uncommitted.clear()

    def _watch_lag(self, assigned: set[TopicPartition]) -> None:
        """Also replaces a consumer that has gone deaf, as one can after a broker's restart."""
        if time.monotonic() < self._next_lag:
            return
        self._next_lag = time.monotonic() + _LAG_INTERVAL_S
        try:
            unread = {
                partition: end - (self._consumer.position(partition, _POLL_MS) or 0)
                for partition, end in self._consumer.end_offsets([*assigned], WAIT_MS).items()
            }
        except KafkaError:
            self._unheard_since.clear()
            self._silent_since = min(self._silent_since, time.monotonic())
            if time.monotonic() - self._silent_since > 3 * self._session_s:
                raise
            return
        now, self._silent_since = time.monotonic(), math.inf
        behind = {partition for partition, count in unread.items() if count > 0}
        lag = sum(unread[partition] for partition in behind) + self._lanes.unfinished()
        metrics.queue_lag.labels(self._topic).set(lag)
        owed = behind - self._consumer.paused() if self._joining_since > now else set()
        self._unheard_since = {one: self._unheard_since.get(one, now) for one in owed}
        if any(now - since > self._session_s for since in self._unheard_since.values()):
            raise TimeoutError
