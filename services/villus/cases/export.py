"""Writes the reviewed cases as a cohort: a table, and the slides that it lists."""

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path, PurePosixPath

from villus.cases.cohort_table import CohortRow, reads_back, write_table
from villus.cases.reviewed import KnownCase, choose_cases
from villus.core.cohort import spelled_alike
from villus.core.errors import InputError
from villus.core.folders import prepare_folder
from villus.core.progress import Progress
from villus.core.tables import is_missing
from villus.runtime.files import copy_slide
from villus.runtime.held_out import visible
from villus.runtime.registry import DEFAULT_MODEL, Registry
from villus.runtime.store import ObjectStore
from villus.v1 import registry_pb2 as pb
from villus.v1.cases_service_pb2 import Slide
from villus.v1.registry_pb2 import ExportSummary, Omission

TABLE = "cohort.xlsx"
SLIDES = "slides"

Exported = dict[KnownCase, list[CohortRow]]


def export_cohort(store: ObjectStore, tenant: str, out: Path, progress: Progress) -> ExportSummary:
    """The table appears last, and only if there is a case to list."""
    prepare_folder(out)
    # An earlier export may hold cases that have been erased or held out since.
    if any(out.iterdir()):
        raise InputError("the folder is not empty. Give --out a new or empty one", out)
    registry = Registry(store, tenant)
    digests = {registry.state(name).held_out for name in registry.names()} - {""}
    choices = choose_cases(store, tenant, [registry.held_out(digest) for digest in digests])
    chosen = [one for one, omission in choices.items() if omission is None]
    try:
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=out) as name:
            exported, failed = _copy_cases(
                chosen, _classes(registry), draft := Path(name), progress
            )
            if exported:
                write_table([row for rows in exported.values() for row in rows], draft / TABLE)
                for part, mode in (SLIDES, 0o700), (TABLE, 0o600):
                    (draft / part).chmod(mode)
                    (draft / part).rename(out / part)
    except OSError as error:
        raise InputError(
            f"the export cannot be written ({error.strerror}). Give --out a folder with free space",
            out,
        ) from error
    return ExportSummary(
        case_counts=Counter(rows[0].label for rows in exported.values()),
        patient_count=len({one.patient for one in exported}),
        omitted={
            one.case.id: omission
            for one, omission in (choices | failed).items()
            if omission and not one.stored.is_erased()
        },
        held_out_count=len(digests),
    )


def _classes(registry: Registry) -> dict[str, str]:
    """The live models' spellings, which the next model must keep. The default's wins."""
    names = sorted(registry.names(), key=lambda name: name == DEFAULT_MODEL)
    cards = (registry.describe(registry.digest_of(name)).card for name in names)
    return {spelled_alike(label): label for card in cards for label in card.classes}


def _copy_cases(
    chosen: Sequence[KnownCase], classes: Mapping[str, str], draft: Path, progress: Progress
) -> tuple[Exported, dict[KnownCase, Omission]]:
    writable = cache(lambda text: reads_back(text, draft / "trial.xlsx"))
    # A table may spell a patient in one way only.
    spellings = {one.patient: visible(one.case.patient_ref) for one in chosen}
    exported: Exported = {}
    failed: dict[KnownCase, Omission] = {}
    for one in progress(chosen, "Exporting cases", len(chosen)):
        label = classes.get(spelled_alike(one.review.label), visible(one.review.label))
        rows = [*_rows(one, spellings[one.patient], label)]
        if omission := _copy_case(one, rows, draft, writable):
            failed[one] = omission
        else:
            exported[one] = rows
    # Copying can take hours, so erasures are looked for at the end.
    exported = {one: rows for one, rows in exported.items() if not one.stored.is_erased()}
    for one in chosen:
        if one not in exported and (folder := draft / SLIDES / one.case.id).exists():
            shutil.rmtree(folder)
    return exported, failed


def _copy_case(
    one: KnownCase, rows: Sequence[CohortRow], draft: Path, writable: Callable[[str], bool]
) -> Omission | None:
    slides = [_renamed(slide) for slide in one.case.slides]
    names = (slide.files[0].name for slide in slides)
    if not all(map(writable, {rows[0].patient_id, rows[0].label, rows[0].site, *names} - {""})):
        return pb.OMISSION_UNWRITABLE
    try:
        for index, slide in enumerate(slides):
            copy_slide(one.stored, slide, index, draft / _folder(one, index))
    except InputError:
        return pb.OMISSION_DAMAGED
    return None


def _rows(one: KnownCase, patient_id: str, label: str) -> Iterator[CohortRow]:
    site = "" if is_missing(one.review.site) else visible(one.review.site)
    for index, (slide, tiling) in enumerate(zip(one.case.slides, one.tilings, strict=True)):
        path = f"{_folder(one, index)}/{_renamed(slide).files[0].name}"
        # One number would overrule a file whose scales along x and y differ.
        mpp = tiling.mpp if tiling.mpp == tiling.mpp_y else None
        yield CohortRow(path, patient_id, one.case.id, label, site, mpp)


def _folder(one: KnownCase, slide_index: int) -> str:
    return f"{SLIDES}/{one.case.id}/{slide_index + 1}"


def _renamed(slide: Slide) -> Slide:
    """A file's name may be a patient's. It stays only where files may refer to each other."""
    renamed = Slide(files=slide.files)
    if len(slide.files) == 1:
        suffix = PurePosixPath(slide.files[0].name).suffix
        renamed.files[0].name = "slide" + (suffix if re.fullmatch(r"\.\w{1,4}", suffix) else "")
    return renamed
