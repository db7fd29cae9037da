"""Each feature through each interface that offers it. A module has `run(inputs, data) -> Iterator[Row]`."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Inputs:
    he: Path
    recut: Path  # in the same folder and case
    cells: Path
    counted: Path  # its nuclei are in the cache already
    archive: Path  # a folder of small slides
    sections: str
    area: str
    nuclei: str
    slides: str
