"""Scores tiles from their embeddings, and weighs them with gated attention (Ilse et al., 2018).

The classifier is linear, so the logits of a case's attention-pooled embedding are the
attention-pooled logits of its tiles. Each tile's own score is thus exactly its part in the case's.
"""

import torch
from torch import Tensor, nn

_ATTENTION_UNITS = 16


class AttentionHead(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self, width: int, class_count: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))
        # The logits, the attention's values and its gates, in one pass over the embeddings.
        self._parts = [class_count, _ATTENTION_UNITS, _ATTENTION_UNITS]
        self.project = nn.Linear(width, sum(self._parts))
        self.attend = nn.Linear(_ATTENTION_UNITS, 1, bias=False)

    def forward(self, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        """Each tile's logits, and the logarithm of its weight."""
        return self.score(self.standardise(embeddings))

    def standardise(self, embeddings: Tensor) -> Tensor:
        return (embeddings - self.mean) / self.spread

    def score(self, standard: Tensor) -> tuple[Tensor, Tensor]:
        logits, values, gates = torch.split(self.project(standard), self._parts, dim=-1)
        return logits, self.attend(values.tanh() * gates.sigmoid()).squeeze(-1)
