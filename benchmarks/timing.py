"""What every benchmark reports with."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.memory import PeakMemory

HEADER = "| Work | Upright | Warm | Peak memory | Beside | Ratio |\n|---|---|---|---|---|---|"
SHARED = Path(__file__).resolve().parents[2] / "shared"


@dataclass(frozen=True)
class Row:
    """One figure. With a peer, both are costs in the same unit, taken in the same run."""

    work: str
    ours: float
    unit: str
    peer_name: str = ""
    peer: float | None = None
    warm: float | None = None  # the same again, once it is cached
    peak_mb: float | None = None

    @classmethod
    def cold_and_warm(
        cls, work: str, process: psutil.Process, ask: Callable[[], object], calls: int = 2
    ) -> "Row":
        with PeakMemory(process) as memory:
            cold, *warm = (seconds(ask, repeats=1) for _ in range(calls))
        return cls(work, cold, "s", warm=warm[0] if warm else None, peak_mb=memory.mb)

    def __str__(self) -> str:
        cells = (
            f"{self.ours:.3g} {self.unit}",
            self.warm and f"{self.warm:.3g} {self.unit}",
            self.peak_mb and f"{self.peak_mb:,.0f} MB",
            self.peer and f"{self.peer_name}: {self.peer:.3g}",
            self.peer and f"{self.peer / self.ours:.2f}×",
        )
        return f"| {self.work} | {' | '.join(cell or '' for cell in cells)} |"


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The median wall time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
