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
