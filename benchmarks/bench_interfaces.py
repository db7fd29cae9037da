"""Every feature through every interface, cold and warm, on usual inputs and on ten times as much.

The inputs are drawn from a new seed in each run. Cold means that the cache holds nothing of the slide.
"""

import os
import random
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile

from benchmarks.crowds import fill_cache, write_cells
from benchmarks.interfaces import Inputs, browser, command_line, http, python
from benchmarks.large_slides import LargeSlide
from benchmarks.timing import Row
from upright.runtime.folders import Folders

_USUAL = LargeSlide(50_000, 16_000, (3, 1))


def run(scratch: Path) -> Iterator[Row]:
    # As after an ordinary install, without writing into the checkout.
    os.environ.update(PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=str(scratch / "bytecode"))
    seed = random.randrange(1000)
    inputs, cache = _inputs(scratch / "warming", replace(_USUAL, seed=seed + 1), 1)
    for interface in (command_line, python):
        list(interface.run(inputs, cache.parent))
    for layout, times in ((_USUAL, 1), (LargeSlide(), 10)):
        inputs, filled = _inputs(scratch / str(times), replace(layout, seed=seed), times)
        for interface in (command_line, python, http, browser):
            data = filled.with_name(interface.__name__)
            shutil.copytree(filled, data / "cache", copy_function=os.link)
            yield from interface.run(inputs, data)


def _inputs(folder: Path, layout: LargeSlide, times: int) -> tuple[Inputs, Path]:
    """Also a cache that holds the nuclei of one slide."""
    (case := folder / "case").mkdir(parents=True)
    inputs = Inputs(
        he=layout.write(case / "S26-00001_A1_HE.svs"),
        recut=replace(layout, further_turn=70).write(case / "S26-00001_A1_SOX10.svs"),
        cells=write_cells(folder / "cells.ome.tif", 4 * times, layout.seed),
        counted=replace(layout, further_turn=140).write(folder / "counted.svs"),
        archive=_archive(folder / "archive", 1000 * times, layout.seed),
        sections=f"{np.prod(layout.grid)} sections",
        area=f"{4 * times} mm²",
        nuclei=f"{0.5 * times:g} million nuclei",
        slides=f"{1000 * times:,} slides",
    )
    fill_cache(inputs.counted, Folders.choose(folder), 500_000 * times, layout.seed)
    return inputs, folder / "cache"


def _archive(folder: Path, count: int, seed: int) -> Path:
    folder.mkdir()
    rng = np.random.default_rng(seed)
    for number in range(count):
        name = f"S26-{number // 4:05}_A1_{('HE', 'SOX10', 'Ki-67', 'PRAME')[number % 4]}.tif"
        tifffile.imwrite(folder / name, rng.integers(128, 255, (32, 32, 3), np.uint8), tile=(32, 32))
    return folder
