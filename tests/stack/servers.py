"""Real Apache Kafka and MinIO on loopback, with TLS and passwords."""

import base64
import http.client
import secrets
import shutil
import socket
import ssl
import subprocess
import uuid
from pathlib import Path

from tests.stack.processes import Process, free_port, wait_until
from tests.stack.programs import install

HOST = "127.0.0.1"
USER = "villus"
MECHANISM = "SCRAM-SHA-512"

QUICK_JVM = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]

SMALL_BROKER = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "auto.create.topics.enable": "false",
    "offsets.topic.num.partitions": 2,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 3000,
    # A killed broker cannot register again until its old session has run out.
    "broker.session.timeout.ms": 3000,
    "broker.heartbeat.interval.ms": 250,
    "num.network.threads": 2,
    "num.io.threads": 2,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
}


class _Server:
    """Keeps its data, password and log in folder."""

    def __init__(self, folder, authority):
        self.folder = Path(folder).resolve()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.log_file = self.folder / "server.log"
        self.port = free_port()
        self._data = self.folder / "data"
        self._password = _lasting_secret(self.folder / "password")
        self._tls = ssl.create_default_context(cafile=authority.ca_file)

    def start(self):
        """Returns once the server takes requests."""
        self._process.start()
        try:
            wait_until(self._is_ready, 120, f"the server that logs to {self.log_file}")
        except BaseException:
            self.kill()
            raise

    def stop(self):
        self._process.terminate(timeout=60)

    def kill(self):
        self._process.kill()

    def _is_ready(self):
        if not self._process.running:
            log = self.log_file.read_text(errors="replace")
            raise RuntimeError(f"{type(self).__name__} ended while starting:\n{log[-4000:]}")
        try:
            return self._answers()
        except OSError:
            return False


class Kafka(_Server):
    """One KRaft node."""

    def __init__(self, folder, authority):
        super().__init__(folder, authority)
        programs = install()
        self._java = [programs.java, *QUICK_JVM, "-cp", programs.kafka_classpath]
        self._config = self.folder / "server.properties"
        properties = SMALL_BROKER | self._listeners() | self._security(authority)
        properties["log.dirs"] = self._data
        self._config.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        command = [*self._java, "-Dlog4j2.level=INFO", "kafka.Kafka", self._config]
        self._process = Process(command, self.log_file, cwd=self.folder)
        self.settings = {
            "VILLUS_KAFKA_SERVERS": f"{HOST}:{self.port}",
            "VILLUS_KAFKA_CA_FILE": str(authority.ca_file),
            "VILLUS_KAFKA_SASL_MECHANISM": MECHANISM,
            "VILLUS_KAFKA_USERNAME": USER,
            "VILLUS_KAFKA_PASSWORD": self._password,
        }

    def start(self):
        if not (self._data / "meta.properties").exists():
            self._format()
        super().start()

    def _listeners(self):
        clients, controller = f"{HOST}:{self.port}", f"{HOST}:{free_port()}"
        return {
            "listeners": f"SASL_SSL://{clients},CONTROLLER://{controller}",
            "advertised.listeners": f"SASL_SSL://{clients}",
            "listener.security.protocol.map": "SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
            "inter.broker.listener.name": "SASL_SSL",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{controller}",
        }

    def _security(self, authority):
        pair = authority.server("kafka")
        keystore = self.folder / "keystore.pem"
        keystore.write_text(pair.key_file.read_text() + pair.cert_file.read_text())
        return {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": authority.ca_file,
            "sasl.enabled.mechanisms": MECHANISM,
            "sasl.mechanism.inter.broker.protocol": MECHANISM,
            f"listener.name.sasl_ssl.{MECHANISM.lower()}.sasl.jaas.config": (
                "org.apache.kafka.common.security.scram.ScramLoginModule required "
                f'username="{USER}" password="{self._password}";'
            ),
        }

    def _format(self):
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        options = [
            f"--config={self._config}",
            f"--cluster-id={cluster_id}",
            f"--add-scram={MECHANISM}=[name={USER},password={self._password}]",
        ]
        command = [*self._java, "kafka.tools.StorageTool", "format", *options]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)

    def _answers(self):
        # The port can be open earlier, but nothing is accepted before the broker is unfenced.
        with (
            socket.create_connection((HOST, self.port), timeout=5) as connection,
            self._tls.wrap_socket(connection, server_hostname=HOST),
        ):
            return True


class Minio(_Server):
    """One node with one drive."""

    def __init__(self, folder, authority):
        super().__init__(folder, authority)
        access_key = _lasting_secret(self.folder / "access-key")
        environment = {
            "MINIO_ROOT_USER": access_key,
            "MINIO_ROOT_PASSWORD": self._password,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
            "MINIO_CALLHOME_ENABLE": "off",
        }
        options = ["--address", f"{HOST}:{self.port}", "--certs-dir", self._certificates(authority)]
        command = [install().minio, "server", *options, self._data]
        self._process = Process(command, self.log_file, environment, self.folder)
        self.settings = {
            "VILLUS_S3_URL": f"https://{HOST}:{self.port}",
            "VILLUS_S3_CA_FILE": str(authority.ca_file),
            "VILLUS_S3_ACCESS_KEY": access_key,
            "VILLUS_S3_SECRET_KEY": self._password,
        }

    def _certificates(self, authority):
        folder = self.folder / "certs"
        folder.mkdir(exist_ok=True)
        pair = authority.server("minio")
        shutil.copy(pair.cert_file, folder / "public.crt")
        shutil.copy(pair.key_file, folder / "private.key")
        return folder

    def _answers(self):
        connection = http.client.HTTPSConnection(HOST, self.port, timeout=5, context=self._tls)
        try:
            # Unlike /ready, this waits for the buckets' metadata and the users to be loaded.
            connection.request("GET", "/minio/health/cluster")
            return connection.getresponse().status == http.HTTPStatus.OK
        finally:
            connection.close()


def _lasting_secret(file):
    if not file.exists():
        file.touch(mode=0o600)
        file.write_text(secrets.token_hex(10))
    return file.read_text()
