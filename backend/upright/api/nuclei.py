"""One slide's nuclei: what is cached, and the tasks that compute the rest."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import shapely
from shapely.geometry.base import BaseGeometry

from upright.api.lab import Lab
from upright.api.records import SlideRecord
from upright.errors import ConflictError
from upright.jobs import loaded
from upright.jobs.loaded import ModelRef, SlideRef
from upright.jobs.nuclei_tasks import DetectNuclei
from upright.jobs.task import run_task
from upright.nuclei import DEFAULT_THRESHOLD, Chromogen, Nuclei, NucleiModel
from upright.nuclei.records import Chunk
from upright.nuclei.store import NucleiStore
from upright.runtime.folders import Folders

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class SlideNuclei:
    """Wherever a region may be None, that means the whole slide."""

    slide: SlideRef
    choice: ModelRef
    store: NucleiStore
    folders: Folders

    @property
    def model(self) -> NucleiModel:
        return self.store.model

    def chunks(self, region: BaseGeometry | None) -> list[Chunk]:
        grid = self.store.grid
        return self.store.chunks_over(
            shapely.box(0, 0, grid.width, grid.height) if region is None else region
        )

    def missing(self, region: BaseGeometry | None) -> list[Chunk]:
        return [chunk for chunk in self.chunks(region) if not self.store.has(chunk)]

    def task(self, chunks: Iterable[Chunk]) -> DetectNuclei:
        return DetectNuclei(self.slide, self.choice, self.model.key, self.store.key, tuple(chunks))

    def compute(self, region: BaseGeometry | None, progress: Progress | None = None) -> None:
        """Run in this process whatever the region lacks."""
        if missing := self.missing(region):
            done = iter(range(1, len(missing) + 1))
            run_task(
                self.task(missing), self.folders, lambda _: progress and progress(next(done), len(missing))
            )

    def batches(self, region: BaseGeometry | None) -> Iterator[Nuclei]:
        for chunk in self.chunks(region):
            nuclei = self.store.read(chunk)
            if nuclei is None:
                raise ConflictError(
                    "Some of these nuclei are not computed yet; compute the whole section first"
                )
            yield nuclei if region is None else nuclei.within(region)

    def export(
        self,
        path: Path,
        region: BaseGeometry | None,
        chromogen: Chromogen | None = None,
        threshold: int = DEFAULT_THRESHOLD,
        before_reading: Callable[[], None] = lambda: None,
    ) -> int:
        """`before_reading` runs once the path has been accepted, so that a wrong one wastes no computing."""
        from upright.nuclei.exports import export

        def batches() -> Iterator[Nuclei]:
            before_reading()
            yield from self.batches(region)

        return export(batches(), path, self.model, self.store.mpp, chromogen, threshold)


def slide_nuclei(lab: Lab, record: SlideRecord, *, afresh: bool = False) -> SlideNuclei:
    """Raises NotApplicableError with the reason if nuclei cannot be found on this slide.

    `afresh` looks again for results that were precomputed with more views.
    """
    slide, choice = record.ref, lab.model("nuclei")

    def adopt() -> SlideNuclei:
        model = loaded.nuclei_model(choice, lab.folders)
        store = NucleiStore.adopting(lab.folders.results / slide.id, slide.open(), model)
        # The store in use is kept, with what it has counted.
        store = lab.remember((store.path, choice), lambda: store)
        return SlideNuclei(slide, replace(choice, views=store.model.views), store, lab.folders)

    return lab.remember((slide, choice), adopt, afresh=afresh)


def current_model(lab: Lab) -> NucleiModel:
    return loaded.nuclei_model(lab.model("nuclei"), lab.folders)
