"""A channel to a server, and calls over it that outlast passing faults."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import grpc

from villus.core.addresses import MAX_MESSAGE_BYTES, is_loopback
from villus.core.backoff import backoff_s
from villus.core.errors import InputError, UnavailableError
from villus.core.statuses import error_of

Result = TypeVar("Result")

_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # So that a watch notices a server that vanished.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.max_reconnect_backoff_ms", 2000),
)


@dataclass(frozen=True)
class Credentials:
    """PEM files. Without any, a server on loopback is called in plain text, and others by TLS."""

    ca_file: Path | None = None
    """What the server's certificate is checked against, in place of the public authorities."""
    cert_file: Path | None = None
    key_file: Path | None = None
    token_file: Path | None = None
    """An OIDC token. It is read for each call, so that it can be renewed."""


class Connection:
    def __init__(self, address: str, credentials: Credentials, patience_s: float) -> None:
        self._address, self._credentials, self.patience_s = address, credentials, patience_s
        if bool(credentials.cert_file) != bool(credentials.key_file):
            raise InputError("give a client certificate and its key together")
        files = credentials.ca_file, credentials.key_file, credentials.cert_file
        if is_loopback(address) and not any(files):
            self.channel = grpc.insecure_channel(address, _OPTIONS)
        else:
            tls = grpc.ssl_channel_credentials(*(_read(file) if file else None for file in files))
            self.channel = grpc.secure_channel(address, tls, _OPTIONS)

    @property
    def metadata(self) -> tuple[tuple[str, str], ...]:
        if not (file := self._credentials.token_file):
            return ()
        if not re.fullmatch(rb"[!-~]+", token := _read(file).strip()):
            raise InputError("a token file must hold the token alone, on one line", file)
        return (("authorization", f"Bearer {token.decode()}"),)

    def persist(self, call: Callable[[], Result], progressed: Callable[[], object] = int) -> Result:
        """Repeats a call while the server is unavailable, and raises Villus's own errors.

        The patience starts again whenever `progressed` gives a new value.
        """
        failures, deadline, reached = 0, 0.0, progressed()
        while True:
            try:
                return call()
            except grpc.RpcError as fault:
                error = error_of(fault.code().value[0], fault.details() or fault.code().name)
            if not isinstance(error, UnavailableError):
                raise error
            if not failures or reached != progressed():
                failures, deadline, reached = 0, time.monotonic() + self.patience_s, progressed()
            if time.monotonic() >= deadline:
                raise UnavailableError(
                    f"{self._address} is unavailable. Check the address, and that TLS and the "
                    f"certificates are as the server expects ({error})"
                )
            failures += 1
            time.sleep(backoff_s(failures, longest_s=2))


def _read(file: Path) -> bytes:
    try:
        return Path(file).read_bytes()
    except OSError as error:
        raise InputError(f"the file cannot be read ({error.strerror})", file) from error
