"""A PyTorch network as one ONNX file, which runs without PyTorch and loads back into it."""

import json
import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from onnx import numpy_helper

from upright.errors import ModelError
from upright.runtime.eight_bits import RANGES_NOTE, Ranges
from upright.runtime.files import replacing

_HALVED = ".float16"
_FLOAT16_MAX = float(np.finfo(np.float16).max)


def save_network(
    module: torch.nn.Module,
    example: torch.Tensor,
    path: Path,
    *,
    free_axes: tuple[int, ...] = (0, 2, 3),
    halved: bool = True,
    ranges: Ranges | None = None,
) -> None:
    """Write `module`, which is left in evaluation mode, with float16 weights if `halved`.

    The file takes inputs like `example`, of any size along `free_axes`. `ranges` let it run in eight bits.
    """
    if 0 in free_axes and len(example) == 1:
        example = torch.cat([example, example])  # The exporter takes a size of one for a constant.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # PyTorch's notes to itself.
        program = torch.onnx.export(
            module.eval(),
            (example,),
            dynamo=True,
            dynamic_shapes=(dict.fromkeys(free_axes, torch.export.Dim.AUTO),),
            optimize=False,  # Keeps the parameters' names; the engine folds what can be folded.
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    _forget_source_paths(model.graph)
    if halved:
        _halve_weights(model.graph)
    if ranges:
        model.metadata_props.add(key=RANGES_NOTE, value=json.dumps(ranges))
    with replacing(path) as draft:
        draft.write_bytes(model.SerializeToString())


def load_parameters(module: torch.nn.Module, path: Path) -> None:
    try:
        graph = onnx.load_model_from_string(path.read_bytes()).graph
    except DecodeError as error:
        raise ModelError(f"{path}: not an ONNX file") from error
    stored = {
        tensor.name.removesuffix(_HALVED): numpy_helper.to_array(tensor) for tensor in graph.initializer
    }
    for name, value in module.state_dict().items():
        if not value.is_floating_point():
            continue
        if name not in stored or stored[name].shape != value.shape:
            raise ModelError(f"{path}: does not fit the network, whose {name} is {tuple(value.shape)}")
        value.copy_(torch.tensor(stored[name]))


def _forget_source_paths(graph: onnx.GraphProto) -> None:
    """The exporter notes a stack trace, with this machine's paths, beside every node."""
    del graph.metadata_props[:]
    del graph.value_info[:]
    for node in graph.node:
        del node.metadata_props[:]


def _halve_weights(graph: onnx.GraphProto) -> None:
    for tensor in graph.initializer:
        values = numpy_helper.to_array(tensor)
        # Biases and normalisation statistics are few, and need their range.
        if values.dtype == np.float32 and values.ndim > 1 and np.abs(values).max() < _FLOAT16_MAX:
            name = tensor.name
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), name + _HALVED))
            graph.node.insert(
                0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            )
