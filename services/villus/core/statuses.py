"""The one map between Villus's errors and gRPC's status codes."""

from google.rpc import code_pb2, error_details_pb2, status_pb2

from villus.core import errors

# The first that fits an error wins.
_CODES: dict[type[errors.VillusError], int] = {
    errors.NotFoundError: code_pb2.NOT_FOUND,
    errors.ConflictError: code_pb2.ALREADY_EXISTS,
    errors.NotReadyError: code_pb2.FAILED_PRECONDITION,
    errors.OverLimitError: code_pb2.RESOURCE_EXHAUSTED,
    errors.UnauthenticatedError: code_pb2.UNAUTHENTICATED,
    errors.DeniedError: code_pb2.PERMISSION_DENIED,
    errors.InputError: code_pb2.INVALID_ARGUMENT,
    errors.UnavailableError: code_pb2.UNAVAILABLE,
    errors.CancelledError: code_pb2.CANCELLED,
    errors.VillusError: code_pb2.INTERNAL,
}


def status_of(error: errors.VillusError) -> status_pb2.Status:
    code = next(code for kind, code in _CODES.items() if isinstance(error, kind))
    message = error.problem if isinstance(error, errors.InputError) else str(error)
    status = status_pb2.Status(code=code, message=message)
    if code == code_pb2.UNAVAILABLE:
        status.details.add().Pack(error_details_pb2.RetryInfo(retry_delay={"seconds": 1}))
    return status


def error_of(code: int, message: str) -> errors.VillusError:
    kind = next((kind for kind, its in _CODES.items() if its == code), errors.VillusError)
    return kind(message)
