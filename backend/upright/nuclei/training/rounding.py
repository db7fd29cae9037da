"""Put a network's kernels on whole steps, so that in eight bits it has the very weights that it has in 32.

Plain rounding changes one nucleus in twenty. Here the weights not yet rounded make up for each error, as in
GPTQ (Frantar et al., ICLR 2023).
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

from upright.nuclei.networks.compact import CompactNetwork
from upright.runtime.eight_bits import KERNEL_STEPS, Ranges
from upright.unet.ranges import input_ranges, watch_convolutions

_DAMPING = 1e-4  # Keeps the moments invertible where a channel is dead.


def fit_to_eight_bits(network: CompactNetwork, crops: Tensor) -> Ranges:
    """Round the kernels in place, and return the ranges of their inputs."""
    batches = crops.split(1)
    _round_kernels(network, batches)
    ranges = input_ranges(network, batches) | {"stages.0.0.0.weight": (0.0, 1.0)}  # Pixels are bytes already.
    return {kernel: limits for kernel, limits in ranges.items() if _gains(network.get_parameter(kernel))}


def _gains(kernel: Tensor) -> bool:
    """A kernel of 1 × 1 is hardly faster in eight bits, and would add its rounding to the others'."""
    return kernel.shape[-1] > 1


@torch.no_grad()
def _round_kernels(network: nn.Module, batches: Iterable[Tensor]) -> None:
    moments: dict[nn.Conv2d, Tensor] = {}

    def note(_name: str, layer: nn.Conv2d, features: Tensor) -> None:
        patches = functional.unfold(features, layer.kernel_size, 1, layer.padding, layer.stride)  # type: ignore[arg-type]
        columns = patches.transpose(0, 1).flatten(1)
        moments[layer] = moments.get(layer, 0) + (columns @ columns.T).cpu().double()

    watch_convolutions(network, batches, note)
    for layer, moment in moments.items():
        if _gains(kernel := layer.weight):
            kernel.copy_(_rounded(kernel.flatten(1).cpu().double(), moment).view(kernel.shape))


def _rounded(weights: Tensor, moments: Tensor) -> Tensor:
    """A row of weights for each output, and the products of their inputs summed over many patches."""
    order = moments.diag().argsort(descending=True)  # The inputs that matter most get the most help.
    damped = moments[order][:, order] + torch.eye(len(order)) * (_DAMPING * moments.diag().mean() + 1e-12)
    spread = torch.linalg.cholesky(torch.linalg.inv(damped), upper=True)
    greatest, places = weights[:, order].abs().max(dim=1, keepdim=True)
    step = greatest.clamp(min=1e-12) / KERNEL_STEPS
    given = weights[:, order] / step
    steps = given.clone()
    for index in range(len(order)):
        # A row's greatest weight stays, since the engine finds the step from it.
        whole = torch.where(places[:, 0] == index, given[:, index], steps[:, index])
        error = steps[:, index] - whole.round().clamp(-KERNEL_STEPS, KERNEL_STEPS)
        steps[:, index:] -= error[:, None] * spread[index, index:] / spread[index, index]
    return (steps * step)[:, order.argsort()]
