"""Make an OpenVINO graph's convolutions compute in whole bytes, which x86 does twice as fast as floats."""

import json
import platform
from typing import Any

import numpy as np

# In an ONNX file's metadata: the least and greatest input of each convolution, by the name of its kernel.
RANGES_NOTE = "input_ranges"
Ranges = dict[str, tuple[float, float]]

KERNEL_STEPS = 63  # Seven bits, since AVX2 saturates when it adds two products of eight.


def can_quantise(graph: Any) -> bool:
    return platform.machine() in {"x86_64", "AMD64"} and graph.has_rt_info(["framework", RANGES_NOTE])


def quantise(graph: Any) -> None:
    """A convolution without a range stays in floats."""
    from openvino import opset13 as ops
    from openvino import passes

    ranges: Ranges = json.loads(graph.get_rt_info(["framework", RANGES_NOTE]).astype(str))
    folding = passes.Manager()
    folding.register_pass(passes.ConstantFolding())
    folding.run_passes(graph)
    for node in graph.get_ordered_ops():
        if node.get_type_name() != "Convolution" or node.input_value(1).get_any_name() not in ranges:
            continue
        features, kernel = node.input_values()
        if features.get_node().get_type_name() != "FakeQuantize":
            readers, (least, greatest) = features.get_target_inputs(), ranges[kernel.get_any_name()]
            limits = np.float32(least), np.float32(greatest)
            rounded = ops.fake_quantize(features, *limits, *limits, 256)
            for reader in readers:  # Shortcuts too, or the engine would keep a second copy in floats.
                reader.replace_source_output(rounded.output(0))
        weights = kernel.get_node().get_data()
        step = np.abs(weights).max(axis=(1, 2, 3), keepdims=True, initial=1e-12) / KERNEL_STEPS
        whole = ops.convert(np.rint(weights / step).astype(np.int8), np.float32)
        node.input(1).replace_source_output(ops.multiply(whole, step).output(0))
