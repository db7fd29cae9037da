"""Turn a section until the network sees it upright."""

import math
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
import shapely
from shapely import MultiPolygon, Polygon

from upright.geometry import Affine, Pixels, View, angle_between
from upright.orientation import Orientation
from upright.orientation.compact.picture import CELL_PX, RIM_PX, SIDE_PX, isolated
from upright.orientation.compact.votes import Vote, turn_for, verdict
from upright.runtime.engine import Floats
from upright.slides import Slide
from upright.synthetic.noise import Mask
from upright.unet import centred_view, flat_angle

Network = Callable[[Pixels], Floats]

_LONGEST_PX = 560
_FINEST_MPP = 5.0
_MOST_ENLARGEMENT = 1.3
_NOTCH_SHARE = 0.3
_GLANCE_SCALE = 0.7
_SETTLED_DEG = 10


def orient(slide: Slide, geometry: Polygon | MultiPolygon, network: Network) -> Orientation:
    """A glance along the section's long axis, then a close look at it upright, from four sides.

    Every view is placed by the section itself, so that the answer turns and mirrors with the slide.
    """
    if not geometry.area:
        return Orientation(0.0, False, 180.0)
    geometry = without_notches(geometry)
    angle = flat_angle(shapely.get_coordinates(geometry))
    angle += turn_for(_vote(network, *_picture(slide, geometry, angle, _GLANCE_SCALE)).up)
    answer = verdict(_votes(network, *_picture(slide, geometry, angle)), angle)
    if angle_between(answer.angle, angle) < _SETTLED_DEG:
        return answer
    second = verdict(_votes(network, *_picture(slide, geometry, answer.angle)), answer.angle)
    steady = angle_between(second.angle, answer.angle) < _SETTLED_DEG
    return replace(second, confident=second.confident and steady)


def without_notches(geometry: Polygon | MultiPolygon) -> Polygon | MultiPolygon:
    """Notches in pale fat come and go from one outline to the next, and would sway the answer."""
    reach = _NOTCH_SHARE * math.sqrt(geometry.area)
    closed = geometry.buffer(reach).buffer(-reach)
    return closed if isinstance(closed, Polygon | MultiPolygon) and closed.area > geometry.area else geometry


def view_of(
    slide: Slide, geometry: Polygon | MultiPolygon, angle: float, scale: float = 1.0
) -> tuple[View, Mask]:
    """The section turned by `angle`, centred, at the network's scale; and its mask."""
    longest = 2 * shapely.minimum_bounding_radius(geometry)
    zoom = min(SIDE_PX / math.sqrt(geometry.area), _LONGEST_PX / longest)
    zoom = scale * min(zoom, slide.mpp / _FINEST_MPP if slide.mpp else math.inf, _MOST_ENLARGEMENT)
    pose = Affine.turn(angle).then(Affine.scale(zoom))
    view = centred_view(shapely.get_coordinates(geometry), pose, RIM_PX + 4)
    mask = np.zeros((view.height, view.width), np.uint8)
    for part in shapely.get_parts(geometry):
        ring = (view.slide_to_view(part.exterior.coords) - 0.5) * 16
        cv2.fillPoly(mask, [ring.round().astype(np.int32)], 1, shift=4)
    return view, mask > 0


def _picture(
    slide: Slide, geometry: Polygon | MultiPolygon, angle: float, scale: float = 1.0
) -> tuple[Pixels, Mask]:
    view, mask = view_of(slide, geometry, angle, scale)
    return isolated(slide.read(view), mask), mask


def _votes(network: Network, pixels: Pixels, mask: Mask) -> list[Vote]:
    """The picture and its mirror image, each also on its side."""
    votes = []
    for step in (1, -1):
        seen, outlined = pixels[:, ::step], mask[:, ::step]
        pair = _vote(network, seen, outlined), _vote(network, np.rot90(seen), np.rot90(outlined)).turned()
        votes += [vote if step == 1 else vote.mirrored() for vote in pair]
    return votes


def _vote(network: Network, pixels: Pixels, mask: Mask) -> Vote:
    cells = mask.reshape(len(mask) // CELL_PX, CELL_PX, -1, CELL_PX).mean(axis=(1, 3), dtype=np.float32)
    return Vote.count(network(pixels), cells)
