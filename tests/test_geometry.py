import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from upright.errors import InputError
from upright.geometry import Affine, Box, View, angle_between, wrap_angle

angles = st.floats(-720, 720)
coordinates = st.floats(-1e5, 1e5)
outlines = st.lists(st.tuples(coordinates, coordinates), min_size=3, max_size=8)


def test_a_quarter_turn_takes_left_to_top():
    assert Affine.turn(90)([(-1, 0)])[0] == pytest.approx((0, -1))


@given(angles)
def test_wrapped_angles_point_the_same_way(angle):
    assert 0 <= wrap_angle(angle) < 360
    assert angle_between(wrap_angle(angle), angle) == pytest.approx(0, abs=1e-9)


@given(angles, st.floats(0.01, 100), coordinates, outlines)
def test_composition_and_inverse(angle, zoom, shift, points):
    first, second = Affine.turn(angle).then(Affine.shift(shift, 3)), Affine.scale(zoom, -zoom)
    both = first.then(second)
    np.testing.assert_allclose(both(points), second(first(points)), atol=1e-5)
    np.testing.assert_allclose(both.inverse()(both(points)), points, atol=1e-5)


@given(outlines, angles, st.booleans())
def test_an_upright_view_holds_the_whole_outline(outline, angle, mirrored):
    view = View.upright(outline, angle, mirrored=mirrored, margin=10).fitted(500)
    inside = view.slide_to_view(outline)
    assert (inside > 0).all()
    assert (inside < (view.width, view.height)).all()
    assert max(view.width, view.height) <= 500
    assert view.slide_to_view.mirrors == mirrored


def test_opencv_matrix_keeps_pixel_centres_aligned():
    halve = View.of_box(Box(0, 0, 4, 4), 2).slide_to_view
    assert halve.index_matrix @ (0.5, 0.5, 1) == pytest.approx((0, 0))


def test_a_box_given_by_its_size_is_refused():
    with pytest.raises(InputError, match="four edges"):
        View.of_box(Box(1000, 900, 150, 150))
