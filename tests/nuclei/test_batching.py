import threading

import numpy as np
import pytest

from upright.nuclei.batching import Batches


class HeldUp:
    """A network that negates its tiles, once it is let go."""

    batch_size = 4

    def __init__(self):
        self.sizes, self.busy, self.free = [], threading.Event(), threading.Event()

    def __call__(self, tiles):
        self.sizes.append(len(tiles))
        self.busy.set()
        self.free.wait()
        if (tiles == 0).any():
            raise MemoryError
        return -tiles


def mapped(values):
    """The first tile finds the network idle, and the rest arrive while it is busy."""
    network = HeldUp()
    batches = Batches(network, lanes=1)
    futures = [batches.submit(np.array(values[:1]))]
    network.busy.wait()
    futures += [batches.submit(np.array([value])) for value in values[1:]]
    network.free.set()
    return network, futures


def test_waiting_tiles_fill_the_batches_and_each_gets_its_own_maps():
    network, futures = mapped(range(1, 12))
    assert [future.result().item() for future in futures] == list(range(-1, -12, -1))
    assert network.sizes == [1, 4, 4, 2]


def test_a_failure_reaches_its_whole_batch_and_no_other():
    _, (first, *failed, last) = mapped([1, 2, 0, 3, 4, 5])
    assert (first.result().item(), last.result().item()) == (-1, -5)
    for future in failed:
        with pytest.raises(MemoryError):
            future.result()
