"""Samples drawn by worker processes while the network trains."""

import multiprocessing
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from upright.synthetic.textures import Textures
from upright.unet import Recipe, Sample

SampleMaker = Callable[[Generator, Textures], list[Sample]]


class Supply:
    def __init__(self, make: SampleMaker, recipe: Recipe, first_step: int) -> None:
        self._make, self._textures = make, recipe.textures
        self._seeds = np.random.SeedSequence([recipe.seed, first_step])
        self._workers = ProcessPoolExecutor(recipe.workers, multiprocessing.get_context("spawn"))
        self._ordered = deque(self._order() for _ in range(4 * recipe.workers))

    def take(self, *, wait: bool) -> list[Sample]:
        """Whatever is ready; with `wait`, at least one worker's lot."""
        samples: list[Sample] = []
        for _ in range(len(self._ordered)):
            if not (self._ordered[0].done() or (wait and not samples)):
                break
            samples += self._ordered.popleft().result()
            self._ordered.append(self._order())
        return samples

    def close(self) -> None:
        self._workers.shutdown(cancel_futures=True)

    def _order(self) -> Future[list[Sample]]:
        return self._workers.submit(_draw, self._make, self._textures, self._seeds.spawn(1)[0])


_SECOND_CHANCES = 3
_textures = cache(Textures)


def _draw(make: SampleMaker, textures: tuple[Path, ...], seed: np.random.SeedSequence) -> list[Sample]:
    cv2.setNumThreads(1)
    rng, filling = np.random.default_rng(seed), _textures(textures)
    # One degenerate shape in thousands must not end a long run; a fault that repeats still does.
    for _ in range(_SECOND_CHANCES):
        with suppress(ValueError, IndexError, ArithmeticError, cv2.error):
            return make(rng, filling)
    return make(rng, filling)
