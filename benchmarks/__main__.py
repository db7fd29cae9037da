"""`python -m benchmarks [TOPIC ...]`: each topic is a module here with `run(scratch) -> Iterator[Row]`."""

import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import HEADER


def main() -> None:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    topics = sys.argv[1:] or [m.name.removeprefix("bench_") for m in modules if m.name.startswith("bench_")]
    print(HEADER)
    for topic in topics:
        with tempfile.TemporaryDirectory() as scratch:
            for row in importlib.import_module(f"benchmarks.bench_{topic}").run(Path(scratch)):
                print(row, flush=True)


if __name__ == "__main__":
    main()
