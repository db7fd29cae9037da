"""Changes that are made afresh each time a picture is shown to the network."""

import torch
from torch import Tensor
from torch.nn import functional


def recoloured(pictures: Tensor) -> Tensor:
    """RGB in 0..1, NCHW. It works on absorbance, so that white stays white."""
    count, device = len(pictures), pictures.device

    def normal(spread: float, size: int = 1) -> Tensor:
        return spread * torch.randn(count, size, size, device=device)

    # Glass keeps its tint, while the dyes change; now and then beyond anything a lab would use.
    absorbance = pictures.clamp_min(0.01).log_().neg_()
    glass = functional.avg_pool2d(absorbance[..., ::4, ::4], 8).amin(dim=(2, 3)).clamp(0, 0.2)[..., None]
    wild = torch.rand(count, 1, 1, device=device) < 0.12
    same = torch.eye(3, device=device)
    mixing = same + normal(0.07, 3) * (1 + 2.5 * wild) + (1 / 3 - same) * normal(0.2).clamp(-0.5, 0.6)
    dyes = (mixing * normal(0.22).exp()) @ absorbance.flatten(2).sub_(glass)
    # Dense tissue grows darker or paler than thin.
    dyes *= (dyes.mean(dim=1, keepdim=True).clamp(0, 1) * normal(0.25)).exp()
    return dyes.add_(glass).neg_().exp_().clamp_(0, 1).view(pictures.shape)


def flipped(batch: Tensor) -> tuple[Tensor, Tensor]:
    """Each picture of an NCHW batch mirrored at random, and the signs that this gives its x and y."""
    mirrored = torch.rand(len(batch), 2, device=batch.device) < 0.5
    for axis in (0, 1):
        batch = torch.where(mirrored[:, axis, None, None, None], batch.flip(3 - axis), batch)
    return batch, 1.0 - 2 * mirrored
