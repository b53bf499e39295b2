"""A tenant's models in the object store: files under their digest, and names for digests.

Under v1/tenants/TENANT/:
    models/DIGEST/FILE
    model-history/NAME/NUMBER/record    a Change; the newest says what the name stands for
    model-names/NAME                    the live digest, which counts only if there is no history
    held-out/DIGEST                     a HeldOutCohort
"""

import re
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy

from villus.core.errors import InputError, NotFoundError, VillusError
from villus.core.model_files import CARD, Model, unpack_card, unpack_model
from villus.runtime.ledger import Ledger
from villus.runtime.store import ROOT, ObjectStore
from villus.v1 import registry_pb2 as pb
from villus.v1.registry_pb2 import Change, Comparison, HeldOutCohort, NameState

DEFAULT_MODEL = "default"
LOCAL_TENANT = "local"
"""The tenant of every caller of a server without authentication."""
REGISTRY_FORMAT = 1

_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,62}")
_CHANGED = (
    "someone changed the name's live model or held-out cohort meanwhile, so nothing was done. "
    "See `villus models show`, and run this again if it still applies"
)


def is_name(text: str) -> bool:
    """Whether it can name a tenant or a model. Lower case, as some file systems ignore case."""
    return bool(_NAME.fullmatch(text))


def tenant_prefix(tenant: str) -> str:
    if not is_name(tenant):
        raise InputError("a tenant's name is up to 63 of a-z, 0-9, dot, dash and underscore")
    return f"{ROOT}/tenants/{tenant}"


def short(digest: str) -> str:
    return digest[:12]


