"""The stores and models that everything else in the API works with."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, TypeVar

from cachetools import LRUCache

from upright.api.models import Models
from upright.errors import NotFoundError, StoreError
from upright.jobs.loaded import ModelRef
from upright.jobs.task import Task, run_task
from upright.runtime.folders import Folders
from upright.runtime.plugins import Group, plugin_names
from upright.runtime.registry import Kind
from upright.workspace.annotations import Annotations
from upright.workspace.corrections import Corrections
from upright.workspace.database import Database
from upright.workspace.section_ids import SectionIds

_PLUGIN_GROUPS: dict[Kind, Group] = {
    "orientation": "upright.orientation_models",
    "nuclei": "upright.nuclei_models",
}


class Partial(Protocol):
    """What is known so far, with the tasks that would complete it."""

    @property
    def missing(self) -> Sequence[Task]: ...


State = TypeVar("State", bound=Partial)
Value = TypeVar("Value")


@dataclass(frozen=True)
class Choices:
    """Models by name, plugin name or folder. None follows the default that `upright models` sets."""

    finder: str | None = None
    orientation: str | Path | None = None
    nuclei: str | Path | None = None
    views: int | None = None


class Lab:
    def __init__(self, folders: Folders, choices: Choices | None = None) -> None:
        choices = choices or Choices()
        self.folders = folders
        self.models = Models(folders)
        if choices.finder and choices.finder not in plugin_names("upright.section_finders"):
            raise NotFoundError(f"no installed plugin offers a section finder named {choices.finder}")
        self.finder = ModelRef(plugin=choices.finder)
        names: dict[Kind, str | Path | None] = {"orientation": choices.orientation, "nuclei": choices.nuclei}
        self._chosen = {kind: self._named(kind, name) for kind, name in names.items() if name}
        self._views = choices.views
        self.database = Database(folders.work)
        self.corrections = Corrections(self.database)
        self.section_ids = SectionIds(self.database)
        self.annotations = Annotations(self.database)
        self._remembered: LRUCache[Hashable, Any] = LRUCache(512)
        self._lock = threading.Lock()

    def model(self, kind: Kind) -> ModelRef:
        model = self._chosen.get(kind) or ModelRef.at(self.models.folder(kind))
        return replace(model, views=self._views) if kind == "nuclei" else model

    def remember(self, key: Hashable, compute: Callable[[], Value], *, afresh: bool = False) -> Value:
        """Keep a value whose key says everything that it depends on. None is computed again each time."""
        with self._lock:
            value: Value | None = self._remembered.get(key)
        if value is None or afresh:
            value = compute()
            with self._lock:
                self._remembered[key] = value
        return value

    def complete(self, look: Callable[[], State]) -> State:
        """Run in this process whatever `look` finds missing, until nothing is."""
        tried: set[Task] = set()
        while (state := look()).missing:
            task = state.missing[0]
            if task in tried:
                raise StoreError(f"{self.folders.cache}: a result vanished from the cache as it was written")
            tried.add(task)
            run_task(task, self.folders)
        return state

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Lab:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _named(self, kind: Kind, name: str | Path) -> ModelRef:
        if isinstance(name, str) and name in plugin_names(_PLUGIN_GROUPS[kind]):
            return ModelRef(plugin=name)
        return ModelRef.at(self.models.folder(kind, name))
