"""A trained network's file, which is opened only when it is first run."""

import hashlib
import threading
from functools import cached_property
from pathlib import Path

import numpy as np

from upright.errors import ModelError
from upright.geometry import Pixels
from upright.runtime.engine import Floats, Network, Precision, open_network, usable_cores
from upright.runtime.model_files import NETWORK_FILE
from upright.unet import SIDE_STEP


class TrainedNetwork:
    def __init__(self, folder: Path, maps: int, precision: Precision = "f32") -> None:
        self._path, self._maps, self._precision = folder / NETWORK_FILE, maps, precision
        self._opened: Network | None = None
        self._opening = threading.Lock()

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(self._path.read_bytes()).hexdigest()

    def __call__(self, picture: Pixels) -> Floats:
        """The maps of a picture, which is padded with white below and on the right."""
        height, width = picture.shape[:2]
        batch = np.ones((1, 3, height + -height % SIDE_STEP, width + -width % SIDE_STEP), np.float32)
        np.divide(picture.transpose(2, 0, 1), np.float32(255), out=batch[0, :, :height, :width])
        maps: Floats = self._network()(batch)[0]
        if len(maps) != self._maps:
            raise ModelError(f"{self._path}: a network for some other task")
        return maps

    def _network(self) -> Network:
        with self._opening:
            if self._opened is None:
                self._opened = open_network(self._path, precision=self._precision, callers=usable_cores())
            return self._opened
