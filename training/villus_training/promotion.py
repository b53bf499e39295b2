"""Puts a name's candidate through the gate."""

from collections.abc import Callable
from typing import NamedTuple

from villus.core.errors import InputError
from villus.core.model_files import Model
from villus.runtime.registry import Registry, check_pinned
from villus.v1.model_pb2 import Evaluation
from villus.v1.registry_pb2 import Change, HeldOutCohort, NameState
from villus_training.gate import check_classes, check_successor, compare


class Trial(NamedTuple):
    cohort: HeldOutCohort
    evaluate: Callable[[Model, str], Evaluation]
    """Scores a model on that cohort. The text says which: "candidate" or "live"."""
    margin: float


def ready_state(registry: Registry, name: str) -> NameState:
    """The name's state, if it has a candidate that is worth comparing."""
    state = registry.state(name)
    if not state.candidate:
        raise InputError("the name has no candidate. `villus models publish` adds one")
    check_successor(registry.describe(state.live).card, registry.describe(state.candidate).card)
    return state


def promote(registry: Registry, name: str, state: NameState, trial: Trial) -> Change:
    """Gives the promotion or the refusal. A name's first comparison pins its cohort."""
    check_pinned(state, trial.cohort)
    digests = {"candidate": state.candidate, "live": state.live}
    for digest in digests.values():
        check_classes(registry.describe(digest).card, trial.cohort.case_counts)
    found = {role: trial.evaluate(registry.load(one), role) for role, one in digests.items()}
    # Whatever the figures, so that nobody tries cohorts until one passes. But only now, since
    # evaluating refuses a cohort that is of no use.
    registry.hold_out(name, trial.cohort)
    judged = NameState(live=state.live, candidate=state.candidate, held_out=trial.cohort.digest)
    comparison = compare(found["live"], found["candidate"], trial.margin)
    return registry.decide(name, judged, comparison)


def promote_uncompared(registry: Registry, name: str, state: NameState) -> Change:
    if state.held_out:
        raise InputError("the name has a held-out cohort, so it must be compared. Give --cohort")
    registry.load(state.candidate)  # A damaged copy must not go live.
    return registry.decide(name, state, None)
