"""A cohort's slides, each tiled once."""

import hashlib
import json
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from villus.core.cohort import Case, Cohort, SlideEntry
from villus.core.companions import file_sha256, files_of
from villus.core.cover import Cover, Plan
from villus.core.errors import InputError
from villus.core.messages import box_of
from villus.core.model_files import ENCODER
from villus.core.progress import Progress
from villus.core.settings import DEFAULTS
from villus.core.units import COARSEST_USEFUL_MPP, Flags, Floats, Geometry, Pixels
from villus.inference.classify import network_input
from villus.reports.pictures import png
from villus.tiling.jobs import plan_of
from villus.tiling.slide import Slide, open_slide
from villus.tiling.survey import refuse_other_colours, tile_slide
from villus.tiling.tiles import read_kept_tiles
from villus.v1.jobs_pb2 import TiledRecord
from villus.v1.model_pb2 import ModelCard
from villus.v1.tiling_pb2 import Tiling
from villus_training.cache import Arrays, Cache
from villus_training.likeness import alike_pairs, likeness
from villus_training.ranks import World

_FAILURES_SHOWN = 10


@dataclass(frozen=True, eq=False)
class CohortSlide:
    case: Case
    entry: SlideEntry
    tiling: Tiling
    record: bytes
    """A `TiledRecord`, whose mask is compressed."""
    content_id: str
    colour: Floats
    """The mean and spread of its tissue's red, green and blue."""
    likeness: Flags
    person: str
    """Its patient's id, which is one for all patients who share an image."""
    key: str
    """Equal for slides that have the same tiles."""

    @property
    def plan(self) -> Plan:
        return plan_of(self.record)

    def inputs(self, card: ModelCard, places: slice = slice(None)) -> Iterator[Pixels]:
        """Its kept tiles as the model sees them."""
        with open_slide(self.entry.path, self.entry.mpp) as slide:
            yield from network_input(read_kept_tiles(slide, self.plan, places), self.tiling, card)


def cohort_scales(cohort: Cohort) -> Iterator[float]:
    """Of the slides that open. `survey_cohort` names the others."""
    for entry in (entry for case in cohort.cases for entry in case.slides):
        with suppress(InputError), open_slide(entry.path, entry.mpp) as slide:
            yield max(slide.scale)


def encoder_scale(scales: Iterable[float]) -> float:
    """The default, or the slides' usual scale if that is coarser."""
    usual = round(statistics.median_low([*scales] or [0]), 2)
    return min(max(usual, DEFAULTS[ENCODER].geometry.mpp), COARSEST_USEFUL_MPP)


def survey_cohort(
    cohort: Cohort, geometry: Geometry, cache: Cache, world: World, progress: Progress
) -> list[CohortSlide]:
    """Goes on past a bad slide, so that one run names all that must be mended."""
    failures: list[str] = []

    def survey(pair: tuple[Case, SlideEntry]) -> CohortSlide | str:
        if len(failures) == _FAILURES_SHOWN:
            return "Later rows were not checked"
        try:
            return _survey_slide(*pair, geometry, cache)
        except InputError as error:
            failures.append(f"row {pair[1].row}, {error}")
            return failures[-1]

    entries = [(case, entry) for case in cohort.cases for entry in case.slides]
    found = world.map(survey, entries, "Tiling the cohort", progress)
    if problems := dict.fromkeys(one for one in found if isinstance(one, str)):
        raise InputError("mend or remove these slides.\n  " + "\n  ".join(problems), cohort.path)
    slides = [one for one in found if isinstance(one, CohortSlide)]
    _check_distinct(slides, cohort)
    people = DisjointSet(case.patient_id for case in cohort.cases)
    for first, second in duplicates(slides):
        people.merge(first.case.patient_id, second.case.patient_id)
    return [replace(slide, person=people[slide.case.patient_id]) for slide in slides]


def with_tiles(slides: Sequence[CohortSlide]) -> list[CohortSlide]:
    return [slide for slide in slides if slide.tiling.tile_count]


def by_case(slides: Sequence[CohortSlide]) -> list[list[CohortSlide]]:
    cases = defaultdict(list)
    for slide in slides:
        cases[slide.case.case_id].append(slide)
    return list(cases.values())


def duplicates(slides: Sequence[CohortSlide]) -> list[tuple[CohortSlide, CohortSlide]]:
    """The pairs that show one image under two patients."""
    if not (shown := with_tiles(slides)):
        return []
    stack = np.stack([slide.likeness for slide in shown])
    pairs = ((shown[a], shown[b]) for a, b in alike_pairs(stack, stack) if a < b)
    return [(a, b) for a, b in pairs if a.case.patient_id != b.case.patient_id]


def data_digest(slides: Sequence[CohortSlide]) -> str:
    """Changes with any file, scale, label or grouping, and holds no id or name."""
    patients = defaultdict(list)
    for slide in slides:
        facts = slide.tiling.sha256, slide.tiling.mpp, slide.case.label
        patients[slide.case.patient_id].append(facts)
    return hashlib.sha256(json.dumps(sorted(map(sorted, patients.values()))).encode()).hexdigest()


def _survey_slide(case: Case, entry: SlideEntry, geometry: Geometry, cache: Cache) -> CohortSlide:
    with open_slide(entry.path, entry.mpp) as slide:
        files = [slide.sha256, *map(_sha256, [*files_of(entry.path).values()][1:])]
        key = "plan", files, slide.scale, slide.scale_source, geometry
        found = cache.fetch(key, lambda: _tile(slide, geometry))
        content_id = slide.content_id
    record = found["record"].tobytes()
    tiling = TiledRecord.FromString(record).tiling
    digest = hashlib.sha256(record + "".join(files[1:]).encode()).hexdigest()
    colour, picture = found["colour"], found["likeness"]
    return CohortSlide(
        case, entry, tiling, record, content_id, colour, picture, case.patient_id, digest
    )


def _sha256(path: Path) -> str:
    try:
        return file_sha256(path)
    except OSError as error:
        raise InputError(f"one of its files cannot be read ({error.strerror})") from error


def _tile(slide: Slide, geometry: Geometry) -> Arrays:
    tiled = tile_slide(slide, geometry)
    refuse_other_colours(tiled.tiling)
    record = TiledRecord(tiling=tiled.tiling, mask=png(tiled.mask.cells)).SerializeToString()
    tissue = (tiled.mask.under(box_of(tiled.tiling.view)) == Cover.TISSUE).view(np.uint8)
    where = cv2.resize(tissue, tiled.overview.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    colour = np.ravel(cv2.meanStdDev(tiled.overview, mask=where))
    return {
        "record": np.frombuffer(record, np.uint8),
        "colour": colour.astype(np.float32),
        "likeness": likeness(tiled.overview),
    }


def _check_distinct(slides: Sequence[CohortSlide], cohort: Cohort) -> None:
    rows: dict[str, int] = {}
    for slide in slides:
        if (first := rows.setdefault(slide.content_id, slide.entry.row)) != slide.entry.row:
            raise InputError(
                f"rows {first} and {slide.entry.row} are the same image under two names. Keep one",
                cohort.path,
            )
