"""Learns a case's class from a frozen encoder's embeddings of its tiles."""

import hashlib
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from villus.core.settings import MAX_VIEWS
from villus.core.units import Floats
from villus.inference.attention_head import AttentionHead
from villus.inference.encoder import Embedder, EncoderNetwork
from villus.v1.model_pb2 import Encoder, ModelCard
from villus_training.cache import Arrays
from villus_training.calibration import calibrate
from villus_training.cohort_slides import CohortSlide, by_case
from villus_training.embeddings import FITTED_TILES, Embeddings
from villus_training.export import export_encoder
from villus_training.fit_head import fit_head
from villus_training.learner import Fitted, Outputs, Predicted, Run, evenly, split
from villus_training.pretrained import checkpoint_digest, open_encoder, public_name

_INNER_FOLDS = 4
# Disease may fill a biopsy or hide in a few tiles, and each wants its own attention.
_DIFFUSE, _FOCAL = 5.0, 0.1
# Focal attention overfits more readily, so it must lower the loss to this share.
_CLEARLY_BETTER = 0.9
# Views average out a tile's noise, which many tiles do by themselves.
_LOOKS_AT_A_CASE = 16
# The sample of all slides stays under 0.5 GB, unless there are so many that each gives one tile.
_MOST_SAMPLED_VALUES = 120_000_000


class EncoderLearner:
    novelty_power = 1.0

    def __init__(self, card: ModelCard, run: Run) -> None:
        self.card, self._run = card, run
        self.tile = run.settings.geometry.tile
        self.checkpoint, self.backbone = open_encoder(run.settings.encoder, self.tile)

    def prepare(self, slides: Sequence[CohortSlide]) -> None:
        """Embeds the slides, each process its share."""
        run = self._run
        usual = statistics.median(sum(s.tiling.tile_count for s in c) for c in by_case(slides))
        encoder = Encoder(
            name=public_name(run.settings.encoder),
            digest=checkpoint_digest(self.checkpoint),
            view_count=run.settings.views or min(math.ceil(_LOOKS_AT_A_CASE / usual), MAX_VIEWS),
        )
        self.card.encoder.CopyFrom(encoder)
        self.embeddings = Embeddings(self.backbone, self.checkpoint, self.card, run)
        tile_count = sum(min(slide.tiling.tile_count, FITTED_TILES) for slide in slides)

        def sample(slide: CohortSlide) -> tuple[Floats, Floats]:
            embeddings, features = self.embeddings.for_fitting(slide)
            share = _MOST_SAMPLED_VALUES / (tile_count * embeddings[:, 0].size)
            kept = evenly(len(features), int(share * len(features)))
            return embeddings[:, kept].copy(), features[kept].copy()

        samples = run.world.map(sample, slides, "Embedding slides", run.progress)
        self.samples = dict(zip(slides, samples, strict=True))

    def fit(self, slides: Sequence[CohortSlide], stage: str, *, final: bool) -> Fitted:
        classes, settings = list(self.card.classes), self._run.settings
        grouping = [
            (
                s.person,
                s.case.case_id,
                s.case.label,
                hashlib.sha256(self.samples[s][0].data).digest(),
            )
            for s in slides
        ]
        key = "head", grouping, classes, settings.epochs, settings.seed
        found = self._run.cache.fetch(key, lambda: self._choose_and_fit(slides))
        head = AttentionHead(len(found["mean"]), len(classes)).requires_grad_(False)
        head.load_state_dict({name: torch.tensor(found[name]) for name in head.state_dict()})
        unseen = {
            slide: Outputs(
                found[f"{n}/probabilities"], self.samples[slide][1], found[f"{n}/attention"]
            )
            for n, slide in enumerate(slides)
            if f"{n}/attention" in found
        }
        return _FittedHead(self, head, unseen)

    def _choose_and_fit(self, slides: Sequence[CohortSlide]) -> Arrays:
        evenness, unseen = _DIFFUSE, self._cross_predict(slides, _DIFFUSE)
        if unseen:
            focal = self._cross_predict(slides, _FOCAL)
            losses = [calibrate(found, self.card.classes).case_loss for found in (unseen, focal)]
            if losses[1] < _CLEARLY_BETTER * losses[0]:
                evenness, unseen = _FOCAL, focal
        weights = self._fit_head(slides, evenness).state_dict()
        arrays = {name: tensor.numpy() for name, tensor in weights.items()}
        for n, outputs in ((n, unseen[s]) for n, s in enumerate(slides) if s in unseen):
            arrays[f"{n}/probabilities"], _, arrays[f"{n}/attention"] = outputs
        return arrays

    def _cross_predict(self, slides: Sequence[CohortSlide], evenness: float) -> Predicted:
        unseen = {}
        for others, own in split(slides, _INNER_FOLDS, self._run.settings.seed):
            head, learned = self._fit_head(others, evenness), {s.case.label for s in others}
            for slide in (slide for slide in own if slide.case.label in learned):
                embeddings, features = self.samples[slide]
                unseen[slide] = _outputs(head, embeddings[0], features)
        return unseen

    def _fit_head(self, slides: Sequence[CohortSlide], evenness: float) -> AttentionHead:
        cases, classes, settings = by_case(slides), list(self.card.classes), self._run.settings
        bags = [np.concatenate([self.samples[s][0] for s in case], axis=1) for case in cases]
        truth = [classes.index(case[0].case.label) for case in cases]
        return fit_head(bags, truth, len(classes), evenness, settings.epochs, settings.seed)


@dataclass
class _FittedHead:
    learner: EncoderLearner
    head: AttentionHead
    unseen: Predicted = field(repr=False)

    def predict(self, slides: Sequence[CohortSlide]) -> Predicted:
        embeddings = self.learner.embeddings
        return {slide: _outputs(self.head, **embeddings.of_all_tiles(slide)) for slide in slides}

    def sample_features(self, slides: Sequence[CohortSlide]) -> list[Floats]:
        return [self.learner.samples[slide][1] for slide in slides]

    def export(self) -> dict[str, bytes]:
        learner = self.learner
        embedder = Embedder(learner.backbone.cpu(), learner.card.encoder.view_count)
        return export_encoder(EncoderNetwork(embedder, self.head), learner.checkpoint, learner.tile)


def _outputs(head: AttentionHead, embeddings: Floats, features: Floats) -> Outputs:
    logits, attention = head(torch.tensor(embeddings))
    return Outputs(logits.softmax(1).numpy(), features, attention.numpy())
