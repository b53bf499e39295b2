"""The errors that Villus raises on purpose."""

from pathlib import Path


class VillusError(Exception):
    """The root of them all."""


class InputError(VillusError):
    """Something that the user gave cannot be used.

    `problem` states the cause and the cure and never names the file, so that it is safe to
    store in a result. The message for the user has both.
    """

    def __init__(self, problem: str, path: Path | None = None) -> None:
        super().__init__(problem)
        self.problem = problem
        self.path = path

    def __str__(self) -> str:
        return f"{self.path}: {self.problem}" if self.path else self.problem


class NotFoundError(InputError):
    """It does not exist, was erased, or is another tenant's. The caller cannot tell which."""


class ConflictError(InputError):
    """A request id was reused with other content."""


class NotReadyError(InputError):
    """Something else has to happen first."""


class OverLimitError(InputError):
    """A stated limit would be passed."""


class UnauthenticatedError(InputError):
    """The caller's certificate or token is missing or not valid."""


class DeniedError(InputError):
    """The caller lacks the role."""


class UnavailableError(VillusError):
    """A passing fault. The same call may work later."""


class CancelledError(VillusError):
    """The operation was cancelled."""
