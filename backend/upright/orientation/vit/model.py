"""A folder of ViTs as an orientation model."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from upright.orientation.vit.layout import Ensembles, read_ensembles, stain_group
from upright.runtime.files import fingerprint
from upright.slides.files import sample_digest

if TYPE_CHECKING:
    from shapely import MultiPolygon, Polygon

    from upright.orientation import Orientation
    from upright.slides import Slide

VERSION = 1


class VitModel:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @property
    def name(self) -> str:
        return self._folder.name

    @cached_property
    def ensembles(self) -> Ensembles:
        return read_ensembles(self._folder)

    @cached_property
    def key(self) -> str:
        members = [
            [
                (member.config.objective, member.config.model, sample_digest(member.checkpoint))
                for member in ensemble
            ]
            for ensemble in (self.ensembles.he, self.ensembles.ihc)
        ]
        return fingerprint("vit", VERSION, members)

    def predict(
        self, slide: Slide, geometries: Sequence[Polygon | MultiPolygon], stain: str | None
    ) -> list[Orientation]:
        if not geometries:
            return []
        from upright.orientation.vit.inference import orient
        from upright.orientation.vit.preparation import cut_out

        ensemble = self.ensembles.for_group(stain_group(stain))
        return orient(ensemble, [cut_out(slide, geometry) for geometry in geometries])
