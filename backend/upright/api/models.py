"""Listing, installing and choosing models."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from upright.errors import InputError, ModelError, NotFoundError
from upright.runtime.folders import Folders
from upright.runtime.model_files import BUILT_IN_WEIGHTS, Progress, copy_files, folder_size
from upright.runtime.published import PUBLISHED, HubRepository, Published
from upright.runtime.registry import Installed, Kind, Registry

BUILT_IN: dict[str, Kind] = {f"built-in-{kind}": kind for kind in get_args(Kind)}


@dataclass(frozen=True)
class ModelListing:
    name: str
    kind: Kind
    source: str
    licence: str
    size_bytes: int  # an estimate of the download until it is installed
    installed: bool = True
    built_in: bool = False
    default: bool = False
    timing: str | None = None
    passed: bool | None = None
    self_test: str | None = None


def _quietly(_done: int, _total: int, _message: str) -> None:
    pass


class Models:
    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self._registry = Registry(folders.models)

    def list(self) -> list[ModelListing]:
        """Built-in, installed, then those that can be pulled. Asks no server."""
        installed = self._registry.installed()
        return [
            *(self._built_in_listing(name) for name in BUILT_IN),
            *(self._installed_listing(name, record) for name, record in installed.items()),
            *(
                ModelListing(name, model.kind, model.source.url, model.licence, model.size_bytes, False)
                for name, model in PUBLISHED.items()
                if name not in installed
            ),
        ]

    def folder(self, kind: Kind, name_or_dir: str | Path | None = None) -> Path | None:
        """The folder of the named, given or default model. None means the built-in one."""
        if name_or_dir is None:
            default = self._registry.default(kind)
            return self._registry.root / default if default else None
        name = str(name_or_dir)
        if name == "built-in" or BUILT_IN.get(name) == kind:
            return None
        if name not in BUILT_IN and not self._registry.record(name) and Path(name).is_dir():
            return Path(name).resolve()
        if self._kind_of(name) != kind:
            raise InputError(f"{name} is a model for {self._kind_of(name)}, not for {kind}")
        return self._registry.root / name

    def pull(self, name: str, progress: Progress = _quietly) -> ModelListing:
        """Download, verify, self-test and install a published model."""
        if name not in PUBLISHED:
            raise NotFoundError(f"no published model is named {name}; `upright models list` shows them")
        model = PUBLISHED[name]
        return self._install(
            name,
            model.kind,
            lambda draft: _download(model, draft, progress),
            model.source.url,
            model.licence,
            progress,
        )

    def add(self, path: str | Path, progress: Progress = _quietly, name: str | None = None) -> ModelListing:
        """Copy, self-test and install the model in a folder, by default under the folder's name."""
        from upright.api.model_checks import recognise

        folder = Path(path).expanduser().resolve()
        kind, files = recognise(folder)
        name = name or re.sub(r"[^\w.+-]+", "-", folder.name).strip(".+-")
        if name == "built-in" or name in BUILT_IN:
            raise InputError(f"{folder}: the name {name} is taken; give the model another")
        return self._install(
            name,
            kind,
            lambda draft: copy_files(folder, files, draft, progress),
            str(folder),
            "as its makers state",
            progress,
        )

    def remove(self, name: str) -> None:
        """If it was the default, the built-in model takes over."""
        if name in BUILT_IN:
            raise InputError(f"{name} is part of Upright and cannot be removed")
        self._registry.remove(name)

    def set_default(self, name: str) -> ModelListing:
        self._registry.set_default(self._kind_of(name), None if name in BUILT_IN else name)
        return next(listing for listing in self.list() if listing.name == name)

    def _install(
        self,
        name: str,
        kind: Kind,
        fill: Callable[[Path], None],
        source: str,
        licence: str,
        progress: Progress,
    ) -> ModelListing:
        from upright.api.model_checks import check, is_published_vit

        with self._registry.installing(name) as draft:
            try:
                fill(draft)
                result = check(kind, draft, self._folders, progress)
            except ModelError as error:
                cause = str(error).replace(str(draft), source).replace(draft.name, name)
                raise ModelError(f"{cause} (nothing was installed)") from error
            record = Installed(
                kind, source, licence, folder_size(draft), result.passed, result.summary, result.timing
            )
            self._registry.describe(draft, record)
        if result.passed and is_published_vit(self._registry.root / name):
            self._registry.set_default(kind, name)
        return self._installed_listing(name, record)

    def _kind_of(self, name: str) -> Kind:
        if name in BUILT_IN:
            return BUILT_IN[name]
        if record := self._registry.record(name):
            return record.kind
        if name in PUBLISHED:
            raise NotFoundError(f"{name} is not installed; run `upright models pull {name}`")
        raise NotFoundError(f"no model is named {name}; `upright models list` shows them")

    def _built_in_listing(self, name: str) -> ModelListing:
        kind = BUILT_IN[name]
        is_default = self._registry.default(kind) is None
        size_bytes = folder_size(BUILT_IN_WEIGHTS / kind)
        return ModelListing(
            name, kind, "part of Upright", "MIT", size_bytes, built_in=True, default=is_default
        )

    def _installed_listing(self, name: str, record: Installed) -> ModelListing:
        return ModelListing(
            name,
            record.kind,
            record.source,
            record.licence,
            record.size_bytes,
            default=self._registry.default(record.kind) == name,
            timing=record.timing,
            passed=record.passed,
            self_test=record.self_test,
        )


def _download(model: Published, draft: Path, progress: Progress) -> None:
    from upright.orientation.vit.download import download_best_ensembles
    from upright.runtime.downloads import download_archives

    if isinstance(model.source, HubRepository):
        download_best_ensembles(model.source, draft, progress)
    else:
        download_archives(model.source, draft, progress)
