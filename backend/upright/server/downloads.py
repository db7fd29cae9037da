"""Files that are written whole before they are sent, so that a failure is an error and not a cut-off file."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from flask import Response

from upright.server.responses import as_download

_BLOCK_BYTES = 1 << 20


def download(name: str, media_type: str, write: Callable[[Path], object]) -> Response:
    folder = tempfile.TemporaryDirectory(prefix="upright-")
    path = Path(folder.name, name)
    try:
        write(path)
    except BaseException:
        folder.cleanup()
        raise

    def blocks() -> Iterator[bytes]:
        with path.open("rb") as file:
            while block := file.read(_BLOCK_BYTES):
                yield block

    response = Response(
        blocks(), content_type=media_type, headers={"Content-Length": str(path.stat().st_size)}
    )
    response.call_on_close(folder.cleanup)
    return as_download(response, name)
