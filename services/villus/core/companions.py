"""Finds all the files of a slide, and gives them names that hold no patient's."""

import configparser
import hashlib
from pathlib import Path

from villus.core.errors import InputError


def files_of(path: Path) -> dict[str, Path]:
    """The given one comes first."""
    suffix = path.suffix.lower()
    if suffix == ".mrxs":
        folder = sorted(one for one in path.with_suffix("").glob("*") if one.is_file())
        return {"slide.mrxs": path} | {f"slide/{one.name}": one for one in folder}
    if suffix in (".vms", ".vmu"):
        # The index lists these by name, so their names have to stay.
        return {f"slide{suffix}": path} | {one.name: one for one in _listed_in(path)}
    if series := _dicom_series(path):
        others = (one for one in sorted(path.parent.iterdir()) if one.name != path.name)
        same = [path, *(one for one in others if one.is_file() and _dicom_series(one) == series)]
        return {f"slide-{number}.dcm": one for number, one in enumerate(same)}
    return {"slide": path}


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _listed_in(index: Path) -> list[Path]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read(index, encoding="utf-8-sig")
    except (configparser.Error, UnicodeError) as error:
        raise InputError("this is no Hamamatsu index. Copy the slide again", index) from error
    # Not the macro image, which shows the label.
    wanted = "imagefile", "mapfile", "optimisationfile"
    names = {v for part in parser.values() for k, v in part.items() if k.startswith(wanted)}
    return [one for one in sorted(index.parent.iterdir()) if one.name in names]


def _dicom_series(path: Path) -> str:
    with path.open("rb") as file:
        if file.read(132)[128:] != b"DICM":
            return ""
    import pydicom

    try:
        header = pydicom.dcmread(path, stop_before_pixels=True, specific_tags=["SeriesInstanceUID"])
    except Exception:  # noqa: BLE001 (the server says what is wrong with a damaged file)
        return ""
    return str(header.get("SeriesInstanceUID", ""))
