"""A compact network as an orientation model."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from upright.orientation import Orientation
from upright.orientation.compact.votes import MAPS
from upright.runtime.engine import side_by_side
from upright.runtime.files import fingerprint
from upright.runtime.model_files import BUILT_IN_WEIGHTS
from upright.unet.trained import TrainedNetwork

if TYPE_CHECKING:
    from shapely import MultiPolygon, Polygon

    from upright.slides import Slide

BUILT_IN = BUILT_IN_WEIGHTS / "orientation"
# Raise it whenever the same weights would give other answers.
_VERSION = 2


class CompactModel:
    def __init__(self, folder: Path | None) -> None:
        self.name = folder.name if folder else "built-in"
        self._network = TrainedNetwork(folder or BUILT_IN, MAPS, "i8")

    @property
    def key(self) -> str:
        return fingerprint("compact", _VERSION, self._network.key)

    def predict(
        self,
        slide: Slide,
        geometries: Sequence[Polygon | MultiPolygon],
        stain: str | None,  # noqa: ARG002 (one network serves every stain)
    ) -> list[Orientation]:
        from upright.orientation.compact.inference import orient

        return side_by_side(lambda geometry: orient(slide, geometry, self._network), geometries)
