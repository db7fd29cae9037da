"""The running viewer: start-up, a new slide, and tiles while nuclei are computed."""

import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import shapely

from benchmarks.large_slides import LargeSlide
from benchmarks.memory import PeakMemory
from benchmarks.serving import BEARER, TIATOOLBOX_PYTHON, Server, serving, upright_serve
from benchmarks.timing import SHARED, Row, seconds

_TOP_LEVEL = 17
_VIEWERS = 20
_PANNING_S = float(os.environ.get("UPRIGHT_BENCH_PANNING_S", 10))


def run(scratch: Path) -> Iterator[Row]:
    for name, arguments in (
        ("import upright", ["-c", "import upright"]),
        ("upright --help", ["-m", "upright", "-h"]),
    ):
        yield Row(f"`{name}`", _seconds_to_run(sys.executable, *arguments), "s")
    yield from _new_slide(SHARED / "data/skin/morphea_HE.tif", scratch)
    large = LargeSlide(seed=random.randrange(1000))
    yield from _under_load(large.write(scratch / "large.svs"), large, scratch)


def _seconds_to_run(*command: str | Path) -> float:
    """The median, so with bytecode cached."""
    caching = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    return seconds(lambda: subprocess.run(command, env=caching, check=True, capture_output=True))


def _new_slide(path: Path, scratch: Path) -> Iterator[Row]:
    with serving(upright_serve(path, scratch / "data"), scratch) as server:
        start = time.perf_counter()
        (slide,) = json.loads(server.get("/api/slides"))
        server.get(f"/{slide['thumbnail']}")
        yield Row("A real slide never seen: first pixels", time.perf_counter() - start, "s")
        server.get(f"/slides/{slide['id']}/sections/1.dzi")
        yield Row("A real slide never seen: upright sections", time.perf_counter() - start, "s")
    if TIATOOLBOX_PYTHON.exists():
        peer = _seconds_to_run(TIATOOLBOX_PYTHON, "-c", "import tiatoolbox.visualization.tileserver")
        yield Row("Start to first page", server.start_s, "s", "importing TIAToolbox's tile server", peer)


def _under_load(path: Path, large: LargeSlide, scratch: Path) -> Iterator[Row]:
    with serving(upright_serve(path, scratch / "data"), scratch) as server:
        slide = json.loads(server.get("/api/slides"))[0]["id"]
        tiles = [f"/slides/{slide}_files/{_TOP_LEVEL}/{c}_{r}.jpeg" for c, r in large.tissue_tiles(1)]
        idle = _latencies_ms(server, tiles, 15)
        everything = shapely.geometry.mapping(shapely.box(0, 0, large.width, large.height))
        server.get(f"/api/slides/{slide}/nuclei/jobs", {"geometry": everything})
        while not json.loads(server.get("/api/jobs"))[0]["done"]:
            time.sleep(0.1)
        busy = _latencies_ms(server, tiles, 15)
        work = "Tile latency, 95th percentile, while nuclei are computed"
        yield Row(work, np.percentile(busy, 95), "ms", "idle", np.percentile(idle, 95))
        with PeakMemory(server.process) as memory, ThreadPoolExecutor(_VIEWERS) as viewers:
            each = viewers.map(lambda _: _latencies_ms(server, tiles, _PANNING_S), range(_VIEWERS))
            crowd = np.concatenate(list(each))
        work = f"The same with {_VIEWERS} viewers, {len(crowd):,} requests"
        yield Row(work, np.percentile(crowd, 95), "ms", peak_mb=memory.mb)


def _latencies_ms(server: Server, tiles: list[str], duration_s: float) -> list[float]:
    """A viewer that keeps its connection, as browsers do, asks for a random tile, and pauses briefly."""
    latencies, end = [], time.perf_counter() + duration_s
    with closing(HTTPConnection(server.url.removeprefix("http://"))) as connection:
        while (start := time.perf_counter()) < end:
            connection.request("GET", random.choice(tiles), headers=BEARER)
            response = connection.getresponse()
            if not response.read() or response.status != 200:
                raise RuntimeError(f"a tile failed with {response.status}")
            latencies.append(1000 * (time.perf_counter() - start))
            time.sleep(0.02)
    return latencies
