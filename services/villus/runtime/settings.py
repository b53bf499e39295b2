"""A service's settings. Each is an environment variable: `s3_url` is VILLUS_S3_URL."""

import os
import ssl
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import pydantic
from pydantic import FilePath, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr

from villus.core.addresses import is_loopback, split_address
from villus.core.errors import InputError

PREFIX = "VILLUS_"
_NOT_SETTINGS = {"VILLUS_CACHE", "VILLUS_TEST_DATA"}


class Settings(pydantic.BaseModel, frozen=True, extra="forbid", hide_input_in_errors=True):
    """docs/operating.md says what each means."""

    listen: str = "127.0.0.1:50051"
    metrics_listen: str = "127.0.0.1:0"
    data: Path = Path("villus-data")
    scratch: Path = pydantic.Field(default_factory=lambda: Path(tempfile.gettempdir()))

    tls_cert_file: FilePath | None = None
    tls_key_file: FilePath | None = None
    client_ca_file: FilePath | None = None
    oidc_issuer: str = ""
    oidc_audience: str = ""
    oidc_ca_file: FilePath | None = None
    oidc_tenant_claim: str = "tenant"
    oidc_roles_claim: str = "roles"

    s3_url: str = ""
    s3_bucket: str = "villus"
    s3_region: str = "us-east-1"
    s3_access_key: str = ""
    s3_secret_key: SecretStr = SecretStr("")
    s3_ca_file: FilePath | None = None

    kafka_servers: str = ""
    kafka_tls: bool = True
    kafka_ca_file: FilePath | None = None
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"
    kafka_username: str = ""
    kafka_password: SecretStr = SecretStr("")
    kafka_topic_prefix: str = "villus"
    kafka_partitions: PositiveInt = 12
    kafka_session_timeout_s: PositiveFloat = 20
    kafka_max_poll_interval_s: PositiveFloat = 300

    jobs_at_once: PositiveInt = 2
    max_tries: PositiveInt = 5
    decoder_timeout_s: PositiveFloat = 120
    drain_s: PositiveFloat = 300
    sweep_interval_s: PositiveFloat = 15
    resend_after_s: PositiveFloat = 900

    max_case_bytes: PositiveInt = 64 * 2**30
    max_queued_operations: PositiveInt = 1000
    model_cache_bytes: NonNegativeInt = 8 * 2**30

    @classmethod
    def from_environment(cls, given: Mapping[str, object] | None = None) -> "Settings":
        """Values in `given` win, unless they are None."""
        found: dict[str, object] = {
            name.removeprefix(PREFIX).lower(): value
            for name, value in os.environ.items()
            if name.startswith(PREFIX) and name not in _NOT_SETTINGS and value
        }
        found |= {name: value for name, value in (given or {}).items() if value is not None}
        try:
            settings = cls.model_validate(found)
        except pydantic.ValidationError as error:
            fault = error.errors()[0]
            cause = (
                "there is no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
            )
            raise InputError(f"{PREFIX}{str(fault['loc'][0]).upper()}: {cause}") from None
        settings._check()
        return settings

    def _check(self) -> None:
        split_address(self.metrics_listen)
        for first, second in (
            ("tls_cert_file", "tls_key_file"),
            ("oidc_issuer", "oidc_audience"),
            ("s3_access_key", "s3_secret_key"),
            ("kafka_username", "kafka_password"),
        ):
            if bool(getattr(self, first)) != bool(getattr(self, second)):
                raise InputError(f"set both {PREFIX}{first.upper()} and {PREFIX}{second.upper()}")
        for name in "client_ca_file", "oidc_ca_file", "s3_ca_file", "kafka_ca_file":
            try:
                if file := getattr(self, name):
                    ssl.create_default_context(cafile=file)
            except OSError:
                raise InputError(f"{PREFIX}{name.upper()} is no readable PEM certificate") from None
        if self.client_ca_file and self.oidc_issuer:
            raise InputError("set VILLUS_CLIENT_CA_FILE or VILLUS_OIDC_ISSUER, not both")
        if self.client_ca_file and not self.tls_cert_file:
            raise InputError("client certificates need TLS. Set VILLUS_TLS_CERT_FILE")
        if self.kafka_servers and not self.s3_url:
            raise InputError("services that share Kafka must share a store. Set VILLUS_S3_URL")
        secured = self.tls_cert_file and (self.client_ca_file or self.oidc_issuer)
        if not is_loopback(self.listen) and not secured:
            raise InputError(
                f"{self.listen} is beyond loopback, which needs TLS and authentication. Set "
                "VILLUS_TLS_CERT_FILE, VILLUS_TLS_KEY_FILE, and VILLUS_CLIENT_CA_FILE or "
                "VILLUS_OIDC_ISSUER"
            )
