"""The overlay in Chromium, on two million nuclei, and what it costs the server."""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

import upright
from benchmarks.crowds import fill_cache, scattered
from benchmarks.large_slides import TILE, LargeSlide
from benchmarks.load import ms_a_request, peer_command
from benchmarks.serving import TIATOOLBOX_PYTHON, serving, upright_serve
from benchmarks.timing import Row
from tests.browser.serving import CheckoutFiles, another_origin, chromium
from upright.runtime.folders import Folders
from upright.slides.encoding import encode_jpeg

COLUMNS, ROWS, CHUNK_PX, PER_CHUNK, MPP = 80, 50, 512, 500, 0.5
FIELD_PX = 1366 * 768
SLIDE = {"id": "big", "dzi": "big.dzi", "mpp": MPP, "width": COLUMNS * CHUNK_PX, "height": ROWS * CHUNK_PX}


class CrowdedSlide(CheckoutFiles):
    """Stands in for a server that has computed a whole slide: the same nuclei in every chunk."""

    chunk = scattered(PER_CHUNK, 4 * CHUNK_PX, 0.25)
    picture = encode_jpeg(np.random.default_rng(0).integers(180, 250, (256, 256, 3), np.uint8))

    def do_GET(self) -> None:  # noqa: N802 (the base class's name)
        if tile := re.fullmatch(r"/tiles/(\d+)_(\d+)\.(\w+)", self.path):
            origin = int(tile[1]) * CHUNK_PX, int(tile[2]) * CHUNK_PX
            body = replace(self.chunk, origin=origin).tile(outlines=tile[3] == "outlines")
        elif self.path.endswith("/nuclei"):
            grid = {"chunk_size": CHUNK_PX, "columns": COLUMNS, "rows": ROWS}
            done = [(column, row) for column in range(COLUMNS) for row in range(ROWS)]
            body = json.dumps(
                {**grid, "done": done, "tiles": "tiles", "model": {"classes": [*"abcd"]}}
            ).encode()
        elif self.path.startswith("/big"):
            body = b'<Image Format="jpeg" TileSize="256"/>' if self.path.endswith(".dzi") else self.picture
        else:
            return super().do_GET()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)
        return None


def _overlay(browser, origin: str) -> Iterator[Row]:
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.goto(f"{origin}/plugins/")
    page.add_script_tag(url="/node_modules/openseadragon/build/openseadragon/openseadragon.min.js")
    page.add_script_tag(url="/plugins/openseadragon/dist/upright.iife.js")
    page.add_script_tag(path=Path(__file__).with_name("overlay.js"))
    renderer = page.evaluate("openSlide", {**SLIDE, "sections": []})
    renderer = "SwiftShader" if "SwiftShader" in renderer else renderer
    for detail, um_per_px in (("dots", 3.6), ("outlines", 1.0)):
        in_view = round(FIELD_PX * (um_per_px / MPP / CHUNK_PX) ** 2 * PER_CHUNK, -3)
        found = page.evaluate("timeFrames", {"zoom": MPP / um_per_px, "inView": in_view, "detail": detail})
        work = f"{in_view:,.0f} {detail} in view"
        yield Row(f"Overlay script a frame, {work}", found["script"], "ms", "2D canvas", found["plain"])
        yield Row(
            f"Whole frame while dragging, {work}; {renderer}", found["on"], "ms", "overlay off", found["off"]
        )
    yield Row("Overlay cache after touring 200,000 outlines, peak", page.evaluate("tour", 400) / 2**20, "MiB")
    page.close()


def _serving_cost(folder: Path) -> Row:
    """What a computed field costs the server, at 20× and 5,400 nuclei per mm²."""
    side_px, data = 12_160, folder / "data"
    path = LargeSlide(side_px, side_px, (1, 1), (8192, 8192)).write(folder / "slide.svs")
    fill_cache(path, Folders.choose(data), 200_000)
    with upright.open_slide(path, data_dir=data) as slide:
        slide.export_nuclei(folder / "nuclei.geojson")
    with serving(upright_serve(path, data), folder) as server:
        index = json.loads(server.get(f"/api/slides/{slide.id}/nuclei"))
        paths = [f"/{index['tiles']}/{column}_{row}.outlines" for column, row in index["done"]]
        ours = ms_a_request(server, paths) * FIELD_PX / index["chunk_size"] ** 2
    with serving(peer_command(TIATOOLBOX_PYTHON, "tiatoolbox_overlay"), folder) as server:
        layer, zoom = "/tileserver/layer/nuclei/default/zoomify/TileGroup0", (side_px // TILE).bit_length()
        paths = [f"{layer}/{zoom}-{c}-{r}@1x.jpg" for c, r in np.ndindex(side_px // TILE, side_px // TILE)]
        assert np.asarray(Image.open(io.BytesIO(server.get(paths[0])))).std() > 20, "the peer draws nothing"
        theirs = ms_a_request(server, paths) * FIELD_PX / TILE**2
    return Row("Serving a computed 20× field of 1366 × 768", ours, "ms", "TIAToolbox's overlay", theirs)


def run(scratch: Path) -> Iterator[Row]:
    with another_origin(CrowdedSlide) as origin, chromium() as browser:
        yield from _overlay(browser, origin)
    if TIATOOLBOX_PYTHON.exists():
        yield _serving_cost(scratch)
