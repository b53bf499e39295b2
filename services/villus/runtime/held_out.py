"""What identifies a held-out cohort, and its patients wherever they turn up again."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable

from villus.core.cohort import Cohort, SlideEntry, spelled_alike
from villus.core.progress import Progress
from villus.core.tables import is_missing
from villus.runtime.records import derive_id
from villus.runtime.registry import REGISTRY_FORMAT
from villus.v1.cases_service_pb2 import Slide
from villus.v1.registry_pb2 import HeldOutCohort


def visible(text: str) -> str:
    """On one line, and without the characters that nobody can see in a table."""
    return " ".join("".join(c for c in text if c.isprintable() or c.isspace()).split())


def patient_hash(reference: str) -> str:
    """Equal for ids that differ only in letter case or spacing. Empty if it names nobody."""
    shown = visible(reference)
    return "" if is_missing(shown) else derive_id("patient", spelled_alike(shown))


def file_hashes(slides: Iterable[Slide]) -> set[str]:
    """Empty files are left out, since they are alike in any two slides."""
    return {file.sha256 for slide in slides for file in slide.files if file.size_bytes}


def identify_cohort(
    cohort: Cohort, declare: Callable[[SlideEntry], Slide], progress: Progress
) -> HeldOutCohort:
    """The digest depends on neither paths, case ids nor the order of the rows."""
    patients, files, cases = set(), set(), []
    for case in progress(cohort.cases, "Checking the cohort", len(cohort.cases)):
        slides = [declare(entry) for entry in case.slides]
        patients.add(patient := patient_hash(case.patient_id))
        files |= file_hashes(slides)
        contents = sorted((sorted(file_hashes([slide])), slide.mpp) for slide in slides)
        cases.append((patient, spelled_alike(case.label), contents))
    return HeldOutCohort(
        format_version=REGISTRY_FORMAT,
        digest=hashlib.sha256(json.dumps(sorted(cases)).encode()).hexdigest(),
        case_counts=Counter(case.label for case in cohort.cases),
        patient_hashes=sorted(patients),
        file_hashes=sorted(files),
    )
