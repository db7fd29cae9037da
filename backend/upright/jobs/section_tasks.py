"""Finding a slide's sections, and their angles."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from shapely import MultiPolygon, Polygon

from upright.jobs import loaded
from upright.jobs.loaded import ModelRef, SlideRef
from upright.jobs.results import load_result, result_path, save_result
from upright.orientation import Orientation
from upright.runtime.folders import Folders
from upright.sections import Tissue
from upright.slides import slide_from_pixels

Outline = Polygon | MultiPolygon


def read_outline(wkb: bytes) -> Outline:
    outline = shapely.from_wkb(wkb)
    assert isinstance(outline, Outline)
    return outline


@dataclass(frozen=True)
class LoadBuiltIns:
    """Before a case is opened. Other models may take so long to load that they would hold it up."""

    def run(self, folders: Folders) -> Iterable[None]:
        glass = slide_from_pixels(np.full((32, 32, 3), 255, np.uint8), None)
        loaded.finder(ModelRef(), folders).find(glass)
        loaded.orientation_model(ModelRef(), folders).predict(glass, [shapely.box(8, 8, 24, 24)], None)
        return ()


@dataclass(frozen=True)
class FindSections:
    slide: SlideRef
    finder: ModelRef
    key: str

    def run(self, folders: Folders) -> Iterable[None]:
        finder = loaded.finder(self.finder, folders)
        loaded.check_key(finder, self.key)
        found = finder.find(self.slide.open())
        save_result(self._path(folders), [(tissue.geometry.wkb, bool(tissue.fragment)) for tissue in found])
        return ()

    def result(self, folders: Folders) -> list[Tissue] | None:
        found = load_result(self._path(folders), list[tuple[bytes, bool]])
        return None if found is None else [Tissue(read_outline(wkb), fragment) for wkb, fragment in found]

    def _path(self, folders: Folders) -> Path:
        return result_path(folders, self.slide.id, "sections", self.slide.mpp, self.key)


@dataclass(frozen=True)
class Orient:
    """Each outline's angle is cached on its own, so that correcting one section leaves the others alone."""

    slide: SlideRef
    stain: str | None
    outlines: tuple[bytes, ...]
    model: ModelRef
    key: str

    def run(self, folders: Folders) -> Iterable[None]:
        model = loaded.orientation_model(self.model, folders)
        loaded.check_key(model, self.key)
        known = zip(self.outlines, self.results(folders), strict=True)
        missing = [outline for outline, result in known if result is None]
        predicted = model.predict(self.slide.open(), [read_outline(wkb) for wkb in missing], self.stain)
        for outline, result in zip(missing, predicted, strict=True):
            plain = Orientation(float(result.angle), bool(result.confident), float(result.spread_deg))
            save_result(self._path(folders, outline), plain)
        return ()

    def results(self, folders: Folders) -> list[Orientation | None]:
        return [load_result(self._path(folders, outline), Orientation) for outline in self.outlines]

    def _path(self, folders: Folders, outline: bytes) -> Path:
        return result_path(folders, self.slide.id, "angles", self.slide.mpp, self.key, self.stain, outline)
