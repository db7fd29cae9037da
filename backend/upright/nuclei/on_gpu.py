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
        self._turn = threading.Lock()
        self._replayed = Replayed(self._compute, device, rehearsals=1)
        for _ in range(2 if device.type == "cuda" else 0):  # Recorded before other threads can interfere.
            self._replayed()

    def __call__(self, tiles: Pixels) -> Maps:
        with self._turn:
            self._tiles[: len(tiles)].copy_(torch.from_numpy(tiles))
            return np.asarray(self._replayed()[: len(tiles)].cpu().numpy())

    @torch.no_grad()
    def _compute(self) -> torch.Tensor:
        inputs, core = self._tiles / 255, slice(self._model.margin_px, -self._model.margin_px)
        total = inputs.new_zeros(())
        for view, change in enumerate(self._changes):
            seen = seen_from(view, inputs, change, torch).to(self._type).contiguous()
            for network in self._networks:
                outputs = turned_back(view, unpack(network(seen))[:, core, core], torch)
                total = total + probabilities(outputs.permute(0, 3, 1, 2))
        return to_maps(total / (len(self._changes) * len(self._networks))).contiguous()
