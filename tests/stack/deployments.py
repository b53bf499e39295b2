"""Villus running for real: as one server, or as separate services on Kafka and MinIO."""

import re
import subprocess
import sys
import urllib.request
from pathlib import Path

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from tests.stack.certificates import Authority
from tests.stack.processes import Process, free_port, wait_until
from tests.stack.servers import Kafka, Minio
from tests.support.commands import VILLUS
from villus.cli.arguments.serving import SERVICES
from villus.client import Client, Credentials
from villus.client.connection import Connection
from villus.core.model_files import load_model
from villus.runtime.registry import Registry
from villus.runtime.s3 import S3Store
from villus.runtime.settings import PREFIX, Settings
from villus.runtime.store import FolderStore

TENANT = "north"


class Service(Process):
    def __init__(self, command, log_file, settings):
        self.address = f"127.0.0.1:{free_port()}"
        self.metrics_address = f"127.0.0.1:{free_port()}"
        addresses = {"VILLUS_LISTEN": self.address, "VILLUS_METRICS_LISTEN": self.metrics_address}
        super().__init__(command, log_file, settings | addresses)

    def log(self):
        return self.log_file.read_text(errors="replace")

    def metrics_text(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self.metrics_address}/metrics", timeout=10) as response:
            return response.read().decode()

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.metrics_text())
        samples = (sample for family in families for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )


class Deployment:
    """`services` holds the process that answers for each service."""

    def __init__(self, folder, settings):
        self.folder = Path(folder).resolve()
        self.authority = Authority(self.folder / "certificates")
        pair = self.authority.server()
        self.settings = {
            "VILLUS_TLS_CERT_FILE": str(pair.cert_file),
            "VILLUS_TLS_KEY_FILE": str(pair.key_file),
            "VILLUS_CLIENT_CA_FILE": str(self.authority.ca_file),
            "VILLUS_SCRATCH": str(self.folder / "scratch"),
            **settings,
        }
        self.services = {}
        self._credentials = {}

    @property
    def processes(self):
        return list(dict.fromkeys(self.services.values()))

    def credentials(self, tenant=TENANT, roles=("admin",), name="tester"):
        if (key := (tenant, roles, name)) not in self._credentials:
            pair = self.authority.client(name, tenant, roles)
            self._credentials[key] = Credentials(self.authority.ca_file, *pair)
        return self._credentials[key]

    def client(self, service="cases", patience_s=60, **who):
        return Client(self.services[service].address, self.credentials(**who), patience_s)

    def channel(self, service="cases", **who):
        return Connection(self.services[service].address, self.credentials(**who), 0).channel

    def submit_flags(self, **who):
        files = self.credentials(**who)
        flags = {
            "--ca-file": files.ca_file,
            "--cert-file": files.cert_file,
            "--key-file": files.key_file,
        }
        return ["--server", self.services["cases"].address, *(x for f in flags.items() for x in f)]

    def registry(self, tenant=TENANT):
        return Registry(self.store, tenant)

    def publish(self, model_folder, name="default", tenant=TENANT):
        return self.registry(tenant).publish(load_model(model_folder), name)

    def object_keys(self):
        return [entry.key for entry in self.store.list("v1/")]

    def start(self):
        """Starts whatever is not running, and waits for all to serve."""
        for process in self.processes:
            if not process.running:
                process.start()
        for process in self.processes:
            self.wait_for(process)
        return self

    def wait_for(self, process):
        def serves():
            if not process.running:
                raise RuntimeError(f"a service ended while starting:\n{process.log()[-4000:]}")
            with Connection(process.address, self.credentials(), 0).channel as channel:
                try:
                    check = health_pb2_grpc.HealthStub(channel).Check
                    return check(health_pb2.HealthCheckRequest(), timeout=5).status == 1
                except grpc.RpcError:
                    return False

        wait_until(serves, 120, f"the service that logs to {process.log_file}")

    def stop(self):
        for process in self.processes:
            process.kill()


class OneServer(Deployment):
    def __init__(self, folder, settings=None):
        super().__init__(folder, settings or {})
        self.store = FolderStore(self.folder / "data")
        command = [VILLUS, "serve", "--data", self.folder / "data"]
        server = Service(command, self.folder / "server.log", self.settings)
        self.services = dict.fromkeys(SERVICES, server)


class Servers:
    """Kafka and MinIO, which several stacks can share."""

    def __init__(self, folder):
        authority = Authority(Path(folder, "certificates"))
        self.kafka = Kafka(Path(folder, "kafka"), authority)
        self.minio = Minio(Path(folder, "minio"), authority)
        self.settings = self.kafka.settings | self.minio.settings

    def __enter__(self):
        self.minio.start()
        self.kafka.start()
        return self

    def __exit__(self, *_):
        self.kafka.stop()
        self.minio.stop()


class Stack(Deployment):
    """It has a bucket and topics of its own, named after its folder."""

    def __init__(self, folder, servers, settings=None):
        name = "villus-" + re.sub("[^a-z0-9]", "", Path(folder).name.lower())
        own = {"VILLUS_S3_BUCKET": name, "VILLUS_KAFKA_TOPIC_PREFIX": name}
        super().__init__(folder, servers.settings | own | (settings or {}))
        self.servers = servers
        ours = {k: v for k, v in self.settings.items() if k.startswith(PREFIX) and v}
        self.parsed = Settings(**{k.removeprefix(PREFIX).lower(): v for k, v in ours.items()})
        self.store = S3Store(self.parsed)
        self.store.make_bucket()
        self.services = {service: self.replica(service, service) for service in SERVICES}

    def replica(self, service, log_name):
        command = [VILLUS, "serve", "--service", service]
        return Service(command, self.folder / f"{log_name}.log", self.settings)

    def dead_letters(self, *flags):
        command = [sys.executable, "-m", "villus.cli.dead_letters", *flags]
        return subprocess.check_output(command, env=self.settings, text=True).splitlines()
