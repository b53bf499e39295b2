"""The job bus of a cluster: Apache Kafka."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import kafka
from kafka.errors import KafkaError, TopicAlreadyExistsError
from kafka.structs import TopicPartition

from villus.core.backoff import backoff_s
from villus.core.errors import UnavailableError
from villus.runtime import metrics
from villus.runtime.bus import Handler, Lanes, Topic, key_of
from villus.runtime.kafka_subscription import WAIT_MS, Subscription
from villus.runtime.logs import log
from villus.runtime.settings import Settings
from villus.v1.jobs_pb2 import Job

_DEAD_LETTER_DAYS = 90


class KafkaBus:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._producer: Any = None
        self._replacing = threading.Lock()

    def name_of(self, topic: Topic) -> str:
        return f"{self._settings.kafka_topic_prefix}-{topic}"

    def make_topics(self) -> None:
        with _passing(), closing(kafka.KafkaAdminClient(**self.connection())) as admin:
            existing = set(admin.list_topics())
            for topic in (topic for topic in Topic if self.name_of(topic) not in existing):
                options: dict[str, object] = {"num_partitions": self._settings.kafka_partitions}
                if topic == Topic.DEAD_LETTERS:
                    retention = {"retention.ms": str(_DEAD_LETTER_DAYS * 86_400_000)}
                    options = {"num_partitions": 1, "configs": retention}
                with suppress(TopicAlreadyExistsError):
                    admin.create_topics({self.name_of(topic): options}, wait_for_metadata=True)

    def publish(self, topic: Topic, job: Job) -> None:
        with _passing():
            producer = self._open_producer()
            try:
                sent = producer.send(
                    self.name_of(topic), job.SerializeToString(), key_of(topic, job).encode()
                )
                sent.get(timeout=WAIT_MS / 1000)
            except KafkaError:
                self._discard(producer)
                raise

    def consume(self, topic: Topic, handle: Handler, slots: int, stop: threading.Event) -> None:
        lanes, failures = Lanes(slots, stop), 0
        while not lanes.has_stopped():
            try:
                with closing(self.open_consumer(topic)) as consumer:
                    failures = 0
                    session_s = self._settings.kafka_session_timeout_s
                    Subscription(consumer, topic, lanes, handle, session_s).run(self.name_of(topic))
            except Exception:  # Whatever broke this consumer, the work must go on with another.
                failures += 1
                log.warning("the Kafka consumer failed and starts again", exc_info=True)
                metrics.retries.labels("kafka").inc()
                time.sleep(backoff_s(failures))

    def dead_letters(self, *, consume: bool) -> Iterator[Job]:
        """Those not yet consumed. One counts as consumed when the next is asked for."""
        with _passing(), closing(self.open_consumer(Topic.DEAD_LETTERS)) as consumer:
            partition = TopicPartition(self.name_of(Topic.DEAD_LETTERS), 0)
            consumer.assign([partition])
            end = consumer.end_offsets([partition])[partition]
            while consumer.position(partition) < end:
                for record in consumer.poll(WAIT_MS, max_records=1).get(partition, []):
                    yield Job.FromString(record.value)
                    if consume:
                        consumer.commit()

    def open_consumer(self, topic: Topic) -> Any:
        session_ms = int(1000 * self._settings.kafka_session_timeout_s)
        return kafka.KafkaConsumer(
            **self.connection(),
            group_id=self.name_of(topic),
            auto_offset_reset="earliest",
            enable_auto_commit=False,
            allow_auto_create_topics=False,
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(session_ms // 4, 3000),
            request_timeout_ms=session_ms + 10_000,
            max_poll_interval_ms=int(1000 * self._settings.kafka_max_poll_interval_s),
            max_poll_records=32,
            metrics_enabled=False,  # kafka-python's own, which nothing reads.
            metadata_max_age_ms=session_ms,  # How soon added partitions are read.
        )

    def connection(self) -> dict[str, object]:
        """The options that every Kafka client needs."""
        settings = self._settings
        options: dict[str, object] = {
            "bootstrap_servers": [one.strip() for one in settings.kafka_servers.split(",")],
            "security_protocol": "SSL" if settings.kafka_tls else "PLAINTEXT",
            "ssl_cafile": settings.kafka_ca_file and str(settings.kafka_ca_file),
            "bootstrap_timeout_ms": WAIT_MS,
            "reconnect_backoff_max_ms": 2000,
        }
        if settings.kafka_username:
            options |= {
                "security_protocol": f"SASL_{options['security_protocol']}",
                "sasl_mechanism": settings.kafka_sasl_mechanism,
                "sasl_plain_username": settings.kafka_username,
                "sasl_plain_password": settings.kafka_password.get_secret_value(),
            }
        return options

    def _open_producer(self) -> Any:
        if not self._replacing.acquire(timeout=WAIT_MS / 1000):
            raise UnavailableError("Kafka is unavailable. Try again")
        try:
            self._producer = self._producer or kafka.KafkaProducer(
                **self.connection(),
                max_block_ms=WAIT_MS,
                request_timeout_ms=2 * WAIT_MS,
                delivery_timeout_ms=3 * WAIT_MS,
                allow_auto_create_topics=False,
            )
            return self._producer
        finally:
            self._replacing.release()

    def _discard(self, producer: Any) -> None:
        """An idempotent producer can fail for good, so the next job gets a new one."""
        with self._replacing:
            if self._producer is not producer:
                return
            self._producer = None
        # Closing waits until what it holds is sent or has expired, and cannot be cut short.
        threading.Thread(target=producer.close, daemon=True).start()


@contextmanager
def _passing() -> Iterator[None]:
    try:
        yield
    except (KafkaError, OSError) as error:
        cause = type(error).__name__
        raise UnavailableError(
            f"Kafka is unavailable, or refuses Villus's credentials ({cause})"
        ) from error
