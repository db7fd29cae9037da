"""Find the nuclei of chunks, with reading, the network and post-processing side by side on all cores.

The maps are those of one fixed grid of tiles, and a chunk is post-processed with a halo of them, so its
nuclei are the ones that one pass over the slide would give.
"""

import threading
from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from upright.geometry import Pixels
from upright.nuclei.batching import Batches
from upright.nuclei.grid import Grid
from upright.nuclei.instances import BACKGROUND, Maps
from upright.nuclei.mappers import Mappers
from upright.nuclei.model import NucleiModel
from upright.nuclei.outlines import outline_nuclei
from upright.nuclei.records import Chunk, Nuclei
from upright.nuclei.tiles import Tile, core_corner, is_glass, read_tile, tiles_of, white_balanced
from upright.runtime.engine import has_cuda, usable_cores
from upright.runtime.folders import Folders
from upright.slides import Slide

_HALO_UM = 32.0
_GPU_THREADS = 4  # To read, and as many to outline. More only queue for the interpreter's lock.
_GPU_LANES = 2  # One batch runs while the next is sent.
_TILES_KEPT = 200  # Three rows of a band of chunks, and the work ahead: about 100 MB.

Started = Future[tuple[Future[Maps], Pixels] | None]  # The maps and pixels of a tile's core; None for glass.


class Detector:
    """Keep one: it holds the network, and the latest tiles, which neighbouring chunks share."""

    def __init__(self, model: NucleiModel, folders: Folders) -> None:
        self.model = model
        self.mappers = Mappers(model, folders)
        self._halo_px = min(round(_HALO_UM / model.mpp), model.core_px // 2)
        threads = min(usable_cores(), _GPU_THREADS) if has_cuda() else usable_cores()
        # Apart, so that chunks that wait for their tiles never keep the next tiles from being read.
        self._reading = ThreadPoolExecutor(threads, "nuclei-reading")
        self._outlining = ThreadPoolExecutor(threads, "nuclei-outlining")
        self._batches: Batches | None = None
        self._recent: OrderedDict[tuple[str, float, Tile], Started] = OrderedDict()
        self._lock = threading.Lock()

    def warm_up(self) -> None:
        """Load and compile all that the first chunk will need."""
        white = np.full((1, self.model.tile_px, self.model.tile_px, 3), 255, np.uint8)
        is_glass(white[0])
        for mapper in self.mappers.needed():
            outline_nuclei(mapper(white)[0], white_balanced(self.model.core_of(white[0])), self.model.rules)

    def detect(self, slide: Slide, chunk: Chunk) -> Nuclei:
        [(_, nuclei)] = self.detect_many(slide, [chunk])
        return nuclei

    def detect_many(self, slide: Slide, chunks: Iterable[Chunk]) -> Iterator[tuple[Chunk, Nuclei]]:
        """In the order given. It works only a little ahead, so to cancel, stop iterating."""
        grid = Grid.of(slide, self.model)
        mapper = self.mappers.for_slide(slide)
        if (batches := self._batches) is None or batches.mapper is not mapper:
            batches = self._batches = Batches(mapper, _GPU_LANES if has_cuda() else usable_cores())
        started: deque[tuple[Chunk, Future[Nuclei]]] = deque()
        for chunk in chunks:
            tiles = {tile: self._start(slide, grid, batches, tile) for tile in tiles_of(chunk)}
            started.append((chunk, self._outlining.submit(self._outline, grid, chunk, tiles)))
            if len(started) > max(usable_cores(), 2 * mapper.batch_size):
                oldest, nuclei = started.popleft()
                yield oldest, nuclei.result()
        for chunk, nuclei in started:
            yield chunk, nuclei.result()

    def _start(self, slide: Slide, grid: Grid, batches: Batches, tile: Tile) -> Started:
        key = slide.id, grid.downsample, tile
        with self._lock:
            started = self._recent.pop(key, None)
            if started is None or _has_failed(started):
                started = self._reading.submit(self._read, slide, grid, batches, tile)
            self._recent[key] = started
            while len(self._recent) > _TILES_KEPT + 8 * batches.mapper.batch_size:
                self._recent.popitem(last=False)
        return started

    def _read(
        self, slide: Slide, grid: Grid, batches: Batches, tile: Tile
    ) -> tuple[Future[Maps], Pixels] | None:
        pixels = read_tile(slide, grid, self.model, tile)
        return (
            None if pixels is None else (batches.submit(pixels), white_balanced(self.model.core_of(pixels)))
        )

    def _outline(self, grid: Grid, chunk: Chunk, tiles: dict[Tile, Started]) -> Nuclei:
        tissue = {tile: (read[0].result(), read[1]) for tile in tiles if (read := tiles[tile].result())}
        if not tissue or chunk not in grid:
            return Nuclei.none(grid.origin(chunk), grid.unit)
        corner = np.multiply(chunk, grid.chunk_px)
        start = np.maximum(corner - self._halo_px, 0)
        size = np.minimum(corner + grid.chunk_px + self._halo_px, (grid.width_px, grid.height_px)) - start
        maps, pixels = np.zeros((3, *size[::-1]), np.uint8), np.empty((*size[::-1], 3), np.uint8)
        maps[BACKGROUND], pixels[:] = 255, 255
        for tile, (tile_maps, tile_pixels) in tissue.items():
            x, y = np.subtract(core_corner(tile, self.model), start).tolist()
            left, top = max(x, 0), max(y, 0)
            right, bottom = min(x + self.model.core_px, size[0]), min(y + self.model.core_px, size[1])
            maps[:, top:bottom, left:right] = tile_maps[:, top - y : bottom - y, left - x : right - x]
            pixels[top:bottom, left:right] = tile_pixels[top - y : bottom - y, left - x : right - x]
        nuclei = outline_nuclei(
            maps, pixels, self.model.rules, tuple((corner - start).tolist()), grid.chunk_px
        )
        return replace(nuclei, origin=grid.origin(chunk), unit=grid.unit)


def _has_failed(started: Started) -> bool:
    if not started.done():
        return False
    if started.exception():
        return True
    read = started.result()
    return bool(read and read[0].done() and read[0].exception())
