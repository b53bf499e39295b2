"""One server process: a gRPC port, metrics, and the workers of the services attached to it."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc
import prometheus_client
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from villus.core.addresses import MAX_MESSAGE_BYTES, split_address
from villus.core.errors import InputError, UnavailableError
from villus.runtime.auth import authenticator
from villus.runtime.bus import Bus, Handler, MemoryBus, Topic
from villus.runtime.decoders import Decoders
from villus.runtime.interceptor import CallInterceptor
from villus.runtime.logs import log
from villus.runtime.patience import PatientStore, patiently
from villus.runtime.scratch import Scratch, clear_abandoned
from villus.runtime.settings import Settings
from villus.runtime.store import FolderStore, ObjectStore
from villus.runtime.worker import Stage, Worker

MAX_CALLS = 1024
_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # Otherwise a second server would silently share the port.
    ("grpc.so_reuseport", 0),
    # So that a client that vanished does not hold a thread for good.
    ("grpc.keepalive_time_ms", 60_000),
    ("grpc.http2.min_ping_interval_without_data_ms", 10_000),
)


class Host:
    """A service's `attach(host)` adds its calls and its work. Then come `start` and `drain`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.stopping = threading.Event()
        self.server = grpc.server(
            ThreadPoolExecutor(MAX_CALLS),
            interceptors=[CallInterceptor(authenticator(settings))],
            options=_OPTIONS,
            maximum_concurrent_rpcs=MAX_CALLS,
        )
        self.address = self._bind()
        self.store = open_store(settings, wait=True)
        if isinstance(self.store, FolderStore):
            self.store.take_ownership()
        self.patient_store: ObjectStore = PatientStore(self.store)
        self.bus = _open_bus(settings)
        self.scratch = Scratch(settings.scratch)
        self.decoders = Decoders(settings.decoder_timeout_s)
        self._health = health.HealthServicer()
        self._services = [health.SERVICE_NAME, reflection.SERVICE_NAME]
        self._threads: list[threading.Thread] = []
        self.every_sweep(partial(clear_abandoned, settings.scratch))

    def offer(self, *service_names: str) -> None:
        """Announces gRPC services that were added to `server` to health checks and reflection."""
        self._services += service_names

    def consume(self, topic: Topic, handle: Handler, slots: int) -> None:
        self._in_background(partial(self.bus.consume, topic, handle, slots, self.stopping))

    def run_stage(self, stage: Stage) -> None:
        worker = Worker(stage, self.patient_store, self.bus, self.settings)
        self.consume(stage.topic, worker.handle, self.settings.jobs_at_once)

    def every_sweep(self, work: Callable[[], None]) -> None:
        def repeat() -> None:
            while not self.stopping.is_set():
                try:
                    work()
                except UnavailableError as error:
                    log.warning("a sweep waits for the next: %s", error)
                except Exception:
                    log.exception("a sweep failed unexpectedly")
                self.stopping.wait(self.settings.sweep_interval_s)

        self._in_background(repeat)

    def start(self) -> None:
        host, port = split_address(self.settings.metrics_listen)
        try:
            exporter, _ = prometheus_client.start_http_server(port, host)
        except OSError as error:
            raise InputError(f"VILLUS_METRICS_LISTEN cannot be used ({error.strerror})") from error
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self.server)
        reflection.enable_server_reflection(self._services, self.server)
        for name in self._services:
            self._health.set(name, health_pb2.HealthCheckResponse.SERVING)
        self.server.start()
        for thread in self._threads:
            thread.start()
        log.info("serving on %s, with metrics on %s:%d", self.address, host, exporter.server_port)

    def drain(self) -> None:
        """Takes no more work, and lets what has begun finish. What does not is done again."""
        log.info("draining")
        deadline = time.monotonic() + self.settings.drain_s
        self.stopping.set()
        self._health.enter_graceful_shutdown()
        calls_ended = self.server.stop(self.settings.drain_s)
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        calls_ended.wait()
        self.scratch.remove()
        log.info("drained")

    def _in_background(self, work: Callable[[], None]) -> None:
        self._threads.append(threading.Thread(target=work, daemon=True))

    def _bind(self) -> str:
        settings = self.settings
        try:
            if settings.tls_cert_file and settings.tls_key_file:
                pair = settings.tls_key_file.read_bytes(), settings.tls_cert_file.read_bytes()
                client_ca = (
                    settings.client_ca_file.read_bytes() if settings.client_ca_file else None
                )
                credentials = grpc.ssl_server_credentials([pair], client_ca, client_ca is not None)
                port = self.server.add_secure_port(settings.listen, credentials)
            else:
                port = self.server.add_insecure_port(settings.listen)
        except (RuntimeError, OSError) as error:
            raise InputError(
                f"cannot listen on {settings.listen}. Check that the port is free, and that the "
                "TLS files are readable and belong together"
            ) from error
        return f"{settings.listen.rpartition(':')[0]}:{port}"


def open_store(settings: Settings, *, wait: bool) -> ObjectStore:
    if not settings.s3_url:
        return FolderStore(settings.data)
    from villus.runtime.s3 import S3Store

    store = S3Store(settings)
    patiently("store", store.make_bucket) if wait else store.make_bucket()
    return store


def _open_bus(settings: Settings) -> Bus:
    if not settings.kafka_servers:
        return MemoryBus()
    from villus.runtime.kafka_bus import KafkaBus

    bus = KafkaBus(settings)
    patiently("kafka", bus.make_topics)
    return bus
