"""Takes one case from its files to its result, report and GeoJSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from villus.cases.identity import Identity, check_one_case
from villus.core.cohort import Case, SlideEntry
from villus.core.errors import InputError
from villus.core.folders import write_folder
from villus.core.messages import box_of, to_json
from villus.core.model_files import Model
from villus.core.outputs import REPORT, RESULT
from villus.core.progress import Progress, silent
from villus.inference.classify import classify_slide
from villus.inference.engine import Engine
from villus.inference.verdict import conclude
from villus.reports.case_report import SlidePictures, case_report, strongest_places
from villus.reports.geojson import result_geojson
from villus.reports.pictures import jpeg
from villus.tiling.slide import open_slide
from villus.tiling.survey import tile_slide
from villus.tiling.tiles import read_portrait
from villus.v1.result_pb2 import CaseResult, SlideResult


@dataclass(frozen=True)
class Analysis:
    result: CaseResult
    pictures: Sequence[SlidePictures]

    def files(self) -> dict[str, bytes]:
        """By name, with the result last."""
        classes, labelled = self.result.provenance.model.classes, bool(self.result.label)
        files = {
            f"slide-{number}.geojson": result_geojson(slide, classes, labelled)
            for number, slide in enumerate(self.result.slides, start=1)
            if not slide.failure
        }
        files[REPORT] = case_report(self.result, self.pictures)
        files[RESULT] = to_json(self.result).encode()
        return files

    def write(self, folder: Path) -> None:
        write_folder(folder, self.files())


def analyse_case(case: Case, model: Model, engine: Engine, progress: Progress = silent) -> Analysis:
    """A slide that fails makes the case indeterminate. If all do, the first error is raised."""
    identities: list[Identity | None] = []
    slides: list[SlideResult] = []
    pictures: list[SlidePictures] = []
    errors: list[InputError] = []
    for entry in case.slides:
        identities.append(None)
        try:
            identities[-1], slide, drawn = _analyse_slide(entry, model, engine, progress)
        except InputError as error:
            errors.append(error)
            slide, drawn = SlideResult(failure=error.problem), SlidePictures()
        check_one_case(identities)
        slides.append(slide)
        pictures.append(drawn)
    if len(errors) == len(slides):
        raise errors[0]
    result = conclude(slides, model, engine.device, case.case_id, datetime.now(UTC))
    return Analysis(result, pictures)


def _analyse_slide(
    entry: SlideEntry, model: Model, engine: Engine, progress: Progress
) -> tuple[Identity, SlideResult, SlidePictures]:
    with open_slide(entry.path, entry.mpp, entry.fallback_mpp) as slide:
        tiled = tile_slide(slide, model.geometry, progress)
        result = classify_slide(slide, tiled, model, engine, progress)
        identity = Identity(slide.content_id, slide.description.patient_id)
        portraits = {
            place: jpeg(read_portrait(slide, tiled, box_of(result.tiles[place].box)))
            for place in strongest_places(result)
        }
        return identity, result, SlidePictures.of(tiled, portraits)
