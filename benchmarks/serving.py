"""Start Upright, or a peer, on a free port of this machine."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]
TIATOOLBOX_PYTHON = ROOT / ".venv" / "tiatoolbox" / "bin" / "python"  # made by scripts/check_tiatoolbox.py
TOKEN = "benchmark-token-of-no-value"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Server:
    url: str
    process: psutil.Process
    scratch: Path
    start_s: float = 0.0

    def get(self, path: str, body: object = None, method: str | None = None) -> bytes:
        """With a body, a POST unless told otherwise."""
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, BEARER, method=method)
        with _DIRECT.open(request) as response:
            return response.read()


def upright_serve(path: Path, data: Path) -> list[str | Path]:
    return [sys.executable, "-m", "upright", "serve", path, "--no-browser", "--data-dir", data]


@contextmanager
def serving(command: Sequence[str | Path], folder: Path) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = os.environ | {"SLIDES": str(folder), "UPRIGHT_TOKEN": TOKEN}
    start = time.perf_counter()
    with psutil.Popen(
        [*command, "--port", str(port)],
        cwd=ROOT,
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        server = Server(f"http://127.0.0.1:{port}", process, folder)
        try:
            while not _answers(server):
                if process.poll() is not None:
                    raise RuntimeError(f"{command} stopped")
                time.sleep(0.01)
            server.start_s = time.perf_counter() - start
            _wait_until_idle(process)
            yield server
        finally:
            process.terminate()


def _answers(server: Server) -> bool:
    try:
        server.get("/")
    except urllib.error.HTTPError as error:
        error.close()
    except OSError:
        return False
    return True


def _wait_until_idle(process: psutil.Process) -> None:
    """Upright's worker warms up for a moment, on the cores that the timing needs."""
    busy = -1.0
    while (
        now := sum(sum(child.cpu_times()[:2]) for child in process.children(recursive=True))
    ) - busy > 0.01:
        busy = now
        time.sleep(0.5)
