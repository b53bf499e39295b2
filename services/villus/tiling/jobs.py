"""The parts of tiling and inference that touch a slide's file, for a decoder process to run."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from villus.core.cohort import SlideEntry
from villus.core.cover import Mask, Plan
from villus.core.progress import Progress
from villus.core.units import Box, Geometry, Pixels, Size
from villus.reports.case_report import SlidePictures
from villus.reports.pictures import jpeg, png
from villus.runtime.records import derive_id
from villus.tiling.slide import open_slide
from villus.tiling.survey import tile_slide
from villus.tiling.tiles import read_kept_tiles, read_portrait
from villus.v1.jobs_pb2 import TiledRecord


def preload(progress: Progress) -> list[None]:
    """Does nothing but make the decoder process import this module ahead of its first job."""
    return []


def tile_file(
    entry: SlideEntry, geometry: Geometry, case_id: str, progress: Progress
) -> Iterator[bytes]:
    """Yields one serialised `TiledRecord`."""
    with open_slide(entry.path, entry.mpp, entry.fallback_mpp) as slide:
        tiled = tile_slide(slide, geometry, progress)
        patient_id, content_id = slide.description.patient_id, slide.content_id
    pictures = SlidePictures.of(tiled, {})
    yield TiledRecord(
        tiling=tiled.tiling,
        mask=png(tiled.mask.cells),
        overview=pictures.overview,
        picture=pictures.tiling,
        content_hash=derive_id(case_id, content_id),
        patient_hash=patient_id and derive_id(case_id, patient_id),
    ).SerializeToString()


def cut_tiles(entry: SlideEntry, record: bytes, progress: Progress) -> Iterator[Pixels]:
    with open_slide(entry.path, entry.mpp, entry.fallback_mpp) as slide:
        yield from read_kept_tiles(slide, plan_of(record))


def cut_portraits(
    entry: SlideEntry, record: bytes, boxes: Sequence[Box], progress: Progress
) -> Iterator[bytes]:
    plan = plan_of(record)
    with open_slide(entry.path, entry.mpp, entry.fallback_mpp) as slide:
        for box in boxes:
            yield jpeg(read_portrait(slide, plan, box))


def plan_of(stored: bytes) -> Plan:
    record = TiledRecord.FromString(stored)
    cells = cv2.imdecode(np.frombuffer(record.mask, np.uint8), cv2.IMREAD_GRAYSCALE)
    size = Size(record.tiling.width_px, record.tiling.height_px)
    return Plan(record.tiling, Mask(np.asarray(cells, np.uint8), size))
