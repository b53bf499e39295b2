"""What `villus models` prints for people."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from villus.inference.verdict import model_doubts
from villus.runtime.registry import short
from villus.v1 import registry_pb2 as pb
from villus.v1.model_pb2 import ModelCard

_DEEDS = {
    pb.CHANGE_KIND_PUBLISHED: "published",
    pb.CHANGE_KIND_PROMOTED: "promoted",
    pb.CHANGE_KIND_REFUSED: "refused",
    pb.CHANGE_KIND_ROLLED_BACK: "rolled back from",
    pb.CHANGE_KIND_HELD_OUT: "held out the cohort",
}
_OMISSIONS = {
    pb.OMISSION_HELD_OUT: "of held-out patients",
    pb.OMISSION_NO_PATIENT: "without a patient reference",
    pb.OMISSION_NOT_ANALYSED: "not analysed, or with a slide that failed",
    pb.OMISSION_DISPUTED: "with a slide that another case has under another patient or label",
    pb.OMISSION_REPEATED: "with a slide of a case that was reviewed later",
    pb.OMISSION_UNWRITABLE: "with a reference, label, site or file name that a table cannot hold",
    pb.OMISSION_DAMAGED: "with a damaged file",
}


def name_line(summary: pb.NameSummary) -> str:
    state = summary.state
    others = {"candidate": state.candidate, "held-out": state.held_out}
    notes = (f"{role} {short(digest)}" for role, digest in others.items() if digest)
    return " ".join([summary.name, state.live, *notes])


def summary_lines(summary: pb.NameSummary) -> Iterator[str]:
    state = summary.state
    yield from _model_lines("Live", state.live, summary.live_card)
    if state.candidate:
        yield from _model_lines("Candidate", state.candidate, summary.candidate_card)
    if state.earlier:
        yield f"A rollback returns to: {state.earlier[-1]}"
    yield f"Held-out cases: {_counts(summary.held_out_case_counts)}"
    for change in summary.history:
        yield from change_lines(change)


def change_lines(change: pb.Change) -> Iterator[str]:
    line = f"{change.create_time.ToDatetime():%Y-%m-%d %H:%M} UTC {_DEEDS[change.kind]}"
    line += f" {short(change.digest)}"
    if change.HasField("comparison"):
        line += f", with a margin of {change.comparison.margin:g}"
    elif change.kind == pb.CHANGE_KIND_PROMOTED:
        line += ", uncompared"
    yield line
    for figure in change.comparison.figures:
        live = f"{figure.live:.1%}" if figure.HasField("live") else "unmeasured"
        candidate = f"{figure.candidate:.1%}" if figure.HasField("candidate") else "unmeasured"
        yield f"  {figure.name}: {live} to {candidate}{'' if figure.holds else ' (fails)'}"


def export_lines(summary: pb.ExportSummary, table: Path) -> Iterator[str]:
    yield f"Cases: {_counts(summary.case_counts)}"
    yield f"Patients: {summary.patient_count}"
    for omission, count in sorted(Counter(summary.omitted.values()).items()):
        yield f"Left out: {count} {_OMISSIONS[omission]}"
    if summary.case_counts:
        yield f"Cohort: {table}"


def _model_lines(role: str, digest: str, card: ModelCard) -> Iterator[str]:
    yield f"{role}: {digest}"
    patients = card.training.patient_count
    yield f"  {card.architecture}, trained on {patients} patients: {', '.join(card.classes)}"
    for doubt in model_doubts(card):
        yield f"  It gives no label. {doubt.message}"


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {label}" for label, count in sorted(counts.items())) or "none"
