"""Try a newly installed model on drawn cells, and time it on this machine."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from upright.geometry import Pixels, Points
from upright.nuclei.mappers import Mapper, Mappers
from upright.nuclei.matching import match_centres
from upright.nuclei.model import NucleiModel
from upright.nuclei.model_folders import load_model
from upright.nuclei.outlines import outline_nuclei
from upright.runtime.engine import has_cuda, usable_cores
from upright.runtime.folders import Folders
from upright.runtime.registry import SelfTest
from upright.synthetic.cells import Cell, Cells, Stamps
from upright.synthetic.noise import noise

_SPACING_UM, _BORDER_UM = 12.0, 10.0
_CYTOPLASM, _NUCLEUS = (0.1, 0.42, 0.2), (0.88, 1.3, 0.56)  # Absorbance in red, green and blue.
_LEAST_F1 = 0.5  # Drawn cells are not tissue: this tells a trained model from a broken one, no more.


def self_test(folder: Path, folders: Folders) -> SelfTest:
    """Raises ModelError if the model cannot be run at all."""
    model = load_model(folder)
    mappers = Mappers(model, folders)
    pixels, centres = drawn_cells(model.tile_px, model.mpp)
    maps = mappers.at("f32")(pixels[None])[0]
    found = outline_nuclei(maps, model.core_of(pixels), model.rules).centres + model.margin_px
    matched = len(match_centres(centres, found, 3 / model.mpp)[0])
    device = "GPU" if has_cuda() else "CPU"
    timing = f"{seconds_per_mm2(mappers.at(mappers.precision), model, pixels):.2g} s/mm² on this {device}"
    if mappers.hoped_for != mappers.precision:
        quick = seconds_per_mm2(mappers.at(mappers.hoped_for), model, pixels)
        timing += f", or {quick:.2g} if fewer bits prove to agree on your tissue"
    return SelfTest(
        2 * matched >= _LEAST_F1 * (len(centres) + len(found)),
        f"found {matched} of {len(centres)} drawn nuclei, and {len(found) - matched} that are not there",
        timing,
    )


def drawn_cells(side_px: int, mpp: float, seed: int = 0) -> tuple[Pixels, Points]:
    """A square of cells as in H&E, and the centres of their nuclei."""
    random = np.random.default_rng(seed)
    density = 1 + 0.15 * noise(random, (side_px, side_px), 3 / mpp)
    pixels = (243 * np.exp(-density[..., None] * _CYTOPLASM)).astype(np.uint8)
    along = np.arange(_BORDER_UM, side_px * mpp - _BORDER_UM, _SPACING_UM)
    places_um = np.stack(np.meshgrid(along, along), axis=-1).reshape(-1, 2)
    centres = np.floor((places_um + random.uniform(-1.5, 1.5, places_um.shape)) / mpp) + 0.5
    kinds = random.choice([Cell.BASAL, Cell.SPINOUS, Cell.LYMPHOCYTE], len(centres))
    cells = Cells(centres, kinds, random.uniform(0, 180, len(centres)))
    Stamps(random, np.array(_NUCLEUS, np.float32), mpp).press(random, pixels, cells)
    return pixels, centres


def seconds_per_mm2(mapper: Mapper, model: NucleiModel, tile: Pixels) -> float:
    """Of the network alone, kept as busy as it can be."""
    batches = [np.stack([tile] * mapper.batch_size)] * usable_cores()
    with ThreadPoolExecutor(len(batches)) as pool:
        list(pool.map(mapper, batches))  # The first call on each thread sets up its memory.
        start = time.perf_counter()
        list(pool.map(mapper, 2 * batches))
        seconds = time.perf_counter() - start
    return seconds / (2 * len(batches) * mapper.batch_size * (model.core_px * model.mpp / 1000) ** 2)
