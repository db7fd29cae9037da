"""Running the app under Granian."""

import os
import socket
import sys
import threading
import time
import webbrowser
from functools import partial
from multiprocessing.util import Finalize
from typing import TYPE_CHECKING

from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from upright.errors import InputError, UprightError
from upright.server.settings import Settings

if TYPE_CHECKING:
    from flask import Flask

DEFAULT_PORT = 8765
# Each open tab holds one while it waits for news. They are started only as they are needed.
_THREADS = 128


def free_port(host: str, port: int | None) -> int:
    """The port that was asked for; without one, the first that is free from the default on."""
    # Granian would share a port with another Upright without a word, and answer half of its requests.
    candidates = range(DEFAULT_PORT, DEFAULT_PORT + 100) if port is None else [port]
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in candidates:
        try:
            with socket.create_server((host, candidate), family=family) as probe:
                return int(probe.getsockname()[1])
        except OSError as error:
            failure = error
    raise InputError(f"cannot listen on {host}, port {candidates[0]}: {os.strerror(failure.errno or 0)}")


def launch(settings: Settings, *, open_browser: bool) -> None:
    server = Granian(
        "upright",
        address=settings.host,
        port=settings.port,
        interface=Interfaces.WSGI,
        blocking_threads=_THREADS,
        log_level=LogLevels.critical,
        workers_kill_timeout=1,
        websockets=False,
    )
    server.serve(target_loader=partial(_load, settings, open_browser), wrap_loader=False)


def _load(settings: Settings, open_browser: bool) -> "Flask":
    """Runs in the process that answers requests."""
    import cv2

    from upright.jobs.worker import exit_with_parent
    from upright.server.app import create_app

    exit_with_parent()
    cv2.setNumThreads(1)  # requests are parallel already, and OpenCV's own threads spin on work this small
    try:
        app = create_app(settings)
        app.extensions["live"].library.cases()
    except (UprightError, OSError) as error:
        sys.exit(f"upright: {error}")
    # Runs before multiprocessing ends the workers, which their schedulers would at once start again.
    Finalize(None, app.extensions["live"].close, exitpriority=0)
    threading.Thread(target=_announce, args=(settings, open_browser, app), daemon=True).start()
    return app


def _announce(settings: Settings, open_browser: bool, app: "Flask") -> None:
    while not _listening(settings):
        time.sleep(0.01)
    print(settings.link, flush=True)
    print("Upright is running. For research use; not a medical device. Ctrl+C stops it.", file=sys.stderr)
    if open_browser:
        webbrowser.open(settings.link)
    app.extensions["live"].sections.worker.start()


def _listening(settings: Settings) -> bool:
    try:
        socket.create_connection((settings.local_host, settings.port)).close()
    except OSError:
        return False
    return True
