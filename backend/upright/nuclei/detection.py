"""Find the nuclei of chunks, with reading, the network and post-processing side by side on all cores.

The maps are those of one fixed grid of tiles, and a chunk is post-processed with a halo of them, so its
nuclei are the ones that one pass over the slide would give.
"""

import threading
from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import islice

import numpy as np

from upright.geometry import Pixels
from upright.nuclei.grid import Grid
from upright.nuclei.instances import BACKGROUND, Maps
from upright.nuclei.mappers import Mapper, Mappers
from upright.nuclei.model import NucleiModel
from upright.nuclei.outlines import outline_nuclei
from upright.nuclei.records import Chunk, Nuclei
from upright.nuclei.tiles import Tile, core_corner, read_tile, tiles_of, white_balanced
from upright.runtime.engine import has_cuda, usable_cores
from upright.runtime.folders import Folders
from upright.slides import Slide

_HALO_UM = 32.0
_GPU_THREADS = 8  # More of them only queue for the interpreter's lock, and are slower.
_TILES_KEPT = 200  # Three rows of a band of chunks, and the work ahead: about 100 MB.

Mapped = dict[Tile, tuple[Maps, Pixels]]  # The cores of the tiles that are not glass.


class Detector:
    """Keep one: it holds the network, and the latest tiles, which neighbouring chunks share."""

    def __init__(self, model: NucleiModel, folders: Folders) -> None:
        self.model = model
        self.mappers = Mappers(model, folders)
        self._halo_px = min(round(_HALO_UM / model.mpp), model.core_px // 2)
        # Twice the cores, because a chunk's thread waits for its tiles.
        threads = 2 * usable_cores()
        self._pool = ThreadPoolExecutor(min(threads, _GPU_THREADS) if has_cuda() else threads, "nuclei")
        self._recent: OrderedDict[tuple[str, float, Tile], Future[Mapped]] = OrderedDict()
        self._lock = threading.Lock()

    def warm_up(self) -> None:
        """Load and compile all that the first chunk will need."""
        white = np.full((1, self.model.tile_px, self.model.tile_px, 3), 255, np.uint8)
        for mapper in self.mappers.needed():
            outline_nuclei(mapper(white)[0], self.model.core_of(white[0]), self.model.rules)

    def detect(self, slide: Slide, chunk: Chunk) -> Nuclei:
        [(_, nuclei)] = self.detect_many(slide, [chunk])
        return nuclei

    def detect_many(self, slide: Slide, chunks: Iterable[Chunk]) -> Iterator[tuple[Chunk, Nuclei]]:
        """In the order given. It works only a little ahead, so to cancel, stop iterating."""
        grid, remaining = Grid.of(slide, self.model), iter(chunks)
        mapper = self.mappers.for_slide(slide)
        started: deque[tuple[Chunk, Future[Nuclei]]] = deque()
        while group := list(islice(remaining, mapper.batch_size)):
            tiles = self._start_tiles(
                slide, grid, mapper, [tile for chunk in group for tile in tiles_of(chunk)]
            )
            started.extend((chunk, self._pool.submit(self._outline, grid, chunk, tiles)) for chunk in group)
            while len(started) > max(usable_cores(), 2 * mapper.batch_size):
                chunk, nuclei = started.popleft()
                yield chunk, nuclei.result()
        for chunk, nuclei in started:
            yield chunk, nuclei.result()

    def _start_tiles(
        self, slide: Slide, grid: Grid, mapper: Mapper, tiles: list[Tile]
    ) -> dict[Tile, Future[Mapped]]:
        keys = {tile: (slide.id, grid.downsample, tile) for tile in tiles}
        with self._lock:
            known = {tile: self._recent.pop(key, None) for tile, key in keys.items()}
            futures = {tile: f for tile, f in known.items() if f and not (f.done() and f.exception())}
            missing = (tile for tile in keys if tile not in futures)
            while batch := list(islice(missing, mapper.batch_size)):
                futures |= dict.fromkeys(batch, self._pool.submit(self._map, slide, grid, mapper, batch))
            self._recent.update((keys[tile], future) for tile, future in futures.items())
            while len(self._recent) > _TILES_KEPT + 8 * mapper.batch_size:
                self._recent.popitem(last=False)
        return futures

    def _map(self, slide: Slide, grid: Grid, mapper: Mapper, tiles: list[Tile]) -> Mapped:
        tissue = {
            tile: pixels for tile in tiles if (pixels := read_tile(slide, grid, self.model, tile)) is not None
        }
        if not tissue:
            return {}
        maps = mapper(np.stack(list(tissue.values())))
        return {
            tile: (maps[index], white_balanced(self.model.core_of(pixels)))
            for index, (tile, pixels) in enumerate(tissue.items())
        }

    def _outline(self, grid: Grid, chunk: Chunk, tiles: dict[Tile, Future[Mapped]]) -> Nuclei:
        tissue = {tile: mapped for tile in tiles_of(chunk) if (mapped := tiles[tile].result().get(tile))}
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
        nuclei = outline_nuclei(maps, pixels, self.model.rules, tuple(corner - start), grid.chunk_px)
        return replace(nuclei, origin=grid.origin(chunk), unit=grid.unit)
