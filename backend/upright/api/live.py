"""A library that is being viewed: analysis follows what the open tabs want, and stops when they go."""

import contextlib
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

from upright.api.events import Events, ModelsChanged, News, SlideChanged
from upright.api.library import Library
from upright.api.live_nuclei import Field, LiveNuclei
from upright.api.live_sections import RETRY_AFTER_S, LiveSections
from upright.api.long_jobs import LongJobs
from upright.api.nuclei import SlideNuclei, slide_nuclei
from upright.api.section_images import SectionImages
from upright.api.sections import Block
from upright.errors import UprightError
from upright.nuclei.records import Chunk
from upright.runtime import cache

POLL_S = 20.0
_TAB_GONE_AFTER_S = 45.0
_TABS_KEPT = 1000
_TRIM_EVERY_S = 300.0
_SECTIONS_WAIT_S = 60.0


@dataclass
class _Tab:
    cases: Sequence[str]
    chunks: Sequence[tuple[str, Sequence[Chunk]]]
    heard_at: float
    active: bool = True


class Live:
    """Sections and nuclei have a worker each, so that registering a case never holds up a field in view."""

    def __init__(self, library: Library) -> None:
        self.library, self.lab = library, library.lab
        self.events = Events()
        self.jobs = LongJobs(self.events)
        self.nuclei = LiveNuclei(library, self.events, self.jobs)
        # The nuclei model loads once a case is upright, so as not to take a core from that.
        self.sections = LiveSections(library, self.events, on_upright=self.nuclei.warm_up)
        self.images = SectionImages(library, self._finished_block)
        self._tabs: dict[str, _Tab] = {}
        self._lock = threading.RLock()
        self._closed = threading.Event()
        threading.Thread(target=self._tidy, daemon=True).start()

    def wish(self, tab: str, cases: Sequence[str], chunks: Sequence[tuple[str, Sequence[Chunk]]]) -> None:
        """Everything that the tab wants now, in place of what it wanted before."""
        fields: list[Field] = []
        for slide_id, wanted in chunks:
            with contextlib.suppress(UprightError):  # the tab hears why when it asks about that slide
                record = self.library.record(slide_id)
                nuclei = slide_nuclei(self.lab, record)
                fields.append((record, nuclei, [chunk for chunk in wanted if chunk in nuclei.store.grid]))
        with self._lock:
            self._tabs.pop(tab, None)
            self._tabs[tab] = _Tab(cases, chunks, time.monotonic())
            self.sections.want(tab, cases)
            self.nuclei.want(tab, fields)
            if len(self._tabs) > _TABS_KEPT:
                self._drop(oldest := next(iter(self._tabs)))
                del self._tabs[oldest]

    def news(self, tab: str, cursor: str | None, wait_s: float = POLL_S) -> News:
        if cursor is None:  # a new tab
            self.sections.warm_up()
        if state := self._tabs.get(tab):
            state.heard_at = time.monotonic()
            if not state.active:  # back from sleep
                self.wish(tab, state.cases, state.chunks)
        return self.events.after(cursor, wait_s)

    def adopt_nuclei(self, slide_id: str) -> SlideNuclei:
        """The slide's nuclei, which from now on are any fuller ones that were precomputed with more views."""
        record = self.library.record(slide_id)
        before, now = (slide_nuclei(self.lab, record, afresh=afresh) for afresh in (False, True))
        if now.store.key != before.store.key:
            self.events.add(ModelsChanged())
        return now

    def slide_changed(self, slide_id: str) -> None:
        self.images.forget()
        self.events.add(SlideChanged(slide_id))
        self.sections.scheduler.reconsider()

    def _finished_block(self, slide_id: str) -> Block:
        """For Deep Zoom clients, which have no way to ask again later: wait until the slide is analysed."""
        owner, deadline = object(), time.monotonic() + _SECTIONS_WAIT_S
        try:
            while True:
                cursor = self.events.after(None, 0).cursor
                record = self.library.record(slide_id)
                block = self.library.block_of(record)
                pending = any(task.slide.id == slide_id for task in block.missing)
                if not pending or self.sections.failure(block, slide_id) or time.monotonic() > deadline:
                    return block
                self.sections.want(owner, [record.case_id])
                self.events.after(cursor, 1.0)
        finally:
            self.sections.scheduler.drop(owner)

    def close(self) -> None:
        self._closed.set()
        self.sections.scheduler.close()
        self.nuclei.scheduler.close()

    def _drop(self, tab: str) -> None:
        self._tabs[tab].active = False
        self.sections.scheduler.drop(tab)
        self.nuclei.scheduler.drop(tab)

    def _tidy(self) -> None:
        trimmed_at = -_TRIM_EVERY_S
        while not self._closed.wait(RETRY_AFTER_S / 2):
            now = time.monotonic()
            with self._lock:
                for tab, state in list(self._tabs.items()):
                    if now - state.heard_at > _TAB_GONE_AFTER_S:
                        self._drop(tab)
            self.sections.scheduler.reconsider()
            self.nuclei.scheduler.reconsider()
            if now - trimmed_at > _TRIM_EVERY_S:
                cache.trim(self.lab.folders)
                trimmed_at = now
