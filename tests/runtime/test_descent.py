"""On a machine with a GPU, these exercise the recording and its replays."""

import torch

from upright.runtime.descent import Descent
from upright.runtime.engine import torch_device
from upright.runtime.replay import Replayed


def test_replayed_work_sees_new_inputs_and_draws_new_random_numbers():
    given = torch.zeros(3, device=torch_device())
    work = Replayed(lambda: given + torch.rand_like(given), torch_device(), rehearsals=1)
    noises = set()
    for value in range(5):
        given.fill_(value)
        noise = work() - value
        assert 0 <= noise.min() <= noise.max() <= 1
        noises.add(round(noise[0].item(), 5))
    assert len(noises) == 5


def test_descent_learns_and_follows_the_rate():
    torch.manual_seed(0)
    line = torch.nn.Linear(1, 1).to(torch_device())

    def loss():
        x = torch.randn(64, 1, device=torch_device())
        return (line(x) - (3 * x - 1)).square().mean()

    optimiser = torch.optim.Adam([{"params": line.parameters(), "peak": 0.2}], capturable=line.weight.is_cuda)
    descent = Descent(line, [optimiser], loss, greatest_norm=10)
    losses = [descent.step(1 - step / 200) for step in range(200)]
    assert losses[0] > 1 > 1e-3 > losses[-1]
    learned = line.weight.item()
    descent.step(0)
    assert line.weight.item() == learned
