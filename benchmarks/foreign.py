"""What a colon model says of input that is no colon biopsy. Each input is a case of its own."""

import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np

from benchmarks.colon_data import read_image
from benchmarks.common import CELIAC, DATA, LYMPHANGIECTASIA, verdict
from tests.support.cohorts import read_rows, write_rows
from tests.support.commands import villus
from tests.support.tiling import cut
from villus.core.units import Geometry, Size

_MPP = 1.25
_OTHER_ORGANS = (
    (CELIAC, 0.5),
    (LYMPHANGIECTASIA, None),
    (DATA / "formats/aperio_jpeg.svs", None),
    (DATA / "formats/aperio_jpeg2000_no_scale.svs", 0.5),
    (DATA / "formats/detail.ome.tif", None),
)


def report(model, colon_table):
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            {"path": path.absolute(), "mpp": mpp, "kind": "Other organs, whole slides"}
            for path, mpp in _OTHER_ORGANS
        ]
        for number, (kind, pixels) in enumerate(_pictures(colon_table)):
            cv2.imwrite(f"{folder}/{number}.png", pixels)
            rows.append({"path": f"{number}.png", "mpp": _MPP, "kind": kind})
        table = Path(folder, "cases.csv")
        write_rows(table, [row | {"case_id": number} for number, row in enumerate(rows)])
        villus("analyze", "--cases", table, "--model", model, "--out", Path(folder, "out"))
        outcomes = defaultdict(Counter)
        for row, case in zip(rows, read_rows(Path(folder, "out/summary.csv")), strict=True):
            outcomes[row["kind"]][case["status"].lower()] += 1
    total = sum(outcomes.values(), Counter())
    for kind, counts in outcomes.items():
        print(f"  {kind}: {dict(counts)}")
    share = total["indeterminate"] / total.total()
    print(
        f"Foreign inputs: {share:.1%} of {total.total()} are indeterminate "
        f"(95%: {verdict(share >= 0.95)}), and {total['classified']} got a label",
        flush=True,
    )


def _pictures(colon_table):
    for path, mpp in _OTHER_ORGANS:
        tiles = cut(path, mpp, Geometry(_MPP, Size(224, 224))).tiles
        for tile in tiles[:: max(len(tiles) // 20, 1)]:
            yield "Other organs, single photographs", tile[..., ::-1]
    for path in sorted((DATA / "capsule").rglob("*.jpg"))[::11]:
        yield "Endoscopy frames", cv2.imread(str(path))
    rng = np.random.default_rng(0)
    for number, row in enumerate(read_rows(colon_table)[::6]):
        pixels = read_image(colon_table, row)
        yield "Heavy blur", cv2.GaussianBlur(pixels, (0, 0), (3, 5, 8)[number % 3])
        noises = (
            rng.integers(0, 256, pixels.shape),
            rng.permutation(pixels.reshape(-1, 3)).reshape(pixels.shape),
            rng.normal(pixels, 60),
        )
        yield "Noise", noises[number % 3].clip(0, 255).astype(np.uint8)
