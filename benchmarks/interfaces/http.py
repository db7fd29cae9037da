"""One server, with its workers, for each folder. Memory is that of them all."""

import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import shapely

from benchmarks.interfaces import Inputs
from benchmarks.serving import Server, serving, upright_serve
from benchmarks.timing import Row

_WHOLE = {"geometry": shapely.geometry.mapping(shapely.box(0, 0, 1e6, 1e6))}


def run(inputs: Inputs, data: Path) -> Iterator[Row]:
    with serving(upright_serve(inputs.he.parent, data), data) as server:
        timed, he = partial(_timed, server), partial(_slide_id, server, inputs.he)
        yield timed(f"first pixels, {inputs.sections}", lambda: server.get(f"/slides/{he()}/thumbnail.jpg"))
        yield timed(f"sections and angles, {inputs.sections}", partial(_upright, server, he()))
        yield timed(f"the recut's sections and matches, {inputs.sections}", partial(_matched, server))
        yield timed(
            "a section as OME-TIFF", lambda: server.get(f"/slides/{he()}/sections/1.ome.tif"), calls=1
        )
    with serving(upright_serve(inputs.cells, data), data) as server:
        job = partial(_computed, server, _slide_id(server, inputs.cells))
        yield _timed(server, f"nuclei, {inputs.area}", job)
    with serving(upright_serve(inputs.counted, data), data) as server:
        timed, base = partial(_timed, server), f"/api/slides/{_slide_id(server, inputs.counted)}/nuclei"
        tiles = json.loads(server.get(base))["tiles"]
        yield timed(f"density map, {inputs.nuclei}", partial(server.get, f"/{tiles}/density"))
        yield timed(f"count the slide, {inputs.nuclei}", partial(server.get, f"{base}/counts", _WHOLE))
        yield timed(f"export CSV, {inputs.nuclei}", partial(server.get, f"{base}/export.csv"), calls=1)
    with serving(upright_serve(inputs.archive, data), data) as server:
        yield Row(f"HTTP: start to first page, {inputs.slides}", server.start_s, "s")
        yield _timed(server, f"search, {inputs.slides}", partial(server.get, "/api/cases?q=sox+12"))
        yield _timed(server, f"open and list them all, {inputs.slides}", partial(server.get, "/api/slides"))


def _timed(server: Server, work: str, ask: Callable[[], object], calls: int = 2) -> Row:
    return Row.cold_and_warm(f"HTTP: {work}", server.process, ask, calls)


def _slide_id(server: Server, path: Path) -> str:
    return next(slide["id"] for slide in json.loads(server.get("/api/slides")) if slide["name"] == path.name)


def _upright(server: Server, slide: str) -> None:
    server.get(f"/slides/{slide}/sections/1.dzi")


def _matched(server: Server) -> None:
    (case,) = json.loads(server.get("/api/cases"))["cases"]
    server.get("/api/tabs/benchmark", {"cases": [case["id"]]}, "PUT")
    while True:
        cursor = json.loads(server.get("/api/events?tab=benchmark"))["cursor"]
        recut = json.loads(server.get(f"/api/cases/{case['id']}"))["slides"][1]
        if {section["match"] for section in recut["sections"]} - {"pending"}:
            return
        server.get(f"/api/events?tab=benchmark&after={cursor}")


def _computed(server: Server, slide: str) -> None:
    server.get(f"/api/slides/{slide}/nuclei/jobs", _WHOLE)
    while (state := json.loads(server.get("/api/jobs"))[-1]["state"]) == "running":
        time.sleep(0.05)
    assert state == "done"
