"""The published orientation ViT, full size, with random weights."""

import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil

from benchmarks.memory import PeakMemory
from benchmarks.timing import Row, seconds


def run(scratch: Path) -> Iterator[Row]:
    import torch

    from tests.orientation.vit.made_up import config_for, stand_in_weights, write_member
    from upright.api.models import Models
    from upright.geometry import angle_between
    from upright.orientation.vit import SIZES
    from upright.orientation.vit.angles import answer
    from upright.orientation.vit.inference import cpu_forward, torch_forward
    from upright.orientation.vit.network import Vit
    from upright.orientation.vit.preparation import cut_out
    from upright.runtime.engine import has_cuda, torch_device
    from upright.runtime.folders import Folders

    config = config_for("class-cce", shape=SIZES["full"])
    weights = stand_in_weights(config)
    patches = cut_out(*_section(magnification=1.6)).patches().at_most(2048)
    assert len(patches) == 2048
    plain = Vit.holding(config, weights).to(torch_device()).eval()
    for block in plain.encoder_layers:
        block.attn.fused_attn = False

    @torch.inference_mode()
    def explicit(patches):
        inputs = (
            torch.from_numpy(part[None]).to(torch_device()) for part in (patches.pixels, patches.positions)
        )
        return plain(*inputs)[0].cpu().numpy()

    ours = (torch_forward if has_cuda() else cpu_forward)(config, weights)
    difference = angle_between(*(answer(config, lambda _, f=f: f(patches)).angle for f in (ours, explicit)))
    yield Row(
        "Published ViT, 2,048 patches",
        seconds(lambda: ours(patches)),
        "s",
        "explicit attention, float32",
        seconds(lambda: explicit(patches)),
    )
    yield Row("The same: difference in angle", difference, "°")

    checkpoint = write_member(scratch / "random", config, weights)
    models = Models(Folders.choose(scratch / "data"))
    installed = models.folder("orientation", models.add(checkpoint).name)
    with (
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh,
        PeakMemory(psutil.Process(fresh.submit(os.getpid).result())) as memory,
    ):
        time_s = fresh.submit(_largest_section, installed).result()
    work = "Published ViT, 15,000 patches, from the installed files to an angle"
    yield Row(work, time_s, "s", peak_mb=memory.mb)


def _section(magnification: float):
    from upright.orientation.selftest import MPP, turned_example
    from upright.slides import slide_from_pixels

    pixels, outline = turned_example(0, 45)
    return slide_from_pixels(pixels, MPP * magnification), outline


def _largest_section(folder: Path) -> float:
    from upright.orientation.vit import VitModel
    from upright.orientation.vit.preparation import cut_out

    slide, outline = _section(magnification=4)
    assert len(cut_out(slide, outline).patches()) >= 15_000
    return seconds(lambda: VitModel(folder).predict(slide, [outline], None), repeats=1)
