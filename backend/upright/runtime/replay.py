"""Work that a CUDA GPU records once, and then replays with one call where Python would make a thousand."""

from collections.abc import Callable

import torch


class Replayed:
    """`work` must take all that changes from tensors on the device. Off a GPU it is simply called."""

    def __init__(self, work: Callable[[], torch.Tensor], device: torch.device, rehearsals: int) -> None:
        self._work, self._rehearsals = work, rehearsals
        self._stream = torch.cuda.Stream() if device.type == "cuda" else None
        self._recording: torch.cuda.CUDAGraph | None = None

    def __call__(self) -> torch.Tensor:
        """The next call may overwrite the result."""
        if self._stream is None:
            return self._work()
        if self._rehearsals:  # In which kernels are chosen, and caches filled.
            self._rehearsals -= 1
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream), torch.backends.cudnn.flags(enabled=True, benchmark=True):
                result = self._work()
            torch.cuda.current_stream().wait_stream(self._stream)
            return result
        if self._recording is None:
            self._recording = torch.cuda.CUDAGraph()
            with (
                torch.backends.cudnn.flags(enabled=True, benchmark=True),
                torch.cuda.graph(self._recording, stream=self._stream, capture_error_mode="thread_local"),
            ):
                self._result = self._work()
        self._recording.replay()
        return self._result
