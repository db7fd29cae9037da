"""The list of jobs that users started, with their progress and a way to cancel each."""

import dataclasses
import secrets
import threading
from collections.abc import Callable, Hashable
from typing import Any

from upright.api.events import Events, Job, JobChanged
from upright.errors import NotFoundError

_FINISHED_KEPT = 20


class LongJobs:
    def __init__(self, events: Events) -> None:
        self._events = events
        self._jobs: dict[str, tuple[Job, Callable[[str], None], Hashable]] = {}
        self._lock = threading.Lock()

    def all(self) -> list[Job]:
        with self._lock:
            return [job for job, *_ in self._jobs.values()]

    def running(self, subject: Hashable) -> Job | None:
        with self._lock:
            jobs = [job for job, _, its_subject in self._jobs.values() if its_subject == subject]
        return next((job for job in jobs if job.state == "running"), None)

    def start(self, label: str, total: int, cancel: Callable[[str], None], subject: Hashable = None) -> Job:
        job = Job(secrets.token_hex(6), label, total=total)
        with self._lock:
            finished = [old for old, *_ in self._jobs.values() if old.state != "running"]
            for old in finished[:-_FINISHED_KEPT]:
                del self._jobs[old.id]
            self._jobs[job.id] = job, cancel, subject
            self._events.add(JobChanged(job))
        return job

    def update(self, job_id: str, **changes: Any) -> None:
        """A job that has ended stays as it ended."""
        with self._lock:
            job, cancel, subject = self._jobs[job_id]
            if job.state == "running" and (changed := dataclasses.replace(job, **changes)) != job:
                self._jobs[job_id] = changed, cancel, subject
                self._events.add(JobChanged(changed))

    def cancel(self, job_id: str) -> None:
        if job_id not in self._jobs:
            raise NotFoundError("There is no such job")
        self.update(job_id, state="cancelled")
        self._jobs[job_id][1](job_id)
