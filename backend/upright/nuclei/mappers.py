"""Choose what turns a model's tiles into maps on this machine, and at which precision."""

import threading
from pathlib import Path
from typing import Protocol

from upright.geometry import Pixels
from upright.nuclei.instances import Maps
from upright.nuclei.model import COMPACT, NucleiModel
from upright.nuclei.on_cpu import CpuMapper
from upright.nuclei.precision import LEAST_AGREEMENT, LEAST_NUCLEI, Agreement, measure_agreement
from upright.runtime.engine import Precision, has_cuda, lower_precision, runs_in_eight_bits
from upright.runtime.folders import Folders
from upright.slides import Slide


class Mapper(Protocol):
    batch_size: int

    def __call__(self, tiles: Pixels) -> Maps:
        """The maps of the cores of up to `batch_size` tiles. Thread-safe."""


class Mappers:
    def __init__(self, model: NucleiModel, folders: Folders) -> None:
        self._model, self._folders = model, folders
        self.agreements = {lower: Agreement.load(self._record(lower)) for lower in _lower_precisions(model)}
        self._opened: dict[Precision, Mapper] = {}
        self._too_sparse: set[tuple[str, float | None]] = set()
        self._lock = threading.RLock()

    @property
    def hoped_for(self) -> Precision:
        """The fastest precision that has not been refused."""
        left = (
            lower for lower, found in self.agreements.items() if not found or found.share >= LEAST_AGREEMENT
        )
        return next(left, "f32")

    @property
    def precision(self) -> Precision:
        return self.hoped_for if self.agreements.get(self.hoped_for) else "f32"

    def at(self, precision: Precision) -> Mapper:
        with self._lock:
            if precision not in self._opened:
                self._opened[precision] = self._open(precision)
            return self._opened[precision]

    def needed(self) -> list[Mapper]:
        """Those that the next slide will use."""
        return [self.at(precision) for precision in {self.precision, self.hoped_for}]

    def for_slide(self, slide: Slide) -> Mapper:
        """The first real slide with enough nuclei decides the precision. Until then it is 32 bits."""
        with self._lock:
            while (lower := self.hoped_for) != self.precision:
                if slide.synthetic or (slide.id, slide.mpp) in self._too_sparse:
                    return self.at("f32")
                self.agreements[lower] = Agreement.load(self._record(lower)) or self._decide(slide, lower)
            self._opened = {self.precision: self.at(self.precision)}
            return self.at(self.precision)

    def _decide(self, slide: Slide, lower: Precision) -> Agreement | None:
        agreement = measure_agreement(slide, self._model, self.at("f32"), self.at(lower))
        if agreement.nuclei < LEAST_NUCLEI:
            self._too_sparse.add((slide.id, slide.mpp))
            return None
        agreement.save(self._record(lower))
        return agreement

    def _record(self, lower: Precision) -> Path:
        return (
            self._folders.compiled
            / f"nuclei-{self._model.key}-{'cuda' if has_cuda() else 'cpu'}-{lower}.json"
        )

    def _open(self, precision: Precision) -> Mapper:
        if not has_cuda():
            return CpuMapper(self._model, self._folders, precision)
        from upright.nuclei.on_gpu import TorchMapper

        return TorchMapper(self._model, precision)


def _lower_precisions(model: NucleiModel) -> list[Precision]:
    """Fastest first."""
    if has_cuda():
        return ["f16"]
    lowers: list[Precision] = []
    if model.architecture == COMPACT and all(map(runs_in_eight_bits, model.weights)):
        lowers.append("i8")
    if halved := lower_precision():
        lowers.append(halved)
    return lowers
