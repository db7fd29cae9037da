"""Make this process give way to the server and the browser, without starving on a busy machine."""

import ctypes
import os
import platform
import struct
import sys

import psutil

_NICENESS = 10
_SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}  # Python has no wrapper for it.
_LONGEST_SLICE_NS = 100_000_000


def give_way() -> None:
    """Threads that are started later inherit it."""
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
        return
    niceness = os.nice(_NICENESS)
    if sys.platform == "linux" and (call := _SCHED_SETATTR.get(platform.machine())):
        # Niceness shares out time, yet a request would wait for the end of the running slice. From Linux
        # 6.12 a task with a shorter slice cuts in at once, so this one asks for the longest.
        settings = struct.pack("IIQiIQQQ", 48, os.SCHED_BATCH, 0, niceness, 0, _LONGEST_SLICE_NS, 0, 0)
        ctypes.CDLL(None).syscall(call, 0, settings, 0)
