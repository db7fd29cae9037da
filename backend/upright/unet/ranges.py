"""Measure what each convolution is given, so that the engine can run it in eight bits."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial

import torch
from torch import Tensor, nn

from upright.runtime.eight_bits import Ranges


@torch.no_grad()
def input_ranges(network: nn.Module, batches: Iterable[Tensor]) -> Ranges:
    """Means of each batch's extremes, since a freak value would coarsen all the others."""
    extremes: dict[str, list[Tensor]] = defaultdict(list)

    def note(kernel: str, _layer: nn.Module, inputs: tuple[Tensor]) -> None:
        extremes[kernel].append(torch.stack(inputs[0].aminmax()))

    with ExitStack() as hooks:
        for name, layer in network.eval().named_modules():
            if isinstance(layer, nn.Conv2d):
                hooks.enter_context(layer.register_forward_pre_hook(partial(note, f"{name}.weight")))
        for batch in batches:
            network(batch)
    means = {kernel: torch.stack(seen).mean(dim=0).tolist() for kernel, seen in extremes.items()}
    return {kernel: (min(least, 0.0), greatest) for kernel, (least, greatest) in means.items()}
