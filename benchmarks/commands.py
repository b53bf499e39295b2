"""The commands as whole processes: time and peak memory, from a small input to a very large one."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import tifffile

from benchmarks import common
from benchmarks.common import CELIAC, LYMPHANGIECTASIA, SCRATCH, verdict
from tests.support.commands import VILLUS, peak_megabytes

_COPIES_ACROSS, _COPIES_DOWN = 4, 3


def run():
    def show_help():
        subprocess.run([VILLUS, "--help"], check=True, stdout=subprocess.DEVNULL)

    seconds = common.median_seconds({"help": show_help}, rounds=9)["help"]
    print(f"--help: {seconds:.3f} s (0.3 s: {verdict(seconds < 0.3)})")
    model = common.paper_model()
    small = common.DATA / "formats/detail.ome.tif"
    for slide in [small], [LYMPHANGIECTASIA], [CELIAC, "--mpp", 0.5], [_mosaic(), "--mpp", 0.5]:
        with tempfile.TemporaryDirectory() as out:
            tiling = _measure("tile", *slide, "--out", out)
            analysis = _measure("analyze", *slide, "--model", model, "--out", out)
            count = json.loads(Path(out, "tiling.json").read_text())["tile_count"]
        print(
            f"{slide[0].name}, {count} tiles: tile {tiling[0]:.1f} s, {tiling[1]:.0f} MB; "
            f"analyze {analysis[0]:.1f} s, {analysis[1]:.0f} MB "
            f"(1500 MB: {verdict(analysis[1] < 1500)})"
        )


def _measure(*arguments):
    start = time.perf_counter()
    peak = peak_megabytes(*arguments)
    return time.perf_counter() - start, peak


def _mosaic():
    """The celiac slide's stored tiles, repeated to 11.5 times its size."""
    path = SCRATCH / "twelve-copies.tiff"
    with tifffile.TiffFile(CELIAC) as source, tifffile.TiffWriter(path, bigtiff=True) as writer:
        for level, (columns, rows) in enumerate([(64, 56), (16, 14)]):
            writer.write(
                _repeated_tiles(source.pages[level], columns, rows),
                shape=(256 * rows * _COPIES_DOWN, 256 * columns * _COPIES_ACROSS, 3),
                dtype="uint8",
                tile=(256, 256),
                compression="jpeg",
                photometric="rgb",
                subfiletype=level,
                metadata=None,
            )
    return path


def _repeated_tiles(page, columns, rows):
    for row in list(range(rows)) * _COPIES_DOWN:
        for column in list(range(columns)) * _COPIES_ACROSS:
            index = row * page.chunked[1] + column
            page.parent.filehandle.seek(page.dataoffsets[index])
            yield page.parent.filehandle.read(page.databytecounts[index])
