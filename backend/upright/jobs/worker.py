"""A restartable, low-priority process that runs tasks."""

import contextlib
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from upright.errors import UprightError
from upright.jobs.priority import give_way
from upright.jobs.task import Task, run_task
from upright.runtime.folders import Folders

_log = logging.getLogger(__name__)


class WorkerDiedError(UprightError):
    """The process ended in the middle of a task."""


class Worker:
    """Runs one task at a time. The process starts on first use, and again after it dies."""

    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self._lock = threading.Lock()
        self._running: tuple[BaseProcess, Any] | None = None

    def start(self) -> Any:
        with self._lock:
            if self._running is None or not self._running[0].is_alive():
                # Not fork: the server has threads, and so do the inference engines.
                context = multiprocessing.get_context("spawn")
                ours, theirs = context.Pipe()
                process = context.Process(target=_serve, args=(theirs, self._folders), daemon=True)
                process.start()
                theirs.close()
                self._running = process, ours
            return self._running[1]

    def run(self, task: Task, on_step: Callable[[Any], None]) -> None:
        pipe = self.start()
        try:
            pipe.send(task)
            while (reply := pipe.recv())[0] == "step":
                on_step(reply[1])
        except (EOFError, OSError) as error:
            self.stop()
            raise WorkerDiedError("The analysis process stopped unexpectedly") from error
        if reply[0] == "failed":
            raise reply[1]

    def stop(self) -> None:
        with self._lock:
            if self._running is not None:
                self._running[0].kill()
                self._running[0].join()
                self._running = None


def exit_with_parent() -> None:
    """Make sure that this process does not outlive a parent that was killed."""
    parent = multiprocessing.parent_process()

    def watch() -> None:
        if parent is not None:
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _serve(pipe: Connection, folders: Folders) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent, which stops us
    exit_with_parent()
    give_way()
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            task = pipe.recv()
            try:
                run_task(task, folders, lambda step: pipe.send(("step", step)))
            except UprightError as error:
                pipe.send(("failed", error))
            except Exception as error:
                _log.exception("A task failed")
                pipe.send(
                    ("failed", UprightError(f"Analysis failed with {type(error).__name__}; see the log"))
                )
            else:
                pipe.send(("done", None))
