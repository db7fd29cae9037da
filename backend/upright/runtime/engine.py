"""Which device, precision and engine run a network: OpenVINO on a CPU, PyTorch on a CUDA GPU."""

from __future__ import annotations

import ctypes
import functools
import importlib
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from upright.errors import ModelError
from upright.runtime.eight_bits import can_quantise, quantise

if TYPE_CHECKING:
    import torch

Floats = NDArray[np.float32]
Precision = Literal["f32", "bf16", "f16", "i8"]
Item = TypeVar("Item")
Result = TypeVar("Result")

_importing = threading.Lock()
_first_call = threading.Lock()


class Network:
    """A compiled network with one output. Any number of threads may call it."""

    def __init__(self, compiled: Any) -> None:
        self._compiled = compiled
        self._of_thread = threading.local()
        self._has_run = False

    def __call__(self, *inputs: NDArray[Any]) -> Floats:
        return self.lend(*inputs).copy()

    def lend(self, *inputs: NDArray[Any]) -> Floats:
        """The output in the engine's own memory, which this thread's next call overwrites."""
        if not self._has_run:
            # OpenVINO's bindings set up static tables at first use, and meanwhile give up the interpreter's
            # lock. A second thread that arrives then keeps that lock and waits for the tables, for ever.
            with _first_call:
                output = self._run(inputs)
                self._has_run = True
                return output
        return self._run(inputs)

    def _run(self, inputs: tuple[NDArray[Any], ...]) -> Floats:
        if not hasattr(self._of_thread, "request"):
            self._of_thread.request = self._compiled.create_infer_request()
        return np.asarray(
            self._of_thread.request.infer(list(inputs), share_inputs=True, share_outputs=True)[0]
        )


def open_network(
    path: Path,
    *,
    precision: Precision = "f32",
    shape: tuple[int, ...] | None = None,
    callers: int = 1,
) -> Network:
    """Compile an ONNX file for this CPU.

    A fixed input `shape` runs faster than a free one. The cores are divided among `callers` threads.
    "i8" needs x86 and a file that holds its convolutions' ranges, and otherwise means "f32".
    """
    with _blaming(path):
        graph = _core().read_model(path)
        if shape:
            graph.reshape(list(shape))
        if precision == "i8" and can_quantise(graph):
            quantise(graph)
        return _compile(graph, "f32" if precision == "i8" else precision, callers)


def runs_in_eight_bits(path: Path) -> bool:
    with _blaming(path):
        return can_quantise(_core().read_model(path))


def compile_graph(build: Callable[[Any], Any]) -> Network:
    """Compile, in float32, the graph that `build` makes when given the `openvino` module."""
    _core()
    return _compile(build(sys.modules["openvino"]), "f32", 1)


def lower_precision() -> Precision | None:
    """The 16-bit format that this CPU computes in natively, if any."""
    abilities = _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return "bf16" if "BF16" in abilities else "f16" if "FP16" in abilities else None


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def side_by_side(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` on each item, with a thread for each core."""
    with ThreadPoolExecutor(usable_cores()) as threads:
        return list(threads.map(work, items))


@functools.cache
def has_cuda() -> bool:
    """Looks for the driver first, to spare machines without one the seconds that importing torch takes."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def torch_device() -> torch.device:
    import torch

    return torch.device("cuda" if has_cuda() else "cpu")


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise ModelError(f"{path}: not a network that can be run; the file may be damaged") from error


def _compile(graph: Any, precision: Precision, callers: int) -> Network:
    settings = {
        "INFERENCE_PRECISION_HINT": precision,
        "NUM_STREAMS": callers,
        "INFERENCE_NUM_THREADS": usable_cores(),
        "ENABLE_CPU_PINNING": False,  # The tile server shares these cores.
    }
    return Network(_core().compile_model(graph, "CPU", settings))


@functools.cache
def _core() -> Any:
    # OpenVINO imports its model converter if it can, and the converter reports usage over the network and
    # writes an id to the home folder. A None entry in sys.modules makes that one import fail.
    converter = "openvino.tools.ovc"
    with _importing:
        modules: dict[str, Any] = sys.modules
        modules.setdefault(converter, None)
        try:
            return importlib.import_module("openvino").Core()
        finally:
            if modules[converter] is None:
                del modules[converter]
