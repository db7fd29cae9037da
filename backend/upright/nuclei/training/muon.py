"""The Muon optimiser (Jordan et al., 2024) for convolutions: momentum, made orthogonal before it is applied.

PyTorch's own takes matrices only.
"""

from collections.abc import Iterable

import torch

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ADAMW_STEP_SIZE = 0.2  # The root mean square of AdamW's updates, so that one rate serves both.


class Muon(torch.optim.Optimizer):
    def __init__(
        self, kernels: Iterable[torch.Tensor], settings: dict[str, float], working_type: torch.dtype
    ) -> None:
        super().__init__(kernels, settings)
        self._type = working_type

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape: dict[torch.Size, list[torch.Tensor]] = {}
            for kernel in group["params"]:
                by_shape.setdefault(kernel.shape, []).append(kernel)
            for kernels in by_shape.values():
                gradients = torch.stack([kernel.grad.flatten(1) for kernel in kernels])  # type: ignore[union-attr]
                momentum = self.state[kernels[0]].setdefault("momentum", torch.zeros_like(gradients))
                ahead = gradients.lerp(momentum.lerp_(gradients, 1 - _MOMENTUM), _MOMENTUM)
                rate = group["lr"] * _ADAMW_STEP_SIZE * max(ahead.shape[1:]) ** 0.5
                updates = _orthogonalised(ahead.to(self._type)).float() * rate
                for kernel, update in zip(kernels, updates, strict=True):
                    kernel.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update.view(kernel.shape))


def _orthogonalised(matrices: torch.Tensor) -> torch.Tensor:
    a, b, c = _NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = torch.baddbmm(matrices, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), matrices, beta=a)
    return matrices
