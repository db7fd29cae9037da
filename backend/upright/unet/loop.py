"""The training loop: a cosine schedule over steps or minutes, and a checkpoint to resume from."""

import math
import time
from collections import deque
from contextlib import closing
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from upright.errors import InputError, ModelError
from upright.runtime.checkpoints import read_checkpoint
from upright.runtime.descent import Descent
from upright.runtime.engine import torch_device
from upright.runtime.files import replacing
from upright.runtime.model_files import NETWORK_FILE, Progress
from upright.runtime.onnx_file import load_parameters, save_network
from upright.unet import SIDE_STEP, Recipe
from upright.unet.lessons import Lessons, Task
from upright.unet.network import ENCODER_STAGES, MapNetwork
from upright.unet.ranges import input_ranges
from upright.unet.supply import Supply

CHECKPOINT_FILE = "checkpoint.pt"
_CHECKPOINT_FORMAT = 1
_CHECKPOINT_SECONDS = 30
_REPORT_STEPS = 100
_FIRST_VIEWS = 120
_RANGE_BATCH, _RANGE_BATCHES = 4, 8
# Features learned on photographs carry over to real tissue; drawings should not overwrite them.
_ENCODER_RATE_SHARE = 0.15


def fit(network: MapNetwork, task: Task, recipe: Recipe, out: Path, progress: Progress) -> None:
    """Train, resuming if `out` holds a checkpoint, and leave the network there."""
    if (out / NETWORK_FILE).exists():
        raise InputError(f"{out}: already holds a trained network; use another folder")
    out.mkdir(parents=True, exist_ok=True)
    device = torch_device()
    if recipe.start_from:
        load_parameters(network, recipe.start_from / NETWORK_FILE)
    elif recipe.encoder:
        network.load_encoder(recipe.encoder)
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    pretrained = bool(recipe.start_from or recipe.encoder)
    fixed = pretrained and device.type == "cpu"
    for stage in ENCODER_STAGES if fixed else ():
        network.get_submodule(stage).eval()
    optimiser = _optimiser(network, recipe.rate, _ENCODER_RATE_SHARE if pretrained else 1.0)
    step, seconds = _resume(out / CHECKPOINT_FILE, network, optimiser, recipe)
    torch.manual_seed(recipe.seed + step)

    with closing(Supply(task.make, recipe, step)) as supply:
        lessons = Lessons(network, task, supply, fixed=fixed)
        lessons.stock_up(min(_FIRST_VIEWS, recipe.steps * recipe.batch))
        descent = Descent(network, [optimiser], partial(lessons.losses, recipe.batch), greatest_norm=2.0)
        started, saved = time.monotonic() - seconds, seconds
        recent: deque[Tensor] = deque(maxlen=_REPORT_STEPS)
        while (done := max(step / recipe.steps, seconds / 60 / (recipe.minutes or math.inf))) < 1:
            lessons.prepare(recipe.batch)
            recent.append(descent.step(min(1, 0.05 + done / 0.02) * (1 + math.cos(math.pi * done)) / 2))
            step, seconds = step + 1, time.monotonic() - started

            if device.type == "cpu" or step % _REPORT_STEPS == 0:
                means = torch.stack(list(recent)).mean(dim=0).tolist()
                if not math.isfinite(sum(means)):
                    raise ModelError(f"{out}: training diverged at step {step}; lower the learning rate")
                summary = " ".join(map("{} {:.3f}".format, lessons.names, means))
                progress(round(100 * done), 100, f"step {step}, {lessons.samples_drawn} samples: {summary}")
            if seconds - saved > _CHECKPOINT_SECONDS:
                saved = seconds
                state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
                with replacing(out / CHECKPOINT_FILE) as draft:
                    torch.save(state | {"run": _run_name(recipe), "step": step, "seconds": seconds}, draft)

    ranges = input_ranges(network, (lessons.shown(_RANGE_BATCH)[0] for _ in range(_RANGE_BATCHES)))
    network.to("cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    save_network(network, torch.ones(2, 3, 3 * SIDE_STEP, 4 * SIDE_STEP), out / NETWORK_FILE, ranges=ranges)
    (out / CHECKPOINT_FILE).unlink(missing_ok=True)


def _optimiser(network: MapNetwork, rate: float, encoder_share: float) -> torch.optim.Optimizer:
    named = list(network.named_parameters())
    encoder = [value for name, value in named if name.startswith(ENCODER_STAGES)]
    rest = [value for name, value in named if not name.startswith(ENCODER_STAGES)]
    groups = [{"params": encoder, "peak": rate * encoder_share}, {"params": rest, "peak": rate}]
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.05, capturable=rest[0].is_cuda)


def _run_name(recipe: Recipe) -> str:
    return f"format {_CHECKPOINT_FORMAT}, seed {recipe.seed}, rate {recipe.rate}, from {recipe.start_from}"


def _resume(
    path: Path, network: MapNetwork, optimiser: torch.optim.Optimizer, recipe: Recipe
) -> tuple[int, float]:
    if not path.exists():
        return 0, 0.0
    try:
        state = read_checkpoint(path)
        if state["run"] != _run_name(recipe):
            raise InputError(
                f"{path}: left by a run with other settings ({state['run']}); use another folder"
            )
        network.load_state_dict(state["network"])
        # Its settings are this device's, wherever the run began.
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state["optimiser"]["state"]})
    except (ModelError, RuntimeError, KeyError) as error:
        raise InputError(f"{path}: not a checkpoint of this network; use another folder") from error
    return state["step"], state["seconds"]
