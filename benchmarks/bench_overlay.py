"""The overlay in Chromium, on two million nuclei."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.crowds import scattered
from benchmarks.timing import Row
from tests.browser.serving import CheckoutFiles, another_origin, chromium
from upright.slides.encoding import encode_jpeg

COLUMNS, ROWS, CHUNK_PX, PER_CHUNK, MPP = 80, 50, 512, 500, 0.5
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
        in_view = round(1366 * 768 * (um_per_px / MPP / CHUNK_PX) ** 2 * PER_CHUNK, -3)
        found = page.evaluate("timeFrames", {"zoom": MPP / um_per_px, "inView": in_view, "detail": detail})
        work = f"{in_view:,.0f} {detail} in view"
        yield Row(f"Overlay script a frame, {work}", found["script"], "ms", "2D canvas", found["plain"])
        yield Row(
            f"Whole frame while dragging, {work}; {renderer}", found["on"], "ms", "overlay off", found["off"]
        )
    yield Row("Overlay cache after touring 200,000 outlines, peak", page.evaluate("tour", 400) / 2**20, "MiB")
    page.close()


def run(_scratch: Path) -> Iterator[Row]:
    with another_origin(CrowdedSlide) as origin, chromium() as browser:
        yield from _overlay(browser, origin)
