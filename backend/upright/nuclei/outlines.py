"""From probability maps to the polygons that are stored and served."""

import numpy as np
from numpy.typing import NDArray

from upright.geometry import Pixels, Points
from upright.nuclei.chromogens import DENSITY_OF_LEVEL, chromogen_bytes
from upright.nuclei.grid import STEPS_PER_PIXEL
from upright.nuclei.instances import BACKGROUND, CLASS, INTERIOR, Flags, Labels, Maps, Whole, find_instances
from upright.nuclei.kernels import kernel
from upright.nuclei.model import Rules
from upright.nuclei.records import Nuclei

Steps = NDArray[np.int16]


def outline_nuclei(
    maps: Maps,
    pixels: Pixels,
    rules: Rules,
    corner_px: tuple[int, int] = (0, 0),
    side_px: int = np.iinfo(np.int16).max // STEPS_PER_PIXEL - 256,
) -> Nuclei:
    """The nuclei whose centres lie in a square of the maps, in the maps' pixels from that square's corner."""
    found = find_instances(maps, rules)
    chosen, centres = _owned(found.centres, found.kept, *corner_px, side_px)
    edge_levels = 255 * (1 - np.array(rules.foreground))
    vertices, counts = _trace_all(found.labels, found.starts[chosen], maps, edge_levels, *corner_px)
    densities = _mean_densities(found.labels, len(found.kept), chosen, pixels, maps, DENSITY_OF_LEVEL)
    return Nuclei(
        (0.0, 0.0),
        1 / STEPS_PER_PIXEL,
        centres,
        counts,
        vertices,
        found.classes[chosen],
        *chromogen_bytes(densities),
    )


@kernel
def _owned(centres: Points, kept: Flags, left: int, top: int, side: int) -> tuple[Whole, Steps]:
    """Which nuclei have their centres in the square, and those centres."""
    chosen, steps, count = np.empty(len(kept), np.int64), np.empty((len(kept), 2), np.int16), 0
    for nucleus in range(len(kept)):
        x = round(centres[nucleus, 0] * STEPS_PER_PIXEL) - left * STEPS_PER_PIXEL
        y = round(centres[nucleus, 1] * STEPS_PER_PIXEL) - top * STEPS_PER_PIXEL
        if kept[nucleus] and min(x, y) >= 0 and max(x, y) < side * STEPS_PER_PIXEL:
            chosen[count], steps[count, 0], steps[count, 1] = nucleus, x, y
            count += 1
    return chosen[:count], steps[:count]


@kernel
def _mean_densities(
    labels: Labels, count: int, chosen: Whole, pixels: Pixels, maps: Maps, density: NDArray[np.float32]
) -> Points:
    """Of red, green and blue in each chosen nucleus. The rim, being part cytoplasm, weighs little."""
    sums = np.zeros((count, 4))
    for y in range(pixels.shape[0]):
        for x in range(pixels.shape[1]):
            nucleus = labels[y + 1, x + 1] - 1
            if nucleus >= 0:
                weight = maps[INTERIOR, y, x] + 16.0
                for channel in range(3):
                    sums[nucleus, channel] += weight * density[pixels[y, x, channel]]
                sums[nucleus, 3] += weight
    means = np.empty((len(chosen), 3))
    for index in range(len(chosen)):
        for channel in range(3):
            means[index, channel] = sums[chosen[index], channel] / sums[chosen[index], 3]
    return means


@kernel
def _trace_all(
    labels: Labels, starts: Whole, maps: Maps, edge_levels: Points, corner_x: int, corner_y: int
) -> tuple[Steps, NDArray[np.uint16]]:
    # Room for every side of every pixel; memory that stays untouched costs nothing.
    vertices, sides = np.empty((4 * labels.size, 2), np.int64), np.empty((4 * labels.size, 4))
    counts, total = np.zeros(len(starts), np.uint16), 0
    for nucleus in range(len(starts)):
        left, top = starts[nucleus] % labels.shape[1], starts[nucleus] // labels.shape[1]
        length = _walk_round(labels, left, top, maps, edge_levels, sides)
        ring = vertices[total:]
        count = _smooth(sides, length, ring)
        if not _is_simple(ring, count):
            # The ring through the middles of the pixels' sides never touches itself.
            count = length
            for index in range(length):
                for axis in range(2):
                    ring[index, axis] = round(sides[index, 2 + axis] * STEPS_PER_PIXEL)
        for index in range(count):
            ring[index, 0] += (left - corner_x) * STEPS_PER_PIXEL - STEPS_PER_PIXEL // 2
            ring[index, 1] += (top - corner_y) * STEPS_PER_PIXEL - STEPS_PER_PIXEL // 2
        counts[nucleus] = count
        total += count
    return vertices[:total].astype(np.int16), counts


