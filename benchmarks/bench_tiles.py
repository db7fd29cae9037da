"""Tiles over HTTP, each asked for once, beside other Flask servers under the same Granian. Needs wrk."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from pathlib import Path

import imagecodecs
import shapely

import upright
from benchmarks.large_slides import TILE, LargeSlide
from benchmarks.load import in_turns, peer_command
from benchmarks.serving import TIATOOLBOX_PYTHON, Server, serving, upright_serve
from benchmarks.timing import Row, seconds
from upright.geometry import View
from upright.slides import open_slide
from upright.slides.deepzoom import DeepZoom

ANGLE = 33


def run(scratch: Path) -> Iterator[Row]:
    folder = scratch / "slides"
    folder.mkdir()
    large, small_cells = LargeSlide(), LargeSlide(grid=(24, 19), cell=(4096, 4096))
    large.write(folder / "jpeg.svs")
    small_cells.write(folder / "icc.svs", icc_profile=imagecodecs.cms_profile("adobergb"))
    small_cells.write(folder / "jpeg2000.svs", jpeg_2000=True)
    yield from _without_http(folder / "jpeg.svs")
    yield from _over_http(scratch, folder, large, small_cells)


def _without_http(path: Path) -> Iterator[Row]:
    import large_image

    def ours() -> None:
        with open_slide(path) as slide:
            slide.read(View.of_box(slide.bounds).fitted(1024))

    def theirs() -> None:
        large_image.open(path, noCache=True).getThumbnail(
            1024, 1024, format=large_image.constants.TILE_FORMAT_NUMPY
        )

    large_image.config.setConfig("cache_backend", "python")
    work = "Open a 100,000 × 80,000 slide and read a 1,024 px overview"
    yield Row(work, 1000 * seconds(ours), "ms", "large-image", 1000 * seconds(theirs))


def _over_http(scratch: Path, folder: Path, large: LargeSlide, small_cells: LargeSlide) -> Iterator[Row]:
    data = scratch / "data"
    turned = _upright_tiles(folder, data)
    with (
        serving(upright_serve(folder, data), folder) as ours,
        serving(peer_command(sys.executable, "stock"), folder) as stock,
    ):
        ids = {slide["name"]: slide["id"] for slide in json.loads(ours.get("/api/slides"))}
        with open_slide(folder / "jpeg.svs") as slide:
            top = DeepZoom(slide).top_level

        def own(name: str, halvings: int, tiles: Sequence[tuple[int, int]]) -> tuple[Server, list[str]]:
            return ours, [f"/slides/{ids[name]}_files/{top - halvings}/{c}_{r}.jpeg" for c, r in tiles]

        for work, name, layout, halvings in [
            ("Tiles of a JPEG slide", "jpeg.svs", large, 0),
            ("Tiles of a level that the file lacks", "jpeg.svs", large, 1),
            ("Tiles of a slide with an ICC profile", "icc.svs", small_cells, 0),
            ("Tiles of a JPEG 2000 slide", "jpeg2000.svs", small_cells, 0),
            ("Tiles of a level that a JPEG 2000 slide lacks", "jpeg2000.svs", small_cells, 1),
        ]:
            tiles = layout.tissue_tiles(1 << halvings)
            paths = [f"/large-image/{name}/{halvings}/{c}/{r}" for c, r in tiles]
            mine, theirs = in_turns(own(name, halvings, tiles), (stock, paths))
            yield Row(work, mine, "ms a tile", "stock large-image", theirs)

        sections, pose = f"/slides/{ids['jpeg.svs']}/sections", f"angle={ANGLE}&mirrored=false"
        mine, theirs = in_turns(
            (ours, [f"{sections}/{n}_files/{level}/{c}_{r}.jpeg?{pose}" for n, level, c, r in turned]),
            (stock, [f"/pillow/jpeg.svs/{n}/{c}/{r}" for n, _, c, r in turned]),
        )
        yield Row("Upright tiles", mine, "ms a tile", "OpenSlide and Pillow", theirs)

        if TIATOOLBOX_PYTHON.exists():
            with serving(peer_command(TIATOOLBOX_PYTHON, "tiatoolbox"), folder) as peer:
                tiles, zoom = large.tissue_tiles(1), top - TILE.bit_length() + 1
                layer = "/tileserver/layer/slide/default/zoomify/TileGroup0"
                paths = [f"{layer}/{zoom}-{c}-{r}@1x.jpg" for c, r in tiles]
                mine, theirs = in_turns(own("jpeg.svs", 0, tiles), (peer, paths))
                yield Row("Tiles of a JPEG slide", mine, "ms a tile", "TIAToolbox", theirs)


def _upright_tiles(folder: Path, data: Path) -> list[tuple[int, int, int, int]]:
    """Section, Deep Zoom level, column and row of the tiles on tissue. Saves the transforms for the peer."""
    with upright.open_slide(folder / "jpeg.svs", data_dir=data) as slide:
        sections = [section for section in slide.sections() if not section.fragment]
    tiles, to_slide = [], {}
    for section in sections:
        view = section.view(ANGLE, False)
        to_slide[section.id] = astuple(view.slide_to_view.inverse())
        outline = shapely.transform(section.geometry, view.slide_to_view)
        level = (max(view.width, view.height) - 1).bit_length()
        tiles += [
            (section.id, level, column, row)
            for row in range(view.height // TILE)
            for column in range(view.width // TILE)
            if shapely.contains_xy(outline, (column + 0.5) * TILE, (row + 0.5) * TILE)
        ]
    (folder / "views.json").write_text(json.dumps(to_slide))
    return tiles
