"""Tiles to probability maps through PyTorch, for a CUDA GPU."""

import threading

import numpy as np
import torch

from upright.geometry import Pixels
from upright.nuclei.instances import Maps
from upright.nuclei.model import NucleiModel
from upright.nuclei.networks.loading import load_network
from upright.nuclei.networks.maps import probabilities, to_maps
from upright.nuclei.networks.packed import packed_form, unpack
from upright.nuclei.views import colour_change, seen_from, turned_back
from upright.runtime.engine import Precision, torch_device
from upright.runtime.replay import Replayed

_TYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
_ROOMY_BYTES = 20 * 10**9


class TorchMapper:
    """Always runs a full batch, so that a tile's result does not depend on its company."""

    def __init__(self, model: NucleiModel, precision: Precision, batch_size: int = 16) -> None:
        networks = [load_network(model.architecture, len(model.classes), path) for path in model.weights]
        self.batch_size = batch_size
        self._model, self._type, device = model, _TYPES[precision], torch_device()
        self._networks = [
            packed_form(network).to(device, self._type, memory_format=torch.channels_last)  # type: ignore[call-overload]
            for network in networks
        ]
        self._changes = [torch.from_numpy(colour_change(view)).to(device) for view in range(model.views)]
        self._tiles = torch.zeros(
            batch_size, model.tile_px, model.tile_px, 3, dtype=torch.uint8, device=device
        )
        self._views_at_once = _views_at_once(device)
        self._turn = threading.Lock()
        self._replayed = Replayed(self._compute, device, rehearsals=1)
        for _ in range(2 if device.type == "cuda" else 0):  # Recorded before other threads can interfere.
            self._replayed()

    def __call__(self, tiles: Pixels) -> Maps:
        # Page-locked copies do not wait for the GPU, so the next batch queues up while this one runs.
        sent = torch.from_numpy(tiles).pin_memory() if self._tiles.is_cuda else torch.from_numpy(tiles)
        with self._turn:
            self._tiles[: len(tiles)].copy_(sent, non_blocking=True)
            maps = self._replayed()[: len(tiles)].to("cpu", non_blocking=True)
            arrival = (
                torch.cuda.current_stream().record_event(torch.cuda.Event(blocking=True))
                if self._tiles.is_cuda
                else None
            )
        if arrival is not None:
            arrival.synchronize()
        return np.asarray(maps.numpy())

    @torch.no_grad()
    def _compute(self) -> torch.Tensor:
        inputs, core = self._tiles / 255, slice(self._model.margin_px, -self._model.margin_px)
        total = inputs.new_zeros(())
        for first in range(0, self._model.views, self._views_at_once):
            views = range(self._model.views)[first : first + self._views_at_once]
            seen = torch.cat([seen_from(view, inputs, self._changes[view], torch) for view in views])
            seen = seen.to(self._type).contiguous()
            for network in self._networks:
                for view, outputs in zip(views, unpack(network(seen)).split(self.batch_size), strict=True):
                    upright = turned_back(view, outputs[:, core, core], torch)
                    total = total + probabilities(upright.permute(0, 3, 1, 2))
        return to_maps(total / (self._model.views * len(self._networks))).contiguous()


def _views_at_once(device: torch.device) -> int:
    """Larger batches are faster, and a small GPU has no room for them."""
    is_small = device.type == "cuda" and torch.cuda.get_device_properties(device).total_memory < _ROOMY_BYTES
    return 1 if is_small else 4
