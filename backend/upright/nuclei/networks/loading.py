"""Build a PyTorch network, and move its weights to and from their file."""

from pathlib import Path

import torch

from upright.errors import ModelError
from upright.nuclei.model import COMPACT, NucleiModel
from upright.nuclei.networks.compact import CompactNetwork
from upright.nuclei.networks.packed import packed_form
from upright.runtime.checkpoints import read_state_dict
from upright.runtime.eight_bits import Ranges
from upright.runtime.files import replacing
from upright.runtime.onnx_file import load_parameters, save_network


def build_network(architecture: str, classes: int) -> torch.nn.Module:
    if architecture == COMPACT:
        return CompactNetwork(classes)
    from upright.nuclei.networks.convnext import HoverNext  # timm takes seconds to import.

    return HoverNext(architecture, classes)


def load_network(architecture: str, classes: int, weights: Path) -> torch.nn.Module:
    network = build_network(architecture, classes)
    if architecture == COMPACT:
        load_parameters(network, weights)
    else:
        try:
            network.load_state_dict(read_state_dict(weights))
        except RuntimeError as error:
            raise ModelError(
                f"{weights}: not the weights of a {architecture} with {classes} classes"
            ) from error
    return network.eval()


def convert_checkpoint(model: NucleiModel, weights: Path, runnable: Path) -> None:
    network = packed_form(load_network(model.architecture, len(model.classes), weights))
    example = torch.zeros(1, model.tile_px, model.tile_px, 3)
    save_network(network, example, runnable, free_axes=(), halved=False)


def save_weights(network: torch.nn.Module, weights: Path, ranges: Ranges | None = None) -> None:
    if isinstance(network, CompactNetwork):
        save_network(
            packed_form(network), torch.zeros(1, 64, 64, 3), weights, free_axes=(0, 1, 2), ranges=ranges
        )
    else:
        with replacing(weights) as draft:
            torch.save(
                {name: value.cpu().contiguous() for name, value in network.state_dict().items()}, draft
            )
