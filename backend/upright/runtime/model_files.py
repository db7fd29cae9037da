"""Copying and unpacking a model's files: within limits, and never outside the target folder."""

import zipfile
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

from upright.errors import ModelError, TooLargeError

# Takes (done, total, message), and may raise to cancel.
Progress = Callable[[int, int, str], None]

BUILT_IN_WEIGHTS = Path(__file__).parents[1] / "weights"
NETWORK_FILE = "network.onnx"

MAX_MODEL_BYTES = 8 << 30
MAX_MODEL_FILES = 2000
BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class _Source:
    name: str
    size_bytes: int
    open: Callable[[], IO[Any]]


def inside(folder: Path, name: str) -> Path:
    """Where a file that someone else named goes."""
    path = (folder / name).resolve()
    if folder.resolve() not in path.parents:
        raise ModelError(f"{name!r}: this file name leads outside the model's folder")
    return path


def folder_size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def copy_files(folder: Path, files: Iterable[Path], target: Path, progress: Progress) -> None:
    """Copy files that lie under `folder` to the same places under `target`."""
    sources = (
        _Source(path.relative_to(folder).as_posix(), path.stat().st_size, partial(path.open, "rb"))
        for path in files
        if path.is_file()
    )
    _write_all(str(folder), sources, target, progress, "Copying")


def unzip(archive: Path, folder_name: str, target: Path, progress: Progress) -> None:
    """Unpack one folder of a zip file. zipfile checks each CRC, and reads no more than the stated size."""
    try:
        with zipfile.ZipFile(archive) as opened:
            sources = [
                _Source(member.filename.split("/", 1)[1], member.file_size, partial(opened.open, member))
                for member in opened.infolist()
                if PurePosixPath(member.filename).parent.parts[:1] == (folder_name,) and not member.is_dir()
            ]
            if not sources:
                raise ModelError(f"{archive.name}: holds no folder named {folder_name}")
            _write_all(archive.name, sources, target, progress, "Unpacking")
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise ModelError(f"{archive.name}: not a sound zip file ({error})") from None


def _write_all(origin: str, files: Iterable[_Source], target: Path, progress: Progress, verb: str) -> None:
    sources = list(islice(files, MAX_MODEL_FILES + 1))
    total, done = sum(source.size_bytes for source in sources), 0
    if len(sources) > MAX_MODEL_FILES or total > MAX_MODEL_BYTES:
        raise TooLargeError(
            f"{origin}: a model may hold at most {MAX_MODEL_FILES} files and {MAX_MODEL_BYTES >> 30} GiB"
        )
    for source in sources:
        path = inside(target, source.name)
        path.parent.mkdir(parents=True, exist_ok=True)
        with source.open() as reader, path.open("wb") as writer:
            while block := reader.read(BLOCK_BYTES):
                done += writer.write(block)
                progress(done, total, f"{verb} {source.name}")
