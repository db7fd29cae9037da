"""The peak memory of other processes, from Linux's high-water marks."""

import re
import threading
from contextlib import suppress
from pathlib import Path

import psutil


class PeakMemory:
    """Of a process and its descendants together, while the block runs."""

    def __init__(self, process: psutil.Process) -> None:
        self._process, self._ended = process, threading.Event()
        self._watcher = threading.Thread(target=self._watch)
        self._peaks_kib: dict[int, int] = {}

    @property
    def mb(self) -> float:
        return sum(self._peaks_kib.values()) * 1024 / 1e6

    def __enter__(self) -> "PeakMemory":
        for member in self._members():
            with suppress(OSError):
                Path(f"/proc/{member.pid}/clear_refs").write_text("5")  # forgets the earlier peak
        self._watcher.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._ended.set()
        self._watcher.join()
        self._look()

    def _watch(self) -> None:
        while not self._ended.wait(0.05):
            self._look()

    def _look(self) -> None:
        for member in self._members():
            with suppress(OSError, IndexError):  # it has just ended
                status = Path(f"/proc/{member.pid}/status").read_text()
                self._peaks_kib[member.pid] = int(re.findall(r"VmHWM:\s*(\d+)", status)[0])

    def _members(self) -> list[psutil.Process]:
        try:
            return [self._process, *self._process.children(recursive=True)]
        except psutil.NoSuchProcess:
            return []
