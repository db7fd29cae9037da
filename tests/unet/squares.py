"""A task that is learned in a few steps. Worker processes import this, so it stays light."""

import numpy as np


def dark_squares(rng, _textures):
    samples = []
    for _ in range(8):
        dark = np.kron(rng.random((4, 4)) < 0.5, np.full((16, 16), 255, np.uint8))
        samples.append((np.dstack([255 - dark] * 3 + [dark]), np.zeros(0, np.float32)))
    return samples
