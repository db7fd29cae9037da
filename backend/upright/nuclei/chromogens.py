"""How much DAB and red chromogen a nucleus holds, from its colour."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

Chromogen = Literal["dab", "red"]

# Optical density in red, green and blue. The first three are Ruifrok and Johnston's (2001).
HAEMATOXYLIN = (0.650, 0.704, 0.286)
EOSIN = (0.072, 0.990, 0.105)
DAB = (0.268, 0.570, 0.776)
FAST_RED = (0.214, 0.851, 0.478)

WHOLE_SHARE = 255
DEFAULT_THRESHOLD = 64  # A quarter.
_FAINT_DENSITY = 0.1  # Added to the total, so that the hue of a barely stained nucleus counts for little.
# Brown has a component of its own beside red, so that pigment does not read as red.
_UNMIXINGS = np.linalg.pinv([HAEMATOXYLIN, DAB]), np.linalg.pinv([HAEMATOXYLIN, FAST_RED, DAB])

DENSITY_OF_LEVEL = -np.log10(np.maximum(np.arange(256), 1) / 255).astype(np.float32)


def chromogen_bytes(densities: NDArray[np.floating]) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The shares of DAB and of red in each nucleus' stain, from its mean optical density in RGB.

    Shares, because two scanners can report densities a factor of two apart for one slide.
    """
    with_dab, with_red = ((densities @ unmixing).clip(min=0) for unmixing in _UNMIXINGS)
    return _share_of_second(with_dab), _share_of_second(with_red)


def _share_of_second(amounts: NDArray[np.floating]) -> NDArray[np.uint8]:
    share = amounts[:, 1] / (amounts.sum(axis=1) + _FAINT_DENSITY)
    return np.asarray(np.rint(share * WHOLE_SHARE), np.uint8)
