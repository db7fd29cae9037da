"""One slide's nuclei under one model: a Zarr array with one write-once item a chunk."""

from __future__ import annotations

import json
import os
import re
import struct
import threading
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from upright.errors import StoreError
from upright.nuclei import chunk_codec
from upright.nuclei.chromogens import DEFAULT_THRESHOLD, Chromogen
from upright.nuclei.grid import STEPS_PER_PIXEL, Grid
from upright.nuclei.model import MAX_VIEWS, NucleiModel
from upright.nuclei.records import Chunk, Nuclei
from upright.runtime.files import fingerprint, replacing

if TYPE_CHECKING:
    from upright.slides import Slide

Bytes = NDArray[np.uint8]

DENSITY_CELLS = 8  # Along a chunk's side.
_CHUNK_NAME = re.compile(r"c\.(\d+)\.(\d+)")


class NucleiStore:
    """Thread-safe, and safe beside other processes and machines. Opening it writes nothing."""

    def __init__(self, slide_results: Path, slide: Slide, model: NucleiModel) -> None:
        self.grid = Grid.of(slide, model)
        self.model = model
        self.mpp = model.mpp / self.grid.downsample
        self.key = fingerprint(chunk_codec.FORMAT, slide.id, f"{self.mpp:.9g}", model.key)
        self.path = slide_results / f"nuclei-{self.key}.zarr"
        self.chunk_size, self.columns, self.rows = self.grid.chunk_size, self.grid.columns, self.grid.rows
        self._cell_counts: LRUCache[tuple[Chromogen | None, int], dict[Chunk, Bytes]] = LRUCache(4)
        self._counting_cells = threading.Lock()

    @classmethod
    def adopting(cls, slide_results: Path, slide: Slide, model: NucleiModel) -> NucleiStore:
        """The fullest store made with at least the model's views. Compute what it lacks with its `.model`."""
        choices = range(model.views, MAX_VIEWS + 1)
        stores = [cls(slide_results, slide, replace(model, views=views)) for views in choices]
        begun = [store for store in stores if store.path.is_dir()]
        return max(reversed(begun), key=lambda store: len(store.done()), default=stores[0])

    def chunks_over(self, geometry: BaseGeometry) -> list[Chunk]:
        return self.grid.chunks_over(geometry)

    def has(self, chunk: Chunk) -> bool:
        """Whether the chunk is there and sound."""
        return self.read(chunk) is not None

    def done(self) -> set[Chunk]:
        """The chunks that are there, without reading them."""
        try:
            names = [_CHUNK_NAME.fullmatch(name) for name in os.listdir(self.path)]  # noqa: PTH208 (no Path for each file)
        except FileNotFoundError:
            return set()
        return {(int(name[2]), int(name[1])) for name in names if name}

    def read(self, chunk: Chunk) -> Nuclei | None:
        """None if it is not computed. A damaged chunk is removed, so that it is computed again."""
        path = self._file(chunk)
        try:
            nuclei = chunk_codec.decode(path.read_bytes(), self.grid.origin(chunk), self.grid.unit)
            if nuclei is None:
                path.unlink()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise StoreError(f"{path}: {error.strerror}") from error
        return nuclei

    def write(self, chunk: Chunk, nuclei: Nuclei) -> None:
        """Record a chunk, even an empty one, unless it is recorded already."""
        if chunk not in self.grid:
            raise ValueError(f"chunk {chunk} is off the grid")
        if len(nuclei) and (nuclei.origin, nuclei.unit) != (self.grid.origin(chunk), self.grid.unit):
            raise ValueError(f"these nuclei are not those of chunk {chunk}")
        if self.has(chunk):
            return
        try:
            if not (self.path / "zarr.json").exists():
                with replacing(self.path / "zarr.json") as draft:
                    draft.write_text(json.dumps(self._metadata(), indent=1), encoding="utf-8")
            with replacing(self._file(chunk)) as draft:
                draft.write_bytes(chunk_codec.encode(nuclei))
        except OSError as error:
            raise StoreError(f"{self.path}: {error.strerror}") from error

    def tile(self, chunk: Chunk, outlines: bool) -> bytes | None:
        nuclei = self.read(chunk)
        return None if nuclei is None else nuclei.tile(outlines)

    def density(self, chromogen: Chromogen | None = None, threshold: int = DEFAULT_THRESHOLD) -> bytes:
        """Counts by cell and class over the whole slide; with a chromogen, of negative and positive.

        A chunk is read once for each way of counting.
        """
        side, groups = DENSITY_CELLS, 2 if chromogen else len(self.model.classes)
        counts = np.zeros((self.rows, side, self.columns, side, groups), np.uint8)
        with self._counting_cells:
            known = self._cell_counts.setdefault((chromogen, threshold), {})
            for chunk in self.done():
                if chunk not in known and (nuclei := self.read(chunk)) is not None:
                    members = nuclei.positive(chromogen, threshold) if chromogen else nuclei.classes
                    known[chunk] = self._count_cells(nuclei, members.view(np.uint8), groups)
                counts[chunk[1], :, chunk[0]] = known.get(chunk, 0)
        return struct.pack("<4I", self.columns * side, self.rows * side, groups, side) + counts.tobytes()

    def _count_cells(self, nuclei: Nuclei, members: Bytes, groups: int) -> Bytes:
        shape = (DENSITY_CELLS, DENSITY_CELLS, groups)
        x, y = nuclei.centre_steps.T.astype(np.intp) * DENSITY_CELLS // (self.grid.chunk_px * STEPS_PER_PIXEL)
        cells = np.ravel_multi_index((y, x, members), shape, mode="clip")
        return np.bincount(cells, minlength=np.prod(shape)).clip(max=255).astype(np.uint8).reshape(shape)

    def _file(self, chunk: Chunk) -> Path:
        return self.path / f"c.{chunk[1]}.{chunk[0]}"

    def _metadata(self) -> dict[str, object]:
        return {
            "zarr_format": 3,
            "node_type": "array",
            "shape": [self.rows, self.columns],
            "dimension_names": ["row", "column"],
            "data_type": "variable_length_bytes",
            "fill_value": "",  # Not computed. A chunk without nuclei still holds its counts.
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [1, 1]}},
            "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
            "codecs": chunk_codec.ZARR_CODECS,
            "attributes": {
                "upright_format": chunk_codec.FORMAT,
                "model": self.model.name,
                "classes": self.model.classes,
                "views": self.model.views,
                "mpp": self.mpp,
                "chunk_size": self.chunk_size,
                "unit": self.grid.unit,
            },
        }
