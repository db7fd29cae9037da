"""Ask a server for many paths, each once, as fast as it answers. Needs wrk."""

import re
import statistics
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.serving import TOKEN, Server

_LOAD_SECONDS, _ROUNDS = 1, 5
CONNECTIONS = 4
# Goes through the paths once. The run's own clock stops at the last answer, should they run out early.
_WRK_SCRIPT = """
local ffi = require("ffi")
ffi.cdef("int gettimeofday(long *time, void *zone);")
local function now()
  local time = ffi.new("long[2]")
  ffi.C.gettimeofday(time, nil)
  return tonumber(time[0]) + tonumber(time[1]) / 1e6
end
local paths, sent, threads = {}, 0, {}
answered, failed = 0, 0
function setup(thread) threads[1] = thread end
function init(arguments) for path in io.lines(arguments[1]) do paths[#paths + 1] = path end end
function request()
  started = started or now()
  sent = sent + 1
  if sent > #paths then wrk.thread:stop() end
  return wrk.format(nil, paths[math.min(sent, #paths)])
end
function response(status)
  answered, ended = answered + 1, now()
  if status ~= 200 then failed = failed + 1 end
end
function done()
  local t = threads[1]
  print("RESULT", t:get("answered"), t:get("failed"), t:get("ended") - t:get("started"))
end
"""


def ms_a_request(server: Server, paths: Sequence[str]) -> float:
    """The inverse of the throughput."""
    server.get(paths[0])
    (listed := server.scratch / "paths.txt").write_text("\n".join(paths[1:]))
    (script := server.scratch / "once.lua").write_text(_WRK_SCRIPT)
    load = ["-t1", f"-c{CONNECTIONS}", f"-d{_LOAD_SECONDS}s", "-H", f"Authorization: Bearer {TOKEN}"]
    report = subprocess.check_output(["wrk", *load, "-s", script, server.url, "--", listed], text=True)
    answered, failed, elapsed = map(float, re.search(r"RESULT(.*)", report)[1].split())
    if failed:
        raise RuntimeError(f"{failed:.0f} of {answered:.0f} requests like {paths[0]} failed")
    return 1000 * elapsed / answered


def in_turns(*contestants: tuple[Server, Sequence[str]]) -> list[float]:
    """Each one's median `ms_a_request` over a few rounds, so that a slow moment hits them alike."""
    rounds = [
        [ms_a_request(server, np.array_split(paths, _ROUNDS)[turn]) for server, paths in contestants]
        for turn in range(_ROUNDS)
    ]
    return [statistics.median(costs) for costs in zip(*rounds, strict=True)]


def peer_command(python: str | Path, factory: str) -> list[str | Path]:
    """One of `tile_peers`, under the server that Upright uses."""
    options = f"--interface wsgi --blocking-threads {CONNECTIONS} --no-log --no-ws --factory".split()
    return [python, "-m", "granian", *options, f"benchmarks.tile_peers:{factory}"]
