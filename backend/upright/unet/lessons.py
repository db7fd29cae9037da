"""From drawn samples to the batches that a network learns from."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from upright.runtime.engine import lower_precision
from upright.unet.network import MapNetwork
from upright.unet.supply import SampleMaker, Supply

_SAMPLES_KEPT = {"cuda": 12_000, "cpu": 800}
_FEATURES_KEPT = 2000
# On a CPU, how many views are made of each sample, and how many times each view's features are used.
_VIEWS_PER_SAMPLE, _USES_PER_VIEW = 2, 4


@dataclass(frozen=True)
class Task:
    make: SampleMaker
    # From samples in 0..1 (NCHW) and their numbers, to augmented pictures and their true maps.
    show: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
    # From predicted and true maps, to named losses.
    losses: Callable[[Tensor, Tensor], dict[str, Tensor]]


class _Latest:
    """The last rows added to a few tensors."""

    def __init__(self, size: int, device: torch.device) -> None:
        self._size, self._device = size, device
        self._stores: list[Tensor] = []
        self._held = torch.zeros((), device=device)  # On the device, where a replayed step can see it grow.
        self.received = 0

    def add(self, row: Sequence[Tensor]) -> None:
        if not self._stores:
            self._stores = [part.new_empty((self._size, *part.shape), device=self._device) for part in row]
        for store, part in zip(self._stores, row, strict=True):
            store[self.received % self._size].copy_(part, non_blocking=True)
        self.received += 1
        self._held.fill_(min(self.received, self._size))

    def pick(self, count: int) -> list[Tensor]:
        rows = (torch.rand(count, device=self._device) * self._held).clamp(max=self._held - 1).long()
        return [store.index_select(0, rows) for store in self._stores]


class Lessons:
    """Drawing costs more than learning, so that recent samples are shown several times.

    When the encoder is `fixed` its features are kept and reused too, which makes a CPU several times faster.
    """

    def __init__(self, network: MapNetwork, task: Task, supply: Supply, *, fixed: bool) -> None:
        self._network, self._task, self._supply = network, task, supply
        self._device = next(network.parameters()).device
        self._samples = _Latest(_SAMPLES_KEPT[self._device.type], self._device)
        self._features = _Latest(_FEATURES_KEPT, self._device) if fixed else None
        self._views = 0
        self.names: list[str] = []  # Of the losses, once there have been any.
        self._halved = self._device.type == "cuda" or lower_precision() == "bf16"

    @property
    def samples_drawn(self) -> int:
        return self._samples.received

    def stock_up(self, views: int) -> None:
        """Lest the first steps, of a resumed run too, learn a handful of samples by heart."""
        while self.samples_drawn < views / _VIEWS_PER_SAMPLE:
            self._receive(wait=True)
        while self._features is not None and self._features.received < views:
            self._keep(self._features, 2)

    def prepare(self, batch: int) -> None:
        """Take in new material for the next step."""
        if self._features is None:
            self._top_up(batch)
        else:
            self._keep(self._features, math.ceil(batch / _USES_PER_VIEW))

    def shown(self, count: int) -> tuple[Tensor, Tensor]:
        """Pictures, and their true maps."""
        samples, numbers = self._samples.pick(count)
        return self._task.show(samples.permute(0, 3, 1, 2).contiguous() / 255, numbers)

    def losses(self, batch: int) -> Tensor:
        if self._features is None:
            *features, truth = self._encoded(batch)
        else:
            *features, truth = (part.permute(0, 3, 1, 2) for part in self._features.pick(batch))
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._halved):
            maps = self._network.decode(*features)
        losses = self._task.losses(maps.float(), truth)
        self.names = list(losses)
        return torch.stack(list(losses.values()))

    @torch.no_grad()
    def _keep(self, features: _Latest, count: int) -> None:
        self._top_up(count)
        for row in zip(*(part.permute(0, 2, 3, 1) for part in self._encoded(count)), strict=True):
            features.add(row)

    def _receive(self, *, wait: bool) -> None:
        for sample in self._supply.take(wait=wait):
            self._samples.add([torch.from_numpy(part) for part in sample])

    def _top_up(self, views: int) -> None:
        self._views += views
        if self._device.type == "cuda" or self.samples_drawn < self._views / _VIEWS_PER_SAMPLE:
            self._receive(wait=False)

    def _encoded(self, count: int) -> list[Tensor]:
        pictures, truth = self.shown(count)
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._halved):
            return [*self._network.encode(pictures.contiguous(memory_format=torch.channels_last)), truth]
