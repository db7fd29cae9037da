import struct
from dataclasses import replace

import numpy as np
import pytest
import shapely
import zarr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tests.nuclei.making import squares_in
from upright.errors import NotApplicableError, StoreError
from upright.nuclei import Nuclei, chunk_codec
from upright.nuclei.counts import count
from upright.nuclei.model_folders import weights_key
from upright.nuclei.store import NucleiStore
from upright.slides import slide_from_pixels

SLIDE = slide_from_pixels(np.zeros((1500, 3000, 3), np.uint8), 0.25)


@pytest.fixture
def store(tmp_path, model):
    return NucleiStore(tmp_path, SLIDE, model)


@given(arrays(np.int16, st.tuples(st.integers(0, 9), st.just(4), st.just(2))))
def test_any_vertices_survive_encoding(rings):
    values = np.arange(len(rings), dtype=np.uint8)
    counts = np.full(len(rings), 4, np.uint16)
    nuclei = Nuclei(
        (1.0, 2.0), 0.5, rings[:, 0], counts, rings.reshape(-1, 2), values, values + 1, values + 2
    )
    assert chunk_codec.decode(chunk_codec.encode(nuclei), (1.0, 2.0), 0.5).tile(True) == nuclei.tile(True)


def test_a_tile_holds_level_0_positions(store):
    store.write((1, 0), squares_in(store, (1, 0), [(10, 20)], classes=2))
    tile = store.tile((1, 0), outlines=True)
    number, vertices, x, y, unit = struct.unpack_from("<IIddd", tile)
    centre = np.frombuffer(tile, "<i2", 2, 32) * unit + (x, y)
    assert centre.tolist() == [store.chunk_size + 26, 46]
    assert (number, len(tile), tile[-3]) == (1, 32 + 9 + 4 * vertices, 2)
    assert len(store.tile((1, 0), outlines=False)) == 32 + 9


def test_no_nuclei_differs_from_not_computed(store):
    store.write((0, 1), Nuclei.none())
    assert (len(store.read((0, 1))), store.read((1, 0)), store.done()) == (0, None, {(0, 1)})


def test_a_chunk_is_written_once(store):
    store.write((0, 0), squares_in(store, (0, 0), [(10, 10)]))
    store.write((0, 0), Nuclei.none())
    assert len(store.read((0, 0))) == 1


@pytest.mark.parametrize(
    "harm", [lambda b: b"", lambda b: b[:-3], lambda b: b[:30] + bytes([b[30] ^ 1]) + b[31:]]
)
def test_a_damaged_chunk_counts_as_not_computed(store, harm):
    store.write((0, 0), squares_in(store, (0, 0), [(10, 10), (40, 40)]))
    [file] = store.path.glob("c.*")
    file.write_bytes(harm(file.read_bytes()))
    assert not store.has((0, 0))
    assert store.done() == set()


def test_a_cache_that_cannot_be_written_is_named(tmp_path, model):
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match="file"):
        NucleiStore(tmp_path / "file", SLIDE, model).write((0, 0), Nuclei.none())


def test_zarr_reads_the_store(store):
    store.write((2, 1), squares_in(store, (2, 1), [(10, 10), (40, 40)]))
    items = zarr.open_array(store.path, mode="r")[:]
    assert items.shape == (store.rows, store.columns) == (2, 3)
    assert (items[0, 0], struct.unpack_from("<I", items[1, 2])) == (b"", (2,))


def test_the_key_follows_pixel_size_and_settings_but_not_the_name(store, tmp_path, model):
    def key(slide=SLIDE, **changes):
        return NucleiStore(tmp_path, slide, replace(model, **changes)).key

    others = [
        key(SLIDE.with_mpp(0.26)),
        key(views=2),
        key(weights_key="x"),
        key(rules=replace(model.rules, hole_area=1)),
    ]
    assert key(name="renamed") == store.key
    assert len({store.key, *others}) == 5


def test_results_with_more_views_are_adopted(tmp_path, model):
    assert NucleiStore.adopting(tmp_path, SLIDE, model).model.views == 1
    for views in (1, 4):
        NucleiStore(tmp_path, SLIDE, replace(model, views=views)).write((0, 0), Nuclei.none())
    assert NucleiStore.adopting(tmp_path, SLIDE, model).model.views == 4
    assert NucleiStore.adopting(tmp_path, SLIDE, replace(model, views=8)).model.views == 8


@pytest.mark.parametrize(("mpp", "reason"), [(None, "pixel size"), (1.01, "too coarse")])
def test_it_declines_and_says_why(tmp_path, model, mpp, reason):
    with pytest.raises(NotApplicableError, match=reason):
        NucleiStore(tmp_path, slide_from_pixels(np.zeros((9, 9, 3), np.uint8), mpp), model)


def test_density_counts_by_cell_and_class(store):
    store.density()
    store.write((1, 1), squares_in(store, (1, 1), [(80, 10), (100, 10)], classes=1))
    density = store.density()
    width, height, classes, cells = struct.unpack_from("<4I", density)
    counts = np.frombuffer(density, np.uint8, offset=16).reshape(height, width, classes)
    assert counts.sum() == counts[cells, cells + 1, 1] == 2


def test_density_with_a_chromogen_counts_negative_and_positive(store):
    nuclei = squares_in(store, (0, 0), [(10, 10), (30, 10), (50, 10)], classes=3)
    store.write((0, 0), replace(nuclei, dab=np.array([200, 90, 5], np.uint8)))

    def first_cell(*scoring):
        density = store.density(*scoring)
        return list(density[16:][: struct.unpack_from("<4I", density)[2]])

    assert first_cell() == [0, 0, 0, 3]
    assert [first_cell("dab", 90), first_cell("dab", 91), first_cell("red", 90)] == [[1, 2], [2, 1], [3, 0]]


def test_a_count_says_how_much_of_its_region_is_computed(store):
    side = store.chunk_size
    nuclei = squares_in(store, (0, 0), [(400, 10), (500, 10), (10, 10)], classes=1)
    store.write((0, 0), replace(nuclei, dab=np.array([200, 200, 5], np.uint8)))
    region = shapely.box(side / 2, -500, 1.5 * side, 400)
    counts = count(store, region, "dab", 30)
    assert (counts.total, counts.by_class["inflammatory"], counts.positive, counts.complete) == (
        2,
        2,
        1,
        False,
    )
    assert counts.area_mm2 == pytest.approx(2 * counts.computed_area_mm2) == side * 400 * 0.25**2 / 1e6
    assert counts.per_mm2 == pytest.approx(2 / counts.computed_area_mm2)
    store.write((1, 0), Nuclei.none())
    assert count(store, region).complete


def test_a_region_that_ends_at_a_chunk_needs_none_of_it(store):
    store.write((0, 0), Nuclei.none())
    assert count(store, shapely.box(0, 0, store.chunk_size, store.chunk_size)).complete


def test_a_region_that_crosses_itself_is_counted(store):
    store.write((0, 0), squares_in(store, (0, 0), [(10, 47), (47, 10)]))
    assert count(store, shapely.Polygon([(0, 0), (200, 200), (200, 0), (0, 200)])).total == 1


def test_weights_keep_the_key_that_names_their_cached_nuclei(tmp_path):
    (tmp_path / "weights").write_bytes(bytes(range(251)) * 20_000)
    assert weights_key(tmp_path / "weights") == "420dc03f232752f3"
