"""The real program, under its real server."""

import os
import signal
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psutil
import pytest
import requests
import shapely

from tests.server.served import BEARER, TOKEN

# Loaded by every Python process under the program. It stops the attempt as well as recording it.
WATCH_THE_NETWORK = """
import os, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        target = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0]
        with open(os.environ["CONNECTIONS"], "a") as record:
            print(target, file=record)
        if target != "127.0.0.1":
            raise OSError("refused by the test")

sys.addaudithook(watch)
"""
# Lingering at exit gives a scheduler the time to replace a worker that was ended under it.
COUNT_THE_STARTS = """
import multiprocessing.util, os, time

with open(os.environ["STARTS"], "a") as record:
    print(os.getpid(), file=record)
end = multiprocessing.util._exit_function
multiprocessing.util._exit_function = lambda: (end(), time.sleep(0.3))
"""


@contextmanager
def running(root, data, port=0, **environment):
    command = [sys.executable, "-m", "upright", "serve", root, "--no-browser", "--port", str(port)]
    environment = os.environ | {"UPRIGHT_TOKEN": TOKEN, "UPRIGHT_DATA_DIR": str(data)} | environment
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as p:
        try:
            p.url = p.stdout.readline().partition("?")[0]
            yield p
        finally:
            p.kill()


def call(server, method, path, json=None):
    response = requests.request(method, server.url + path, json=json, headers=BEARER, timeout=60)
    response.raise_for_status()
    return response.json() if response.headers.get("Content-Type") == "application/json" else response.content


def survivors(processes):
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline and processes:
        with suppress(psutil.NoSuchProcess):
            processes = [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]
        time.sleep(0.05)
    return processes


def test_a_whole_analysis_keeps_tiles_flowing_and_opens_no_outside_connection(demo_slides, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(WATCH_THE_NETWORK)
    watched = {"PYTHONPATH": str(tmp_path), "CONNECTIONS": str(tmp_path / "connections"), "CI": ""}
    with running(demo_slides[0].parent, tmp_path / "data", HOME=str(tmp_path / "home"), **watched) as server:
        slides = call(server, "GET", "api/slides")
        for slide in slides:
            assert b"<Size" in call(server, "GET", f"slides/{slide['id']}/sections/1.dzi")
        he = call(server, "GET", f"api/slides/{next(s['id'] for s in slides if s['stain'] == 'H&E')}")
        call(
            server, "POST", f"api/slides/{he['id']}/nuclei/jobs", {"geometry": he["sections"][0]["geometry"]}
        )
        tiles = [f"slides/{he['id']}_files/15/{column}_10.jpeg" for column in range(20)]
        with ThreadPoolExecutor(20) as viewers:
            while (state := call(server, "GET", "api/jobs")[0]["state"]) == "running":
                assert all(viewers.map(lambda tile: call(server, "GET", tile).startswith(b"\xff\xd8"), tiles))
                time.sleep(0.2)
        assert state == "done"
        family = psutil.Process(server.pid).children(recursive=True)
        sockets = [connection for process in family for connection in process.net_connections()]
        assert {connection.laddr.ip for connection in sockets} == {"127.0.0.1"}
        server.terminate()
        assert "DEMO" not in server.communicate()[1]
    assert set((tmp_path / "connections").read_text().split()) == {"127.0.0.1"}
    assert survivors(family) == []


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stopping_in_the_middle_of_a_job_is_quiet_and_starts_no_worker(demo_slides, tmp_path, stop):
    (tmp_path / "sitecustomize.py").write_text(COUNT_THE_STARTS)
    starts = tmp_path / "starts"
    with running(demo_slides[0], tmp_path / "data", PYTHONPATH=str(tmp_path), STARTS=str(starts)) as server:
        slide = call(server, "GET", "api/slides")[0]
        whole = shapely.geometry.mapping(shapely.box(0, 0, 10**5, 10**5))
        call(server, "POST", f"api/slides/{slide['id']}/nuclei/jobs", {"geometry": whole})
        while not call(server, "GET", "api/jobs")[0]["done"]:
            time.sleep(0.05)
        before = starts.read_text()
        server.send_signal(stop)
        assert "Traceback" not in server.communicate()[1]
    assert (server.returncode, starts.read_text()) == (0, before)


@pytest.mark.parametrize("victim", ["supervisor", "server"])
def test_kill_9_loses_no_acknowledged_edit_and_leaves_no_process(slides, tmp_path, victim):
    note = {"kind": "note", "points": [[1, 1]], "text": "kept"}
    with running(slides[0], tmp_path / "data") as server:
        path = f"api/slides/{call(server, 'GET', 'api/slides')[0]['id']}/annotations"
        call(server, "PUT", f"{path}/{uuid.uuid4()}", note)
        supervisor = psutil.Process(server.pid)
        family = [supervisor, *supervisor.children(recursive=True)]
        (supervisor if victim == "supervisor" else next(p for p in family[1:] if p.net_connections())).kill()
        assert survivors(family) == []
    port = server.url.rstrip("/").rpartition(":")[2]
    with running(slides[0], tmp_path / "data", port) as server, running(slides[0], tmp_path, port) as rival:
        assert [annotation["text"] for annotation in call(server, "GET", path)] == ["kept"]
        assert "cannot listen" in rival.stderr.read()
