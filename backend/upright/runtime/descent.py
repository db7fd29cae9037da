"""One step of gradient descent, for the networks that learn from batches of a fixed size."""

from collections.abc import Callable, Sequence

import torch

from upright.runtime.replay import Replayed


class Descent:
    """`losses` draws a batch and gives its losses. Each of the optimisers' groups names its "peak" rate."""

    def __init__(
        self,
        network: torch.nn.Module,
        optimisers: Sequence[torch.optim.Optimizer],
        losses: Callable[[], torch.Tensor],
        greatest_norm: float,
    ) -> None:
        device = next(network.parameters()).device
        self._groups = [group for optimiser in optimisers for group in optimiser.param_groups]
        for group in self._groups:
            group["lr"] = torch.zeros((), device=device)

        def step() -> torch.Tensor:
            network.zero_grad()
            values = losses()
            values.sum().backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), greatest_norm)
            for optimiser in optimisers:
                optimiser.step()
            return values.detach()

        self._step = Replayed(step, device, rehearsals=3)

    def step(self, share_of_peak: float) -> torch.Tensor:
        """The batch's losses."""
        for group in self._groups:
            group["lr"].fill_(group["peak"] * share_of_peak)
        return self._step().clone()