@kernel
def _walk_round(labels: Labels, left: int, top: int, maps: Maps, edge_levels: Points, sides: Points) -> int:
    """Go clockwise along a nucleus' outer pixel sides, and return how many there are.

    Each gets a row of `sides`, measured from the first pixel: where the probability crosses its threshold,
    and the side's middle.
    """
    height, width = maps.shape[1:]
    label, x, y, out_x, out_y, length = labels[top, left], left, top, 0, -1, 0
    while length == 0 or x != left or y != top or out_y != -1:
        reach = 0.5
        if not labels[y + out_y, x + out_x] and 0 < x + out_x <= width and 0 < y + out_y <= height:
            inner, outer = (
                float(maps[BACKGROUND, y - 1, x - 1]),
                float(maps[BACKGROUND, y + out_y - 1, x + out_x - 1]),
            )
            level = edge_levels[maps[CLASS, y - 1, x - 1]]
            if inner < level <= outer:
                reach = (level - inner) / (outer - inner)
        sides[length, 0], sides[length, 1] = x - left + reach * out_x, y - top + reach * out_y
        sides[length, 2], sides[length, 3] = x - left + 0.5 * out_x, y - top + 0.5 * out_y
        length += 1
        on_x, on_y = -out_y, out_x
        if labels[y + on_y + out_y, x + on_x + out_x] == label:
            x, y, out_x, out_y = x + on_x + out_x, y + on_y + out_y, -on_x, -on_y
        elif labels[y + on_y, x + on_x] == label:
            x, y = x + on_x, y + on_y
        else:
            out_x, out_y = on_x, on_y
    return length


@kernel
def _smooth(sides: Points, length: int, ring: Whole) -> int:
    """Fill `ring` with fewer, smoothed vertices that enclose the same area, and return how many."""
    count = min(length, int((8 * length) ** 0.5))
    points, middle = np.empty((count, 2)), np.zeros(2)
    for index in range(count):
        at = index * length // count
        for axis in range(2):
            beside = sides[(at - 1) % length, axis] + sides[(at + 1) % length, axis]
            points[index, axis] = sides[at, axis] / 2 + beside / 4
            middle[axis] += points[index, axis] / count
    growth = min(1.5, (_area(sides, length) / _area(points, count)) ** 0.5)
    for index in range(count):
        for axis in range(2):
            ring[index, axis] = round(
                (middle[axis] + growth * (points[index, axis] - middle[axis])) * STEPS_PER_PIXEL
            )
    return count


@kernel
def _area(points: Points, count: int) -> float:
    twice = 0.0
    for index in range(count):
        after = (index + 1) % count
        twice += points[index, 0] * points[after, 1] - points[after, 0] * points[index, 1]
    return max(twice / 2, 1e-3)


@kernel
def _is_simple(ring: Whole, count: int) -> bool:
    """Whether no two edges meet, other than neighbours."""
    for a in range(count - 2):
        for c in range(a + 2, count - (a == 0)):
            b, d = a + 1, (c + 1) % count
            apart = False
            for axis in range(2):
                apart |= max(ring[a, axis], ring[b, axis]) < min(ring[c, axis], ring[d, axis])
                apart |= max(ring[c, axis], ring[d, axis]) < min(ring[a, axis], ring[b, axis])
            if not apart and _straddles(ring, a, b, c, d) and _straddles(ring, c, d, a, b):
                return False
    return True


@kernel
def _straddles(ring: Whole, a: int, b: int, c: int, d: int) -> bool:
    """Whether the edge from c to d reaches the line through a and b."""
    x, y = ring[b, 0] - ring[a, 0], ring[b, 1] - ring[a, 1]
    first = x * (ring[c, 1] - ring[a, 1]) - y * (ring[c, 0] - ring[a, 0])
    second = x * (ring[d, 1] - ring[a, 1]) - y * (ring[d, 0] - ring[a, 0])
    return bool(first * second <= 0)
