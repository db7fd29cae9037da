import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from upright.slides.formats import jpeg2000


def stream(size, **settings):
    noise = np.random.default_rng(0).integers(0, 256, (size[1] // 4, size[0] // 4, 3), np.uint8)
    Image.fromarray(noise).resize(size).save(data := io.BytesIO(), "JPEG2000", no_jp2=True, **settings)
    return data.getvalue()


def reduced_by_pillow(data, halvings):
    with Image.open(io.BytesIO(data)) as image:
        image.reduce = halvings
        return np.asarray(image)


@given(
    size=st.sampled_from([(64, 64), (240, 240), (256, 96)]),
    halvings=st.integers(1, 4),
    levels=st.integers(1, 5),
    order=st.sampled_from([("LRCP", [8]), ("RLCP", [20, 8]), ("RPCL", [20, 8])]),
    precincts=st.sampled_from([None, (64, 64)]),
    irreversible=st.booleans(),
)
def test_a_reduced_tile_is_what_the_codec_gives(size, halvings, levels, order, precincts, irreversible):
    settings = {"progression": order[0], "quality_layers": order[1], "precinct_size": precincts}
    data = stream(size, num_resolutions=levels + 1, irreversible=irreversible, mct=1, **settings)
    expected = reduced_by_pillow(data, min(halvings, levels))
    assert np.array_equal(jpeg2000.decode(data, size, 1 << halvings), expected)


@pytest.mark.parametrize(
    "settings", [{"progression": "CPRL"}, {"quality_layers": [20, 8]}, {"tile_size": (64, 64)}]
)
def test_a_stream_whose_finest_wavelets_are_not_last_is_decoded_whole(settings):
    data = stream((128, 128), **settings)
    assert np.array_equal(jpeg2000.decode(data, (128, 128), 2), reduced_by_pillow(data, 0))
