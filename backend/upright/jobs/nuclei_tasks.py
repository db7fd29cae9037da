"""Detecting nuclei, a few chunks at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from upright.jobs import loaded
from upright.jobs.loaded import ModelRef, SlideRef
from upright.nuclei.records import Chunk
from upright.nuclei.store import NucleiStore
from upright.runtime.folders import Folders


@dataclass(frozen=True)
class DetectNuclei:
    slide: SlideRef
    model: ModelRef
    key: str
    store_key: str
    chunks: tuple[Chunk, ...]

    def run(self, folders: Folders) -> Iterator[Chunk]:
        slide = self.slide.open()
        model = loaded.nuclei_model(self.model, folders)
        loaded.check_key(model, self.key)
        store = NucleiStore(folders.results / slide.id, slide, model)
        missing = [chunk for chunk in self.chunks if not store.has(chunk)]
        for chunk, nuclei in loaded.detector(model, folders).detect_many(slide, missing):
            store.write(chunk, nuclei)
            yield chunk


@dataclass(frozen=True)
class WarmUp:
    """Load the network, and let a slide settle its precision, before anyone asks for nuclei."""

    model: ModelRef
    slide: SlideRef

    def run(self, folders: Folders) -> Iterable[None]:
        detector = loaded.detector(loaded.nuclei_model(self.model, folders), folders)
        detector.warm_up()
        detector.mappers.for_slide(self.slide.open())
        return ()
