"""The tile servers that Upright is timed beside, as Flask apps for Granian's --factory.

Each serves the slides in the folder that $SLIDES names. This file also runs in TIAToolbox's environment.
"""

import functools
import io
import json
import os
from pathlib import Path

from flask import Flask, Response

TILE = 256


def stock() -> Flask:
    import large_image
    import openslide
    from PIL import Image

    large_image.config.setConfig("cache_backend", "python")
    app, folder = Flask(__name__), Path(os.environ["SLIDES"])
    source = functools.cache(lambda name: large_image.open(folder / name, encoding="JPEG"))
    slide = functools.cache(lambda name: openslide.OpenSlide(folder / name))
    views = functools.cache(lambda: json.loads((folder / "views.json").read_text()))

    @app.get("/large-image/<name>/<int:halvings>/<int:column>/<int:row>")
    def tile(name: str, halvings: int, column: int, row: int) -> Response:
        data = source(name).getTile(column, row, source(name).levels - 1 - halvings)
        return Response(bytes(data), content_type="image/jpeg")

    @app.get("/pillow/<name>/<section>/<int:column>/<int:row>")
    def turned_tile(name: str, section: str, column: int, row: int) -> Response:
        """Reads no more than the turned tile covers, and turns it with the filter that Upright uses."""
        a, b, c, d, e, f = views()[section]  # from the upright section to the slide
        x, y = (a * column + b * row) * TILE + c, (d * column + e * row) * TILE + f
        left, top = int(x + (min(a, 0) + min(b, 0)) * TILE) - 1, int(y + (min(d, 0) + min(e, 0)) * TILE) - 1
        side = int((abs(a) + abs(b)) * TILE) + 3
        region = slide(name).read_region((left, top), 0, (side, side)).convert("RGB")
        to_region = (a, b, x - left, d, e, y - top)
        turned = region.transform((TILE, TILE), Image.Transform.AFFINE, to_region, Image.Resampling.BILINEAR)
        turned.save(data := io.BytesIO(), "JPEG", quality=90, subsampling="4:4:4")
        return Response(data.getvalue(), content_type="image/jpeg")

    return app


def tiatoolbox() -> Flask:
    from tiatoolbox.visualization.tileserver import TileServer

    return TileServer("benchmark", {"slide": str(Path(os.environ["SLIDES"], "jpeg.svs"))})


def tiatoolbox_overlay() -> Flask:
    from shapely.geometry import shape
    from tiatoolbox.annotation.storage import Annotation, SQLiteStore
    from tiatoolbox.utils.visualization import AnnotationRenderer
    from tiatoolbox.visualization.tileserver import TileServer

    folder = Path(os.environ["SLIDES"])
    store = SQLiteStore(folder / "nuclei.db", auto_commit=False)
    store.append_many(
        Annotation(shape(found["geometry"]), {"type": found["properties"]["classification"]["name"]})
        for found in json.loads((folder / "nuclei.geojson").read_bytes())["features"]
    )
    store.commit()
    store.close()
    colours = dict.fromkeys(("epithelial", "inflammatory", "stromal", "other"), (1, 0, 0, 1))
    layers = {"slide": str(folder / "slide.svs"), "nuclei": str(folder / "nuclei.db")}
    return TileServer("benchmark", layers, AnnotationRenderer(score_prop="type", mapper=colours))
