"""Slides that are all cells, and caches that hold millions of nuclei."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from upright.geometry import Pixels, View
from upright.nuclei import Nuclei, load_model
from upright.nuclei.selftest import drawn_cells
from upright.nuclei.store import NucleiStore
from upright.runtime.folders import Folders
from upright.slides import open_slide
from upright.slides.pyramid import write_pyramid

CELLS_MPP = 0.2527
_VERTICES = 16


def write_cells(path: Path, area_mm2: float, seed: int = 0) -> Path:
    """A 40× JPEG pyramid with 7,000 nuclei per mm², and no glass to skip."""
    pattern = drawn_cells(1500, CELLS_MPP, seed)[0]

    def render(view: View) -> Pixels:
        back = view.slide_to_view.inverse()
        rows, columns = back.f + back.e * np.arange(view.height), back.c + back.a * np.arange(view.width)
        return pattern.take(rows.astype(int), 0, mode="wrap").take(columns.astype(int), 1, mode="wrap")

    side_px = round(1000 * area_mm2**0.5 / CELLS_MPP)
    write_pyramid(path, side_px, side_px, CELLS_MPP, render)
    return path


def scattered(count: int, side_steps: int, unit: float, seed: int = 0) -> Nuclei:
    """Ovals of about 13 pixels in a square, with the classes and shares 0 to 3."""
    rng = np.random.default_rng(seed)
    centres = rng.integers(0, side_steps, (count, 2))
    turns = np.linspace(0, 2 * np.pi, _VERTICES, endpoint=False)
    radii = rng.uniform(4.5, 8, (count, 1, 2)) / unit
    rings = centres[:, None] + radii * np.c_[np.cos(turns), np.sin(turns)]
    classes = rng.integers(0, 4, count, np.uint8)
    steps = (
        centres.astype(np.int16),
        np.full(count, _VERTICES, np.uint16),
        rings.reshape(-1, 2).astype(np.int16),
    )
    return Nuclei((0, 0), unit, *steps, classes, classes, classes)


def fill_cache(path: Path, folders: Folders, count: int, seed: int = 0) -> None:
    """As if the built-in model had found at least that many, evenly over the slide."""
    with open_slide(path) as slide:
        store = NucleiStore(folders.results / slide.id, slide, load_model(None))
    grid = store.grid
    chunks = store.chunks_over(shapely.box(0, 0, grid.width, grid.height))
    each = -(-count // (grid.width // grid.chunk_size * (grid.height // grid.chunk_size)))
    nuclei = scattered(int(each), int(grid.chunk_size / grid.unit), grid.unit, seed)
    for chunk in chunks:
        store.write(chunk, replace(nuclei, origin=grid.origin(chunk)))
