"""Measure what each convolution is given, so that the engine can run it in eight bits."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial

import torch
from torch import Tensor, nn

from upright.runtime.eight_bits import Ranges


def input_ranges(network: nn.Module, batches: Iterable[Tensor]) -> Ranges:
    """Means of each batch's extremes, since a freak value would coarsen all the others."""
    extremes: dict[str, list[Tensor]] = defaultdict(list)

    def note(name: str, _layer: nn.Conv2d, features: Tensor) -> None:
        extremes[f"{name}.weight"].append(torch.stack(features.aminmax()))

    watch_convolutions(network, batches, note)
    means = {kernel: torch.stack(seen).mean(dim=0).tolist() for kernel, seen in extremes.items()}
    return {kernel: (min(least, 0.0), greatest) for kernel, (least, greatest) in means.items()}


@torch.no_grad()
def watch_convolutions(
    network: nn.Module, batches: Iterable[Tensor], note: Callable[[str, nn.Conv2d, Tensor], None]
) -> None:
    """Run the network, and give `note` each convolution's name, the convolution, and its input."""

    def before(name: str, layer: nn.Conv2d, inputs: tuple[Tensor]) -> None:
        note(name, layer, inputs[0])

    with ExitStack() as hooks:
        for name, layer in network.eval().named_modules():
            if isinstance(layer, nn.Conv2d):
                hooks.enter_context(layer.register_forward_pre_hook(partial(before, name)))
        for batch in batches:
            network(batch)
