"""The built-in section finder: a network that marks tissue, the seams between pieces, and fragments."""

from __future__ import annotations

from typing import TYPE_CHECKING

from upright.runtime.files import fingerprint
from upright.runtime.model_files import BUILT_IN_WEIGHTS
from upright.unet.trained import TrainedNetwork

if TYPE_CHECKING:
    from upright.sections import Tissue
    from upright.slides import Slide

MAPS = 3
# Raise it whenever the same weights would give other outlines.
_VERSION = 1


class BuiltInFinder:
    name = "built-in"

    def __init__(self) -> None:
        # In floats: eight bits can lose the palest fat.
        self._network = TrainedNetwork(BUILT_IN_WEIGHTS / "sections", MAPS)

    @property
    def key(self) -> str:
        return fingerprint("sections", _VERSION, self._network.key)

    def find(self, slide: Slide) -> list[Tissue]:
        from upright.sections.search import find_tissue

        return find_tissue(slide, self._network)
