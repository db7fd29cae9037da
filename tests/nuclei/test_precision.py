import json
import platform

import numpy as np
import pytest
import torch

from upright.nuclei import mappers
from upright.nuclei.mappers import Mappers
from upright.nuclei.networks.compact import CompactNetwork
from upright.nuclei.networks.loading import load_network
from upright.nuclei.on_cpu import CpuMapper
from upright.nuclei.selftest import drawn_cells
from upright.nuclei.training.rounding import fit_to_eight_bits
from upright.runtime.eight_bits import KERNEL_STEPS
from upright.runtime.folders import Folders
from upright.slides import open_slide, slide_from_pixels


def same(maps):
    return maps


def shifted(maps):
    return np.roll(maps, 3, axis=3)


def unused(_maps):
    pytest.fail("measured needlessly")


@pytest.fixture(scope="module")
def cells():
    return slide_from_pixels(drawn_cells(500, 0.5)[0], 0.5)


@pytest.fixture
def choose(monkeypatch, model, tmp_path):
    """On any machine: the exact mapper, changed or not, stands in for those of 8 and 16 bits."""
    monkeypatch.setattr(mappers, "has_cuda", lambda: False)
    monkeypatch.setattr(mappers, "lower_precision", lambda: "bf16")
    monkeypatch.setattr(mappers, "runs_in_eight_bits", lambda _: True)
    exact = CpuMapper(model, Folders.choose(tmp_path), "f32")

    def choose(slide, i8, bf16):
        made = {"f32": exact, "i8": lambda tiles: i8(exact(tiles)), "bf16": lambda tiles: bf16(exact(tiles))}
        monkeypatch.setattr(mappers, "CpuMapper", lambda _model, _folders, precision: made[precision])
        chosen = Mappers(model, Folders.choose(tmp_path)).for_slide(slide)
        return next(precision for precision in made if made[precision] is chosen)

    return choose


def test_the_fastest_precision_is_earned_once(choose, cells, tmp_path):
    assert choose(cells, same, unused) == "i8"
    [record] = tmp_path.rglob("*.json")
    assert json.loads(record.read_bytes())["nuclei"] >= 200
    assert choose(cells, unused, unused) == "i8"


@pytest.mark.parametrize(("bf16", "expected"), [(same, "bf16"), (shifted, "f32")])
def test_a_precision_that_changes_nuclei_gives_way_to_the_next(choose, cells, bf16, expected):
    assert choose(cells, shifted, bf16) == expected
    assert choose(cells, unused, unused) == expected


def test_nothing_is_earned_on_a_few_nuclei_or_on_the_demo(choose, cells, tmp_path, monkeypatch):
    assert choose(slide_from_pixels(drawn_cells(200, 0.5)[0], 0.5), same, unused) == "f32"
    monkeypatch.setattr(cells, "synthetic", True)
    assert choose(cells, unused, unused) == "f32"
    assert not list(tmp_path.rglob("*.json"))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="eight bits are for x86")
@pytest.mark.parametrize("name", ["skin/morphea_HE.tif", "slides/CMU-1-Small-Region.svs"])
def test_the_built_in_model_earns_eight_bits_on_skin(monkeypatch, model, shared, tmp_path, name):
    monkeypatch.setattr(mappers, "has_cuda", lambda: False)
    chooser = Mappers(model, Folders.choose(tmp_path))
    with open_slide(shared / "data" / name) as slide:
        chooser.for_slide(slide)
    assert chooser.precision == "i8"


def in_steps(kernel):
    return kernel * KERNEL_STEPS / kernel.abs().amax(dim=(1, 2, 3), keepdim=True)


@torch.no_grad()
def test_kernels_land_on_whole_steps_with_less_harm_than_plain_rounding():
    torch.manual_seed(0)
    exact, plain, fitted = (CompactNetwork(4, (8, 8, 8, 8)).eval() for _ in range(3))
    for network in (plain, fitted):
        network.load_state_dict(exact.state_dict())
    seen, unseen = (
        torch.from_numpy(drawn_cells(192, 0.5, seed)[0]).permute(2, 0, 1)[None] / 255 for seed in (0, 1)
    )
    for name in fit_to_eight_bits(fitted, seen):
        steps, kernel = in_steps(fitted.get_parameter(name)), plain.get_parameter(name)
        torch.testing.assert_close(steps, steps.round(), atol=1e-3, rtol=0)
        kernel *= in_steps(kernel).round() / in_steps(kernel)
    careful, careless = ((network(unseen) - exact(unseen)).norm() for network in (fitted, plain))
    assert careful < careless / 2


@torch.no_grad()
def test_the_built_in_kernels_are_on_whole_steps(model):
    network = load_network(model.architecture, len(model.classes), model.weights[0])
    wide = [in_steps(kernel) for kernel in network.parameters() if kernel.ndim == 4 and kernel.shape[3] > 1]
    assert max((steps - steps.round()).abs().max() for steps in wide) < 0.1  # They are stored in 16 bits.
