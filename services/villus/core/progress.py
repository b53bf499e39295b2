"""How long work tells its caller how far it is."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Progress(Protocol):
    def __call__(self, items: Iterable[Item], stage: str, total: int) -> Iterable[Item]:
        """Yields `items` unchanged."""


def silent(items: Iterable[Item], stage: str, total: int) -> Iterable[Item]:
    return items
