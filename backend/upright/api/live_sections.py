"""Sections, angles and matches for the cases that tabs have open."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from cachetools import TTLCache

from upright.api.events import Events, SlideChanged
from upright.api.library import Library
from upright.api.records import SlideRecord
from upright.api.sections import Block, SlideTask
from upright.errors import UprightError
from upright.jobs.alignment_tasks import MatchSections
from upright.jobs.scheduler import Priority, Scheduler
from upright.jobs.section_tasks import LoadBuiltIns
from upright.jobs.task import Task
from upright.jobs.worker import Worker
from upright.runtime import cache

# After this a failed task is tried again, as its cause, such as a full disk, may have passed.
RETRY_AFTER_S = 30


class LiveSections:
    def __init__(self, library: Library, events: Events, on_upright: Callable[[SlideRecord], None]) -> None:
        self._library, self._events, self._on_upright = library, events, on_upright
        self.worker = Worker(library.lab.folders)
        self.scheduler = Scheduler(self.worker, self)
        self._lock = threading.Lock()
        self._failures: TTLCache[Task, str] = TTLCache(1024, RETRY_AFTER_S)
        self._awaited: set[str] = set()

    def want(self, owner: Hashable, case_ids: Sequence[str]) -> None:
        def plan() -> Task | None:
            task = next(filter(None, map(self._next_task, case_ids)), None)
            if case_ids and (task is None or isinstance(task, MatchSections)):
                for block in self._blocks(case_ids[0])[:1]:
                    self._on_upright(block.slides[0].record)
            return task

        self.scheduler.want(owner, Priority.IN_VIEW, plan)

    def warm_up(self) -> None:
        self.scheduler.prepare(LoadBuiltIns())

    def failure(self, block: Block, slide_id: str) -> str | None:
        with self._lock:
            reasons = [self._failures.get(task) for task in block.missing if task.slide.id == slide_id]
        return next(filter(None, reasons), None)

    def note_shown(self, block: Block) -> None:
        """Someone was shown an unfinished block, and must hear when it is done, whichever process does it."""
        with self._lock:
            self._awaited.update(task.slide.id for task in block.missing)
        if block.missing:
            self.scheduler.reconsider()

    def stepped(self, task: Task, step: Any) -> None:
        pass

    def finished(self, task: Task, error: UprightError | None) -> None:
        if not isinstance(task, SlideTask):
            return
        if error:
            with self._lock:
                self._failures[task] = str(error)
        self._events.add(SlideChanged(task.slide.id))

    def _blocks(self, case_id: str) -> list[Block]:
        case = self._library.cases().get(case_id)
        return self._library.blocks(self._library.open_case(case)) if case else []

    def _next_task(self, case_id: str) -> Task | None:
        blocks = self._blocks(case_id)
        missing = [task for block in blocks for task in block.missing]
        slide_ids = {slide.record.id for block in blocks for slide in block.slides}
        for slide_id in slide_ids:
            cache.note_use(self._library.lab.folders, slide_id)
        with self._lock:
            ready = (slide_ids - {task.slide.id for task in missing}) & self._awaited
            self._awaited -= ready
            missing = [task for task in missing if task not in self._failures]
        for slide_id in ready:
            self._events.add(SlideChanged(slide_id))
        # Every slide is upright before any is registered.
        return min(missing, key=lambda task: isinstance(task, MatchSections), default=None)
