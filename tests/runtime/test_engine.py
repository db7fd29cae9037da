import os
import platform
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from upright.errors import ModelError
from upright.runtime.engine import Network, open_network
from upright.runtime.onnx_file import load_parameters, save_network
from upright.unet.network import MapNetwork
from upright.unet.ranges import input_ranges


def small_network(channels=8):
    return nn.Sequential(
        nn.Conv2d(3, channels, 3, 2, 1), nn.BatchNorm2d(channels), nn.ReLU(), nn.Upsample(scale_factor=2)
    )


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    torch.manual_seed(0)
    module, path = small_network(), tmp_path_factory.mktemp("engine") / "network.onnx"
    module(torch.rand(4, 3, 16, 16))  # Moves the batch statistics off their defaults.
    save_network(module, torch.rand(1, 3, 32, 32), path)
    return module, path


@pytest.mark.parametrize("shape", [(1, 3, 32, 32), (3, 3, 20, 48)])
def test_the_file_computes_what_the_module_does_at_any_size(saved, shape):
    module, path = saved
    batch = torch.rand(shape)
    np.testing.assert_allclose(open_network(path)(batch.numpy()), module(batch).detach(), atol=2e-3)


def test_threads_get_their_own_results(saved):
    network = open_network(saved[1], shape=(1, 3, 32, 32), callers=2)
    batches = np.random.default_rng(0).random((40, 1, 3, 32, 32), dtype=np.float32)
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(network, batches)), [network(b) for b in batches])


def test_first_calls_never_overlap():
    running, overlaps = set(), []

    def infer(inputs, **options):
        running.add(threading.get_ident())
        overlaps.append(len(running) > 1)
        time.sleep(0.02)
        running.discard(threading.get_ident())
        return inputs

    compiled = SimpleNamespace(create_infer_request=lambda: SimpleNamespace(infer=infer))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda network: network(np.zeros(1)), [Network(compiled) for _ in range(4)]))
    assert overlaps == [False] * 4


def test_parameters_load_back(saved):
    module, path = saved
    again, batch = small_network().eval(), torch.rand(1, 3, 16, 16)
    load_parameters(again, path)
    torch.testing.assert_close(again(batch), module(batch), atol=2e-3, rtol=0)
    with pytest.raises(ModelError, match="does not fit"):
        load_parameters(small_network(channels=4), path)


def test_the_file_names_no_path_of_this_machine(saved):
    assert b".py" not in saved[1].read_bytes()


def test_a_damaged_file_is_named(saved, tmp_path):
    path = tmp_path / "cut.onnx"
    path.write_bytes(saved[1].read_bytes()[:500])
    with pytest.raises(ModelError, match=r"cut\.onnx"):
        open_network(path)
    with pytest.raises(ModelError, match=r"cut\.onnx"):
        load_parameters(small_network(), path)


def test_running_loads_neither_telemetry_nor_torch_and_leaves_home_alone(saved, tmp_path):
    script = (
        "import pathlib, sys, numpy; from upright.runtime.engine import open_network;"
        "open_network(pathlib.Path(sys.argv[1]))(numpy.zeros((1, 3, 8, 8), 'float32'));"
        "print([name for name in sys.modules if 'telemetry' in name or name == 'torch'])"
    )
    environment = {**os.environ, "HOME": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", script, saved[1]], env=environment, text=True)
    assert output.strip() == "[]"
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(platform.machine() != "x86_64", reason="eight bits are for x86")
def test_eight_bits_need_ranges_and_then_stay_close(tmp_path):
    torch.manual_seed(0)
    module, pictures = MapNetwork(3, fine=True), torch.rand(2, 3, 64, 64)
    save_network(module, pictures, tmp_path / "plain.onnx")
    save_network(module, pictures, tmp_path / "ranged.onnx", ranges=input_ranges(module, [pictures]))
    exact = open_network(tmp_path / "ranged.onnx")(pictures.numpy())
    plain, rounded = (
        open_network(tmp_path / f"{name}.onnx", precision="i8")(pictures.numpy())
        for name in ("plain", "ranged")
    )
    assert np.array_equal(plain, exact)
    assert 1e-3 < np.std(rounded - exact) / np.std(exact) < 0.1