class Registry:
    """Cases that were accepted with a name's earlier model keep that one."""

    def __init__(self, store: ObjectStore, tenant: str) -> None:
        self._store, self.tenant = store, tenant
        self._prefix = tenant_prefix(tenant)
        self._models = f"{self._prefix}/models/"
        self._names = f"{self._prefix}/model-names/"

    def names(self, after: str = "") -> Iterator[str]:
        for entry in self._store.list(self._names, after and self._names + after):
            yield entry.key.removeprefix(self._names)

    def state(self, name: str) -> NameState:
        if is_name(name) and (state := self._state(name, self._ledger(name).read(newest=1))).live:
            return state
        raise NotFoundError(
            "there is no model of that name. ListModels and `villus models list` give the names, "
            "and `villus models publish` adds one"
        )

    def digest_of(self, name: str) -> str:
        return self.state(name or DEFAULT_MODEL).live

    def history(self, name: str) -> list[Change]:
        return self._ledger(name).read()

    def describe(self, digest: str) -> Model:
        """The model's card alone."""
        return unpack_card(self._read(digest, CARD))

    def load(self, digest: str) -> Model:
        try:
            model = unpack_model(lambda file: self._read(digest, file))
        except InputError as error:  # The fault is not the caller's, nor the slide's.
            raise VillusError(f"the stored model cannot be used: {error.problem}") from error
        if model.digest != digest:
            raise VillusError("the stored model's card was changed. Publish it again")
        return model

    def held_out(self, digest: str) -> HeldOutCohort:
        cohort = HeldOutCohort.FromString(self._store.get(self._held_out_key(digest)) or b"")
        if cohort.digest != digest:
            raise VillusError("the store lacks a held-out cohort. Run `villus models hold-out`")
        _check_format(cohort.format_version)
        return cohort

    def publish(self, model: Model, name: str, *, first_only: bool = False) -> NameState:
        """A name's first model goes live. A later one is its candidate, unless `first_only`."""
        if not is_name(name):
            raise InputError("a model's name is up to 63 of a-z, 0-9, dot, dash and underscore")
        for file, content in model.files.items():
            self._store.put(f"{self._models}{model.digest}/{file}", content)

        def change(state: NameState) -> Change | None:
            if model.digest in (state.live, state.candidate) or (first_only and state.live):
                return None
            if state.live:
                state.candidate = model.digest
            else:
                state.live = model.digest
            return Change(kind=pb.CHANGE_KIND_PUBLISHED, digest=model.digest)

        return self._change(name, change)

    def hold_out(self, name: str, cohort: HeldOutCohort, *, replace: bool = False) -> NameState:
        def change(state: NameState) -> Change | None:
            if not replace:
                check_pinned(state, cohort)
            self._store.put(self._held_out_key(cohort.digest), cohort.SerializeToString())
            if state.held_out == cohort.digest:
                return None
            state.held_out = cohort.digest
            return Change(kind=pb.CHANGE_KIND_HELD_OUT, digest=cohort.digest)

        self.state(name)
        return self._change(name, change)

    def decide(self, name: str, judged: NameState, comparison: Comparison | None) -> Change:
        """Promotes the candidate of `judged` unless a figure fell, and records it either way.

        A comparison counts only while its live model and its cohort are still the name's.
        """
        holds = comparison is None or all(figure.holds for figure in comparison.figures)
        kind = pb.CHANGE_KIND_PROMOTED if holds else pb.CHANGE_KIND_REFUSED
        decision = Change()

        def change(state: NameState) -> Change:
            if (state.live, state.held_out) != (judged.live, judged.held_out):
                raise InputError(_CHANGED)
            if holds:
                state.earlier.append(state.live)
                state.live = judged.candidate
                if state.candidate == judged.candidate:
                    state.candidate = ""
            decision.CopyFrom(Change(kind=kind, digest=judged.candidate, comparison=comparison))
            return decision

        self._change(name, change)
        return decision

    def roll_back(self, name: str) -> NameState:
        seen = self.state(name)

        def change(state: NameState) -> Change:
            # Two people who undo one promotion at once must not undo two.
            if state.live != seen.live:
                raise InputError(_CHANGED)
            if not state.earlier:
                raise InputError(
                    "the name has no earlier model to return to. Publish and promote another"
                )
            state.live = state.earlier.pop()
            if state.candidate == state.live:
                state.candidate = ""
            return Change(kind=pb.CHANGE_KIND_ROLLED_BACK, digest=seen.live)

        return self._change(name, change)

    def _change(self, name: str, change: Callable[[NameState], Change | None]) -> NameState:
        """`change` edits the state and says what it did. A rival writer makes it run again."""

        def follow(history: list[Change]) -> Change | None:
            state = deepcopy(self._state(name, history))
            if made := change(state):
                made.format_version = REGISTRY_FORMAT
                made.state.CopyFrom(state)
            return made

        state = self._state(name, self._ledger(name).append(follow))
        # This is what lists the name.
        self._store.put(self._names + name, state.live.encode())
        return state

    def _state(self, name: str, history: Sequence[Change]) -> NameState:
        if not history:
            return NameState(live=(self._store.get(self._names + name) or b"").decode())
        _check_format(history[-1].format_version)
        return history[-1].state

    def _ledger(self, name: str) -> Ledger[Change]:
        return Ledger(self._store, f"{self._prefix}/model-history/{name}", Change)

    def _held_out_key(self, digest: str) -> str:
        return f"{self._prefix}/held-out/{digest}"

    def _read(self, digest: str, file: str) -> bytes:
        if (content := self._store.get(f"{self._models}{digest}/{file}")) is None:
            raise VillusError(f"the stored model lacks {file}. Publish it again")
        return content


def check_pinned(state: NameState, cohort: HeldOutCohort) -> None:
    if state.held_out not in ("", cohort.digest):
        raise InputError(
            "this is not the name's held-out cohort: its slides, scales, labels or patients "
            "differ. Give that one, or replace it with `villus models hold-out --replace`"
        )


def _check_format(version: int) -> None:
    if version > REGISTRY_FORMAT:
        raise VillusError("a later version of Villus wrote this model's history. Upgrade Villus")
