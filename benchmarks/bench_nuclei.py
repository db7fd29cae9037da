"""Nuclei from slide file to cached polygons, beside HoVer-NeXt Tiny in eager PyTorch, network only.

The slide is drawn afresh: a 40× JPEG pyramid that is all cells. Tiny has random
weights, so it is told that 16 bits agree, unless UPRIGHT_BENCH_TINY names the folder of a trained one.
"""

import os
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import shapely
import torch

from benchmarks.crowds import CELLS_MPP as MPP
from benchmarks.crowds import write_cells
from benchmarks.timing import Row, seconds
from upright.nuclei import NucleiModel, load_model
from upright.nuclei.detection import Detector
from upright.nuclei.model_folders import weights_file, write_settings
from upright.nuclei.networks.loading import build_network, save_weights
from upright.nuclei.precision import Agreement
from upright.nuclei.selftest import drawn_cells, seconds_per_mm2
from upright.nuclei.store import NucleiStore
from upright.runtime.engine import has_cuda, torch_device
from upright.runtime.folders import Folders
from upright.slides import open_slide

TINY = "convnextv2_tiny"
TINY_TILE_MM2 = (248 * 0.5 / 1000) ** 2


def run(scratch: Path) -> Iterator[Row]:
    folders, path = Folders.choose(scratch), write_cells(scratch / "cells.ome.tif", 50 if has_cuda() else 5)
    built_in = Detector(load_model(None), folders)
    peer_name, peer = "Tiny, eager " + ("float16" if has_cuda() else "float32"), _eager_seconds_per_mm2()
    store, cost = _file_to_cache(built_in, path, folders)
    yield Row(f"Nuclei, built-in model ({built_in.mappers.precision})", cost, "s/mm²", peer_name, peer)
    trained = os.environ.get("UPRIGHT_BENCH_TINY")
    tiny = load_model(Path(trained) if trained else _random_tiny(scratch / "tiny", built_in.model))
    detector = Detector(tiny, folders)
    if not trained:
        detector.mappers.agreements = dict.fromkeys(detector.mappers.agreements, Agreement(1, 1))
    cost = _file_to_cache(detector, path, folders)[1]
    work = f"Nuclei, Tiny ({detector.mappers.precision}, views: {tiny.views})"
    yield Row(work, cost, "s/mm²", peer_name, peer * tiny.views)
    mapper = detector.mappers.at(detector.mappers.precision)
    alone = seconds_per_mm2(mapper, tiny, drawn_cells(tiny.tile_px, tiny.mpp)[0])
    yield Row("Nuclei, the same Tiny's network alone", alone, "s/mm²", peer_name, peer * tiny.views)
    with open_slide(path, MPP * 1.01) as slide:  # Another pixel size, so that nothing is remembered.
        first = seconds(lambda: built_in.detect(slide, (3, 3)), repeats=1)
    yield Row("Nuclei, first chunk of a new field", first, "s")
    chunks = sorted(store.done())
    serving = seconds(lambda: [store.tile(chunk, outlines=True) for chunk in chunks])
    yield Row("Nuclei, a cached chunk's outlines", 1000 * serving / len(chunks), "ms")
    batches = [nuclei for chunk in chunks if (nuclei := store.read(chunk))]
    count = sum(map(len, batches))
    yield Row(
        "Nuclei, on disk", sum(file.stat().st_size for file in store.path.iterdir()) / count, "bytes each"
    )


def _random_tiny(folder: Path, like: NucleiModel) -> Path:
    save_weights(build_network(TINY, len(like.classes)), weights_file(folder, TINY))
    write_settings(folder, replace(like, architecture=TINY))
    return folder


@torch.inference_mode()
def _eager_seconds_per_mm2() -> float:
    network = build_network(TINY, 4).eval().to(torch_device())
    batch = torch.rand(64 if has_cuda() else 4, 3, 256, 256, device=torch_device())
    with torch.autocast(torch_device().type, torch.float16, enabled=has_cuda()):
        network(batch)
        return seconds(lambda: network(batch)[0, 0, 0, 0].item(), repeats=5) / (len(batch) * TINY_TILE_MM2)


def _file_to_cache(detector: Detector, path: Path, folders: Folders) -> tuple[NucleiStore, float]:
    """Seconds per mm², once the network is loaded and its precision is settled."""
    detector.warm_up()
    with open_slide(path) as slide:
        detector.mappers.for_slide(slide)
    start = time.perf_counter()
    with open_slide(path) as slide:
        store = NucleiStore(folders.results / slide.id, slide, detector.model)
        chunks = store.chunks_over(shapely.box(0, 0, slide.width, slide.height))
        for chunk, nuclei in detector.detect_many(slide, chunks):
            store.write(chunk, nuclei)
    return store, (time.perf_counter() - start) / (slide.width * slide.height * (MPP / 1000) ** 2)
