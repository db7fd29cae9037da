"""The installed models: one folder each, which appears and disappears whole."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from upright.errors import InputError, ModelError, NotFoundError, StoreError
from upright.runtime.files import replacing

Kind = Literal["orientation", "nuclei"]

FORMAT = 1
RECORD_FILE = "installed.json"
_NAME = re.compile(r"\w[\w.+-]{0,79}")


@dataclass(frozen=True)
class SelfTest:
    passed: bool
    summary: str
    timing: str


class Stored(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT


class Installed(Stored, frozen=True):
    kind: Kind
    source: str
    licence: str
    size_bytes: int
    passed: bool
    self_test: str
    timing: str


class Choice(Stored, frozen=True):
    name: str


StoredT = TypeVar("StoredT", bound=Stored)


class Registry:
    def __init__(self, root: Path) -> None:
        self.root = root

    def installed(self) -> dict[str, Installed]:
        names = sorted(path.parent.name for path in self.root.glob(f"*/{RECORD_FILE}"))
        return {name: record for name in names if (record := self.record(name))}

    def record(self, name: str) -> Installed | None:
        return _read(self.root / name / RECORD_FILE, Installed) if _NAME.fullmatch(name) else None

    def default(self, kind: Kind) -> str | None:
        """The chosen model's name, while it is installed."""
        choice = _read(self._choice_file(kind), Choice)
        record = self.record(choice.name) if choice else None
        return choice.name if choice and record and record.kind == kind else None

    def set_default(self, kind: Kind, name: str | None) -> None:
        if name is None:
            self._choice_file(kind).unlink(missing_ok=True)
        else:
            _write(self._choice_file(kind), Choice(name))

    @contextmanager
    def installing(self, name: str) -> Iterator[Path]:
        """Yield an empty folder to fill and `describe`; it becomes the model only if the block finishes."""
        if not _NAME.fullmatch(name):
            raise InputError(f"'{name}' cannot name a model: use up to 80 letters, digits and . _ + -")
        with self._alone():
            if self.record(name):
                raise ModelError(f"a model named {name} is already installed; remove it first")
            self._delete(name)  # a folder whose record is damaged
            with replacing(self.root / name) as draft:
                draft.mkdir()
                yield draft

    def describe(self, draft: Path, record: Installed) -> None:
        _write(draft / RECORD_FILE, record)

    def remove(self, name: str) -> None:
        with self._alone():
            if not self.record(name):
                raise NotFoundError(f"no model named {name} is installed")
            self._delete(name)

    def _delete(self, name: str) -> None:
        for choice_file in self.root.glob(".default-*.json"):
            if _read(choice_file, Choice) == Choice(name):
                choice_file.unlink()
        if (self.root / name).exists():
            # Renamed first, so that a kill leaves no partial model under its name.
            shutil.rmtree((self.root / name).rename(self.root / ".draft-removed"))

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """One change at a time, which makes any draft lying here the remains of a killed one."""
        from filelock import FileLock, Timeout

        self.root.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.root / ".lock").acquire(blocking=False)
        except Timeout:
            raise ModelError("another model is being installed; try again when it has finished") from None
        with lock:
            for leftover in self.root.glob(".draft-*/"):
                shutil.rmtree(leftover, ignore_errors=True)
            yield

    def _choice_file(self, kind: Kind) -> Path:
        return self.root / f".default-{kind}.json"


def _read(path: Path, shape: type[StoredT]) -> StoredT | None:
    """None if the file is missing or damaged."""
    try:
        content = path.read_bytes()
        if msgspec.json.decode(content, type=Stored).format > FORMAT:
            raise StoreError(f"{path}: written by a newer Upright")
        return msgspec.json.decode(content, type=shape)
    except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
        return None


def _write(path: Path, value: Stored) -> None:
    with replacing(path) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(value)))
