"""Gather tiles, as they are read, into the batches that a network takes."""

import contextlib
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from upright.geometry import Pixels
from upright.nuclei.instances import Maps
from upright.nuclei.mappers import Mapper


class Batches:
    """A free lane takes whatever waits. So batches are full whenever the network is what holds work up."""

    def __init__(self, mapper: Mapper, lanes: int) -> None:
        self.mapper = mapper
        self._waiting: deque[tuple[Pixels, Future[Maps]]] = deque()
        self._lanes = ThreadPoolExecutor(lanes, "nuclei-network")

    def submit(self, tile: Pixels) -> Future[Maps]:
        maps: Future[Maps] = Future()
        self._waiting.append((tile, maps))
        self._lanes.submit(self._run)
        return maps

    def _run(self) -> None:
        batch = []
        with contextlib.suppress(IndexError):
            for _ in range(self.mapper.batch_size):
                batch.append(self._waiting.popleft())
        if not batch:
            return
        tiles, futures = zip(*batch, strict=True)
        try:
            mapped = self.mapper(np.stack(tiles))
        except Exception as error:
            for future in futures:
                future.set_exception(error)
        else:
            for future, maps in zip(futures, mapped, strict=True):
                future.set_result(maps)
