"""Whole processes, start-up included."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.interfaces import Inputs
from benchmarks.memory import PeakMemory
from benchmarks.timing import Row


def run(inputs: Inputs, data: Path) -> Iterator[Row]:
    def timed(work: str, *arguments: str | Path) -> Row:
        (cold, peak), (warm, _) = (_once(*arguments, "--data-dir", data) for _ in range(2))
        return Row(f"Command line: {work}", cold, "s", warm=warm, peak_mb=peak)

    (points := data / "points.csv").write_text("x,y\n8000,6000\n")
    yield timed(f"sections and angles, {inputs.sections}", "sections", inputs.he, "--json")
    yield timed(f"align, {inputs.sections}", "align", inputs.he, inputs.recut, "--points", points)
    yield timed(f"nuclei to GeoJSON, {inputs.area}", "nuclei", inputs.cells, "-o", data / "cells.geojson")
    taken, peak = _once("nuclei", inputs.counted, "-o", data / "all.geojson", "--data-dir", data)
    (data / "all.geojson").unlink()
    yield Row(f"Command line: export GeoJSON, {inputs.nuclei}", taken, "s", peak_mb=peak)


def _once(*arguments: str | Path) -> tuple[float, float]:
    start = time.perf_counter()
    command = [sys.executable, "-m", "upright", *arguments]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        with PeakMemory(process) as memory:
            complaint = process.communicate()[1]
            taken = time.perf_counter() - start
        if process.returncode:
            raise RuntimeError(complaint.decode())
    return taken, memory.mb
