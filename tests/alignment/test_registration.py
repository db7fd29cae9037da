import json

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from upright.alignment import Grid, Registration
from upright.alignment.landmarks import MAX_LANDMARKS, pinned
from upright.alignment.mapping import map_points
from upright.alignment.registration import MAX_STRAIN
from upright.errors import InputError, TooLargeError
from upright.geometry import Affine, Box, View, angle_between

SQUARE = shapely.box(0, 0, 1000, 1000)
SPOTS = np.random.default_rng(0).uniform(0, 1000, (200, 2))
angles = st.floats(0, 360)


def placement(angle=30.0, mirrored=False):
    return Affine.scale(-1.5 if mirrored else 1.5, 1.5).then(Affine.turn(angle)).then(Affine.shift(4000, 700))


def registration(affine=None, *, strain=0.0, error=40.0, seed=0):
    grid = Grid.over(Box(0, 0, 1000, 1000), 50)
    displacement = np.random.default_rng(seed).normal(size=grid.nodes.shape)
    displacement *= strain / grid.strain(displacement).max()
    return Registration(affine or placement(), grid, displacement, np.full(len(displacement), error))


@given(angles, st.booleans(), st.integers(0, 99))
def test_inverse_undoes_forward_at_the_greatest_strain_and_beyond_the_grid(angle, mirrored, seed):
    fit = registration(placement(angle, mirrored), strain=MAX_STRAIN, seed=seed)
    points = SPOTS * 1.5 - 250
    assert np.abs(fit.inverse(fit.forward(points)) - points).max() < 1e-4


def test_strain_is_the_jacobians_largest_singular_value():
    grid, jacobian = Grid((5, 7), 10, 4, 3), np.array([[0.1, -0.3], [0.2, 0.4]])
    assert grid.strain(grid.nodes @ jacobian.T) == pytest.approx(np.linalg.norm(jacobian, 2))


def test_json_is_row_major_and_survives_a_round_trip():
    fit = pinned(registration(strain=0.3), SQUARE, [(10, 20)], [(4000, 750)])
    stored = json.loads(json.dumps(fit.to_json(), allow_nan=False))
    at = 2 * stored["columns"] + 3
    node = np.add(stored["origin"], (3 * stored["step"], 2 * stored["step"]))
    by_hand = Affine(*stored["affine"])(np.add(node, (stored["dx"][at], stored["dy"][at])))
    assert by_hand == pytest.approx(fit.forward(node)[0], abs=0.02)
    assert Registration.from_json(stored).forward(SPOTS) == pytest.approx(fit.forward(SPOTS), abs=0.02)
    assert stored["landmarks"] == [[10, 20, 4000, 750]]


@given(angles, st.booleans(), angles, st.booleans())
def test_moving_pose_shows_both_sections_the_same_way(turn, flips, fixed_angle, fixed_mirrored):
    fit = registration(placement(turn, flips))
    angle, mirrored = fit.moving_pose(fixed_angle, fixed_mirrored)
    moved = fit.forward(SPOTS)
    fixed_view = View.upright(SPOTS, fixed_angle, mirrored=fixed_mirrored).slide_to_view(SPOTS)
    moving_view = View.upright(moved, angle, mirrored=mirrored).slide_to_view(moved)
    assert moving_view == pytest.approx(1.5 * fixed_view, abs=1e-6)


def test_one_landmark_shifts_the_whole_map():
    fit = registration(strain=0.3)
    nudged = pinned(fit, SQUARE, SPOTS[:1], fit.forward(SPOTS[:1]) + np.array([30, -12]))
    assert nudged.forward(SPOTS) == pytest.approx(fit.forward(SPOTS) + np.array([30, -12]))


@given(st.integers(0, 99))
def test_the_map_passes_through_landmarks_and_is_surer_there(seed):
    fit = registration(strain=0.2)
    fixed = np.array([(103, 110), (890, 140), (520, 480), (130, 905), (870, 860)])
    moving = fit.forward(fixed) + np.random.default_rng(seed).uniform(-40, 40, fixed.shape)
    bent = pinned(fit, SQUARE, fixed, moving)
    assert bent.forward(fixed) == pytest.approx(moving, abs=0.01)
    assert (bent.error_px(fixed) < fit.error_px(fixed)).all()


@pytest.mark.parametrize("automatic", [None, registration(strain=0.3)])
@pytest.mark.parametrize("mirrored", [False, True])
def test_landmarks_replace_a_wrong_or_missing_pose(automatic, mirrored):
    truth, fixed = placement(200, mirrored), [(100, 100), (900, 200), (400, 850)]
    fit = pinned(automatic, SQUARE, fixed, truth(fixed))
    assert fit.forward(SPOTS) == pytest.approx(truth(SPOTS), abs=0.01)


def test_crossed_or_repeated_landmarks_never_fold_the_map():
    fit = registration(strain=0.3)
    fixed = np.array([(100, 100), (900, 100), (500, 900), (480, 500), (520, 500), (520, 500)])
    bent = pinned(fit, SQUARE, fixed, fit.forward(fixed[[0, 1, 2, 4, 3, 4]]))
    assert np.abs(bent.inverse(bent.forward(SPOTS)) - SPOTS).max() < 1e-4
    assert angle_between(bent.moving_pose(0, False)[0], fit.moving_pose(0, False)[0]) < 1


@pytest.mark.parametrize(
    ("fixed", "moving", "error"),
    [
        ([], [], InputError),
        ([(1, 2)], [(1, 2), (3, 4)], InputError),
        ([(1, float("nan"))], [(1, 2)], InputError),
        ([(1, 2)] * (MAX_LANDMARKS + 1), [(1, 2)] * (MAX_LANDMARKS + 1), TooLargeError),
    ],
)
def test_unusable_landmarks_are_refused(fixed, moving, error):
    with pytest.raises(error):
        pinned(None, SQUARE, fixed, moving)


def test_points_map_on_and_beside_a_matched_section_only():
    fit, unmatched = registration(), shapely.box(1040, 0, 2000, 1000)
    holed = SQUARE - shapely.box(200, 200, 800, 800)
    kept = [(100, 100), (500, 500), (-60, 500), (1010, 500)]
    lost = [(1030, 500), (1500, 500), (-400, 500), (np.nan, np.nan)]
    mapped = map_points([(holed, fit), (unmatched, None)], kept + lost)
    assert mapped[:4] == pytest.approx(fit.forward(kept))
    assert np.isnan(mapped[4:]).all()


def test_points_map_beyond_the_outline_where_the_stains_agreed():
    small, far = shapely.box(0, 0, 200, 200), [(900, 900), (1500, 900)]
    assert np.isnan(map_points([(small, registration(error=2))], far)[:, 0]).tolist() == [False, True]
    assert np.isnan(map_points([(small, registration(error=80))], far)).all()


def test_a_second_map_of_one_section_takes_over_only_where_it_is_much_surer():
    first, second = registration(error=40), registration(placement(90), error=30)
    second.error[second.grid.nodes[:, 0] > 500] = 5
    left, right = map_points([(SQUARE, first), (SQUARE, second)], [(100, 500), (900, 500)])
    assert left == pytest.approx(first.forward((100, 500))[0])
    assert right == pytest.approx(second.forward((900, 500))[0])
