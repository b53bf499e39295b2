"""The processes of a run under torchrun. Without torchrun there is one."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

from villus.core.progress import Item, Progress

Result = TypeVar("Result")

# One process may still be on a huge slide long after the others have finished theirs.
_PATIENCE = timedelta(hours=12)


@dataclass(frozen=True)
class World:
    rank: int = 0
    size: int = 1

    def map(
        self, work: Callable[[Item], Result], items: Sequence[Item], stage: str, progress: Progress
    ) -> list[Result]:
        """Each process does its share, and gets all the results."""
        own = items[self.rank :: self.size]
        shares = self._gather([work(item) for item in progress(own, stage, len(own))])
        return [shares[place % self.size][place // self.size] for place in range(len(items))]

    def from_leader(self, work: Callable[[], Result]) -> Result:
        """For what the processes must agree on, though each may have a disk of its own."""
        result: Result = self._gather(None if self.rank else work())[0]
        return result

    def _gather(self, own: object) -> list[Any]:
        gathered = [own] * self.size
        if self.size > 1:
            from torch import distributed

            distributed.all_gather_object(gathered, own)
        return gathered


@contextmanager
def join_world() -> Iterator[World]:
    # A cluster's scheduler may set WORLD_SIZE for jobs that torchrun never started.
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        yield World()
        return
    import torch
    from torch import distributed

    if cuda := torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("cpu:gloo,cuda:nccl" if cuda else "gloo", timeout=_PATIENCE)
    try:
        yield World(distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
