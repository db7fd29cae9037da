"""Nuclei for the fields that tabs have in view, and for regions that users ask for."""

import math
import threading
from collections import deque
from collections.abc import Hashable, Sequence
from typing import Any

import shapely
from cachetools import LRUCache, TTLCache
from shapely.geometry.base import BaseGeometry

from upright.api.events import AnalysisFailed, Events, Job, NucleiArrived
from upright.api.library import Library
from upright.api.live_sections import RETRY_AFTER_S
from upright.api.long_jobs import LongJobs
from upright.api.nuclei import SlideNuclei
from upright.api.pieces import slide_outlines
from upright.api.records import SlideRecord
from upright.errors import UprightError
from upright.jobs.nuclei_tasks import DetectNuclei, WarmUp
from upright.jobs.scheduler import Priority, Scheduler
from upright.jobs.task import Task
from upright.jobs.worker import Worker
from upright.nuclei.records import Chunk
from upright.runtime.engine import has_cuda, usable_cores

Field = tuple[SlideRecord, SlideNuclei, Sequence[Chunk]]


class LiveNuclei:
    def __init__(self, library: Library, events: Events, jobs: LongJobs) -> None:
        self._lab, self._events, self._jobs = library.lab, events, jobs
        self.scheduler = Scheduler(Worker(library.lab.folders), self)
        self._lock = threading.Lock()
        self._failures: TTLCache[tuple[str, Chunk], str] = TTLCache(65536, RETRY_AFTER_S)
        self._announced: TTLCache[tuple[str, Chunk], bool] = TTLCache(65536, 2)
        self._places: LRUCache[tuple[Hashable, str], Chunk] = LRUCache(1024)
        self._arrived: set[Chunk] = set()

    def want(self, owner: Hashable, fields: Sequence[Field]) -> None:
        """The fields first; then, in idle time, the rest of the sections that they show."""
        queues = deque((nuclei, deque(chunks)) for _, nuclei, chunks in fields)
        with self._lock:
            # A field that is complete asks for no more chunks, so its place is remembered.
            self._places.update({(owner, n.store.key): chunks[0] for _, n, chunks in fields if chunks})
            places = [(record, n, self._places.get((owner, n.store.key))) for record, n, _ in fields]
        surroundings = (self._surroundings(record, n, place) for record, n, place in places if place)
        idle_queues: deque[tuple[SlideNuclei, deque[Chunk]]] = deque()

        def in_view() -> Task | None:
            queues.rotate(-1)  # side by side, every pane fills at once
            return next(filter(None, (self._next_task(*queue, announce=True) for queue in queues)), None)

        def around() -> Task | None:
            idle_queues.extend(surroundings)
            return next(filter(None, (self._next_task(*queue) for queue in idle_queues)), None)

        self.scheduler.want(owner, Priority.IN_VIEW, in_view)
        self.scheduler.want(owner, Priority.IDLE, around)

    def warm_up(self, record: SlideRecord) -> None:
        self.scheduler.prepare(WarmUp(self._lab.model("nuclei"), record.ref))

    def compute(self, nuclei: SlideNuclei, region: BaseGeometry) -> Job:
        subject = nuclei.store.key, region.wkb
        if running := self._jobs.running(subject):
            return running
        chunks = nuclei.chunks(region)
        done = nuclei.store.done()
        # Cached chunks first: they leave at once, and what is still queued is then what is left to do.
        queue = deque(sorted(chunks, key=lambda chunk: chunk not in done))
        job = self._jobs.start("Nuclei", len(chunks), cancel=self.scheduler.drop, subject=subject)

        def plan() -> Task | None:
            task = self._next_task(nuclei, queue)
            self._jobs.update(job.id, done=len(chunks) - len(queue))
            if task is None:
                reason = queue and (
                    self._failure(nuclei, queue[0]) or "Part of this region could not be computed"
                )
                self._jobs.update(job.id, state="failed" if queue else "done", message=reason or "")
                self.scheduler.drop(job.id)
            return task

        self.scheduler.want(job.id, Priority.REQUESTED, plan)
        return job

    def stepped(self, task: Task, step: Any) -> None:
        assert isinstance(task, DetectNuclei)
        self._arrived.add(step)
        self._announce(task.slide.id, task.store_key, step)

    def finished(self, task: Task, error: UprightError | None) -> None:
        arrived, self._arrived = self._arrived, set()
        if error and isinstance(task, DetectNuclei):
            # Chunks are done in order, so the first that did not arrive is the one that failed.
            culprit = next((chunk for chunk in task.chunks if chunk not in arrived), task.chunks[0])
            with self._lock:
                self._failures[task.store_key, culprit] = str(error)
            self._events.add(AnalysisFailed(task.slide.id, str(error)))

    def _next_task(self, nuclei: SlideNuclei, queue: deque[Chunk], announce: bool = False) -> Task | None:
        """Chunks leave the queue only once they are there; one that failed lately is passed over."""
        batch: list[Chunk] = []
        failed: list[Chunk] = []
        while queue and len(batch) < _chunks_a_task():
            chunk = queue.popleft()
            if nuclei.store.has(chunk):
                if announce:  # another process may have computed it since the tab last looked
                    self._announce(nuclei.slide.id, nuclei.store.key, chunk)
            else:
                (failed if self._failure(nuclei, chunk) else batch).append(chunk)
        queue.extend(failed)
        queue.extendleft(reversed(batch))
        return nuclei.task(batch) if batch else None

    def _surroundings(
        self, record: SlideRecord, nuclei: SlideNuclei, place: Chunk
    ) -> tuple[SlideNuclei, deque[Chunk]]:
        """What is missing of the sections at a place, nearest first."""
        square = nuclei.store.grid.squares([place])[0]
        outlines = [piece.outline for piece in slide_outlines(self._lab, record).pieces]
        touched = shapely.union_all([outline for outline in outlines if outline.intersects(square)])
        missing = set(nuclei.chunks(touched)) - nuclei.store.done()
        return nuclei, deque(sorted(missing, key=lambda chunk: (math.dist(chunk, place), chunk)))

    def _failure(self, nuclei: SlideNuclei, chunk: Chunk) -> str | None:
        with self._lock:
            return self._failures.get((nuclei.store.key, chunk))

    def _announce(self, slide_id: str, key: str, chunk: Chunk) -> None:
        with self._lock:
            if (key, chunk) in self._announced:
                return
            self._announced[key, chunk] = True
        self._events.add(NucleiArrived(slide_id, key, chunk))


def _chunks_a_task() -> int:
    """Few enough that a new field waits only briefly, and enough to keep the GPU or every core busy."""
    return 48 if has_cuda() else usable_cores() + 1
