"""Decide what a worker does next.

Nothing is queued. Each owner, such as a tab, leaves a plan that is asked for its next task at the moment the
worker is free, so work that nobody wants any more is never started.
"""

import itertools
import logging
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import Any, Protocol

from upright.errors import UprightError
from upright.jobs.task import Task
from upright.jobs.worker import WorkerDiedError

_log = logging.getLogger(__name__)
_ATTEMPTS = 3

Plan = Callable[[], Task | None]


class Priority(IntEnum):
    IN_VIEW = 0
    REQUESTED = 1
    IDLE = 2


class Runner(Protocol):
    def run(self, task: Task, on_step: Callable[[Any], None]) -> None: ...
    def stop(self) -> None: ...


class Listener(Protocol):
    def stepped(self, task: Task, step: Any) -> None: ...
    def finished(self, task: Task, error: UprightError | None) -> None: ...


@dataclass
class _Demand:
    plan: Plan
    served: int = -1
    idle_since: int = -1


class Scheduler:
    def __init__(self, runner: Runner, listener: Listener) -> None:
        self._runner, self._listener = runner, listener
        self._demands: dict[tuple[Hashable, Priority], _Demand] = {}
        self._changed = threading.Condition()
        self._prepared: Task | None = None
        self._generation = 0
        self._turns = itertools.count()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def want(self, owner: Hashable, priority: Priority, plan: Plan) -> None:
        """Replace the owner's plan. It keeps its place in line, so asking often gains nothing."""
        with self._changed:
            self._demands.setdefault((owner, priority), _Demand(plan)).plan = plan
            self.reconsider()

    def prepare(self, task: Task) -> None:
        """Run the task in idle time, once however often in a row it is asked for."""
        with self._changed:
            if task != self._prepared:
                self._prepared, once = task, iter([task])
                self.want(self, Priority.IDLE, lambda: next(once, None))

    def drop(self, owner: Hashable) -> None:
        with self._changed:
            for priority in Priority:
                self._demands.pop((owner, priority), None)

    def reconsider(self) -> None:
        """Ask again the plans that had nothing to do."""
        with self._changed:
            self._generation += 1
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed.set()
            self._changed.notify()
        while self._thread.is_alive():
            self._runner.stop()
            self._thread.join(0.05)
        self._runner.stop()

    def _work(self) -> None:
        while turn := self._next_turn():
            demand, generation = turn
            try:
                if task := demand.plan():
                    demand.served = next(self._turns)
                    on_step = partial(self._listener.stepped, task)
                    self._listener.finished(task, run_patiently(self._runner, task, self._closed, on_step))
                    continue
            except UprightError:
                pass  # such as a slide that has gone; whoever asks for it is told why
            except Exception:
                _log.exception("Planning failed")
            demand.idle_since = generation

    def _next_turn(self) -> tuple[_Demand, int] | None:
        with self._changed:
            while not self._closed.is_set():
                waiting = [(key[1], d) for key, d in self._demands.items() if d.idle_since < self._generation]
                if waiting:
                    return min(waiting, key=lambda pair: (pair[0], pair[1].served))[1], self._generation
                self._changed.wait()
        return None


def run_patiently(
    runner: Runner, task: Task, closed: threading.Event, on_step: Callable[[Any], None] = lambda _: None
) -> UprightError | None:
    """Return the failure, if any. A worker that dies gets more chances, as the task may not be to blame."""
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            runner.run(task, on_step)
            break
        except UprightError as error:
            if not isinstance(error, WorkerDiedError) or not attempts_left or closed.is_set():
                return error
    return None
