"""`villus tile`"""

from argparse import Namespace
from dataclasses import replace

from villus.cli.console import geometry_from, progress_bar, warn_of_overridden_scale
from villus.core.cover import ARTEFACTS, TiledSlide
from villus.core.folders import prepare_folder, write_folder
from villus.core.messages import to_json
from villus.core.units import COARSEST_USEFUL_MPP, Geometry
from villus.reports.geojson import plan_geojson
from villus.reports.pictures import draw_tiling, png, with_legend
from villus.tiling.slide import open_slide
from villus.tiling.survey import MAX_ENLARGEMENT, refuse_other_colours, tile_slide

_PICTURE = "overview.png"


def run(arguments: Namespace) -> None:
    geometry = geometry_from(arguments, Geometry())
    with open_slide(arguments.slide, arguments.mpp) as slide:
        prepare_folder(arguments.out)
        own_mpp = max(slide.scale)
        too_coarse = MAX_ENLARGEMENT * geometry.mpp < own_mpp <= COARSEST_USEFUL_MPP
        if too_coarse and arguments.target_mpp is None:
            geometry = replace(geometry, mpp=own_mpp)
        tiled = tile_slide(slide, geometry, progress_bar)
        refuse_other_colours(tiled.tiling)
    files = {
        _PICTURE: png(with_legend(draw_tiling(tiled))),
        "mask.png": png(tiled.mask.cells),
        "tiles.geojson": plan_geojson(tiled.tiling),
        "tiling.json": to_json(tiled.tiling).encode(),
    }
    write_folder(arguments.out, files)
    warn_of_overridden_scale(arguments.slide, tiled.tiling)
    if arguments.json:
        print(to_json(tiled.tiling), end="")
    else:
        print(_summary(tiled), f"Picture: {arguments.out / _PICTURE}", sep="\n")


def _summary(tiled: TiledSlide) -> str:
    tiling, geometry = tiled.tiling, tiled.tiling.geometry
    names = (cover.name.lower() for cover in ARTEFACTS)
    shares = {name: getattr(tiling.quality, f"{name}_share") for name in names}
    left_out = [f"{name} {share:.1%}" for name, share in shares.items() if share]
    if tiling.quality.corrupt_tile_count:
        left_out.append(f"{tiling.quality.corrupt_tile_count} corrupt stored tiles")
    return (
        f"Tissue: {tiling.tissue_mm2:.2f} mm² at {tiling.mpp:.4g} µm per pixel\n"
        f"Tiles: {tiling.tile_count} of {geometry.width_px}x{geometry.height_px} "
        f"at {geometry.mpp:.4g} µm per pixel\n"
        f"Left out: {', '.join(left_out) or 'nothing'}"
    )
