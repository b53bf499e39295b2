"""What happens around every gRPC call: authentication, status codes, metrics and the audit."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc
from grpc_status import rpc_status

from villus.core.errors import VillusError
from villus.core.statuses import status_of
from villus.runtime import metrics
from villus.runtime.auth import Authenticator, current_caller
from villus.runtime.logs import audit_log, log, log_scope, note
from villus.runtime.quota import Quota

MAX_TENANT_CALLS = 256
"""Well under a server's threads, so that one tenant shuts out neither others nor the probes."""
# Probes carry no token.
_OPEN = "/grpc.health.v1.Health/"


class CallInterceptor(grpc.ServerInterceptor):
    def __init__(self, authenticate: Authenticator) -> None:
        self._authenticate = authenticate
        self._calls = Quota(MAX_TENANT_CALLS, "calls for a tenant")

    def intercept_service(
        self, continuation: Callable[[Any], Any], handler_call_details: grpc.HandlerCallDetails
    ) -> Any:
        handler, method = continuation(handler_call_details), handler_call_details.method
        if handler is None or method.startswith(_OPEN):
            return handler
        kind = "_".join(
            "stream" if streams else "unary"
            for streams in (handler.request_streaming, handler.response_streaming)
        )
        behave = getattr(handler, kind)

        def answer_once(request: Any, context: grpc.ServicerContext) -> Any:
            with self._call(method, context):
                return behave(request, context)

        def answer_often(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with self._call(method, context):
                yield from behave(request, context)

        return getattr(grpc, f"{kind}_rpc_method_handler")(
            answer_often if handler.response_streaming else answer_once,
            handler.request_deserializer,
            handler.response_serializer,
        )

    @contextmanager
    def _call(self, method: str, context: grpc.ServicerContext) -> Iterator[None]:
        start, code, status = time.monotonic(), "CANCELLED", None
        with log_scope(method=method, peer=context.peer()):
            try:
                current_caller.set(caller := self._authenticate(context))
                note(subject=caller.subject, tenant=caller.tenant)
                with self._calls.take(caller.tenant):
                    yield
                code = "OK"
            except grpc.RpcError:  # The client went away in mid-stream.
                raise
            except Exception as error:
                if not isinstance(error, VillusError):
                    log.exception("a call failed unexpectedly")
                    error = VillusError("the server failed. Try again, and tell its operator")
                status = rpc_status.to_status(status_of(error))
                code = status.code.name
            finally:
                metrics.requests.labels(method, code).inc()
                metrics.request_seconds.labels(method).observe(time.monotonic() - start)
                note(code=code)
                audit_log.info("call")
        if status:
            context.abort_with_status(status)
