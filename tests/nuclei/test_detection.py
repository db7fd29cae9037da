from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely

from tests.nuclei.making import centres_of, detect_all
from upright.geometry import Box, View
from upright.nuclei import chunk_codec
from upright.nuclei.detection import Detector
from upright.nuclei.grid import Grid
from upright.nuclei.matching import match_centres
from upright.nuclei.model_folders import BUILT_IN
from upright.nuclei.on_cpu import CpuMapper
from upright.nuclei.on_gpu import TorchMapper
from upright.nuclei.outlines import outline_nuclei
from upright.nuclei.selftest import drawn_cells, self_test
from upright.nuclei.tiles import is_glass, read_tile, white_balanced
from upright.runtime.folders import Folders
from upright.slides import open_slide, slide_from_pixels


@pytest.fixture(scope="module")
def cells():
    return drawn_cells(800, 0.5)


@pytest.fixture(scope="module")
def skin(shared):
    with open_slide(shared / "data/slides/CMU-1-Small-Region.svs") as slide:
        return slide_from_pixels(slide.read(View.of_box(Box(600, 500, 1900, 1800))), 0.5)


def described(batches):
    return sorted(
        (polygon.wkb, *values)
        for nuclei in batches
        for polygon, *values in zip(nuclei.polygons(), nuclei.classes, nuclei.dab, nuclei.red, strict=True)
    )


def run_out(*_):
    raise MemoryError


