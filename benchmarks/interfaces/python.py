"""Scripts, each in a fresh process. The first call pays for the imports that it needs."""

import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import psutil

import upright
from benchmarks.interfaces import Inputs
from benchmarks.memory import PeakMemory
from benchmarks.timing import Row, seconds


def run(inputs: Inputs, data: Path) -> Iterator[Row]:
    for work, script, calls in (
        (f"sections and angles, {inputs.sections}", _sections, 2),
        (f"every section upright at 8 µm/px, {inputs.sections}", _upright, 2),
        (f"align, {inputs.sections}", _align, 2),
        (f"nuclei, {inputs.area}", _nuclei, 2),
        (f"export GeoParquet, {inputs.nuclei}", _export, 1),
    ):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            with PeakMemory(psutil.Process(fresh.submit(os.getpid).result())) as memory:
                timing = partial(seconds, partial(script, inputs, data), repeats=1)
                times = [fresh.submit(timing).result() for _ in range(calls)]
            yield Row(
                f"Python: {work}", times[0], "s", warm=times[1] if calls > 1 else None, peak_mb=memory.mb
            )


def _sections(inputs: Inputs, data: Path) -> None:
    with upright.open_slide(inputs.he, data_dir=data) as slide:
        assert slide.sections()


def _upright(inputs: Inputs, data: Path) -> None:
    with upright.open_slide(inputs.he, data_dir=data) as slide:
        for section in slide.sections():
            slide.read_upright(section, downsample=8 / slide.mpp)


def _align(inputs: Inputs, data: Path) -> None:
    opened = partial(upright.open_slide, data_dir=data)
    with opened(inputs.he) as fixed, opened(inputs.recut) as moving:
        assert all(registration for _, registration in upright.align(fixed, moving).sections)


def _nuclei(inputs: Inputs, data: Path) -> None:
    with upright.open_slide(inputs.cells, data_dir=data) as slide:
        assert sum(len(batch) for batch in slide.nuclei())


def _export(inputs: Inputs, data: Path) -> None:
    with upright.open_slide(inputs.counted, data_dir=data) as slide:
        assert slide.export_nuclei(data / "all.parquet")