def one_pass(detector, slide):
    """Join the maps of all tiles and post-process them at once."""
    model, grid, mapper = detector.model, Grid.of(slide, detector.model), detector.mappers.for_slide(slide)
    white, along = (
        np.full((model.tile_px, model.tile_px, 3), 255, np.uint8),
        range(slide.width // model.core_px + 2),
    )
    tiles = [[read_tile(slide, grid, model, (x, y)) for x in along] for y in along]
    tiles = [[white if tile is None else tile for tile in row] for row in tiles]
    on_slide = slice(model.core_px // 2, model.core_px // 2 + slide.width)
    maps = np.block([[mapper(tile[None])[0] for tile in row] for row in tiles])[:, on_slide, on_slide]
    pixels = np.vstack([np.hstack([white_balanced(model.core_of(tile)) for tile in row]) for row in tiles])
    return outline_nuclei(maps, pixels[on_slide, on_slide].copy(), model.rules)


def test_drawn_nuclei_are_found_where_they_are(detector, cells):
    pixels, centres = cells
    found = centres_of(detect_all(detector, slide_from_pixels(pixels, 0.5)))
    true, matched = match_centres(centres, found, 3)
    assert len(matched) > 0.97 * max(len(centres), len(found))
    assert np.abs((found[matched] - centres[true]).mean(axis=0)).max() < 0.25


def test_chunks_in_any_order_equal_one_pass(detector, skin, model, folders):
    whole, chunks = one_pass(detector, skin), [(column, row) for column in range(3) for row in range(3)]
    assert len(whole) > 500
    assert described(detect_all(detector, skin)) == described([whole])
    fresh = Detector(model, folders)
    shuffled = [fresh.detect(skin, chunks[index]) for index in np.random.default_rng(0).permutation(9)]
    assert described(shuffled) == described([whole])


def test_a_nucleus_on_the_corner_of_four_chunks_is_counted_once_and_whole(detector, cells, model):
    pixels, centres = cells
    corner = 2 * model.core_px
    x, y = centres[np.argmin(np.hypot(*(centres - corner - 30).T))].astype(int) - corner
    slide = slide_from_pixels(pixels[y : y + 700, x : x + 700].copy(), 0.5)
    batches = detect_all(detector, slide)
    middle = shapely.Point(corner, corner).buffer(2)
    [polygon] = [polygon for nuclei in batches for polygon in nuclei.polygons() if polygon.intersects(middle)]
    assert polygon.contains(middle)
    assert described(batches) == described([one_pass(detector, slide)])


def test_any_resolution_gives_the_same_nuclei(detector, shared):
    pixels = cv2.imread(shared / "data/nuclei/consep/test/test_2.jpg", cv2.IMREAD_COLOR_RGB)
    places_um = []
    for mpp in (0.23, 0.263, 0.35, 0.5):
        scale = 0.25 / mpp
        scan = cv2.resize(
            pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        )
        places_um.append(centres_of(detect_all(detector, slide_from_pixels(scan, mpp))) * mpp)
    counts = [len(places) for places in places_um]
    assert min(counts) > 0.95 * max(counts)
    assert all(len(match_centres(places_um[0], places, 1.5)[0]) > 0.9 * counts[0] for places in places_um)


def test_the_tint_of_the_glass_is_not_read_as_chromogen(detector):
    pixels = np.full((140, 140, 3), 252, np.uint8)
    pixels[:100, :100] = drawn_cells(100, 0.5)[0]
    [clear], [tinted] = (
        detect_all(detector, slide_from_pixels((pixels * tint).astype(np.uint8), 0.5))
        for tint in (1, (0.92, 0.9, 0.83))
    )
    assert clear.dab.mean() > 10
    assert tinted.dab.mean() == pytest.approx(clear.dab.mean(), abs=2)


def test_a_nucleus_takes_at_most_64_bytes(detector, skin):
    batches = detect_all(detector, skin)
    assert sum(len(chunk_codec.encode(nuclei)) for nuclei in batches) <= 64 * sum(map(len, batches))


def test_tinted_glass_is_skipped_but_one_faint_nucleus_is_not():
    glass = np.random.default_rng(0).normal((236, 230, 238), 2, (320, 320, 3)).astype(np.uint8)
    glass[50:52, 60:63] = 160  # Dust.
    assert is_glass(glass)
    assert not is_glass(cv2.circle(glass, (100, 100), 5, (218, 216, 234), -1))


@pytest.mark.parametrize("views", [1, 7])
def test_pytorch_and_openvino_give_the_same_maps(model, folders, cells, views):
    model = replace(model, views=views)
    tiles = np.stack([cells[0][top : top + model.tile_px, : model.tile_px] for top in (0, 100)])
    [first] = CpuMapper(model, folders, "f32")(tiles[1:])
    _, second = TorchMapper(model, "f32", 3)(tiles)
    assert np.abs(first[:2].astype(int) - second[:2]).max() <= 1
    assert np.mean((first[2] == second[2])[first[0] < 128]) > 0.999


def test_views_are_turned_back_and_repeat(model, folders, cells):
    tiles = cells[0][None, : model.tile_px, 100 : 100 + model.tile_px]
    one, four, again = (CpuMapper(replace(model, views=views), folders, "f32")(tiles) for views in (1, 4, 4))
    assert 0 < np.abs(one[0, 0].astype(int) - four[0, 0]).mean() < 6
    np.testing.assert_array_equal(four, again)


def test_the_built_in_model_passes_the_self_test_without_earning_fewer_bits(tmp_path):
    folders = Folders.choose(tmp_path)
    result = self_test(BUILT_IN, folders)
    assert result.passed
    assert "s/mm²" in result.timing
    assert not list(folders.compiled.glob("*.json"))


@pytest.mark.parametrize("step", ["slides.Slide.read", "nuclei.on_cpu.CpuMapper.__call__"])
def test_a_tile_that_failed_is_tried_again(detector, model, folders, cells, monkeypatch, step):
    slide, fresh = slide_from_pixels(cells[0][:140, :140].copy(), 0.5), Detector(model, folders)
    expected = detector.detect(slide, (0, 0))
    fresh.mappers.for_slide(slide)
    with monkeypatch.context() as patch:
        patch.setattr(f"upright.{step}", run_out)
        with pytest.raises(MemoryError):
            fresh.detect(slide, (0, 0))
    assert described([fresh.detect(slide, (0, 0))]) == described([expected])
