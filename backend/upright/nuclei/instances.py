"""HoVer-NeXt's post-processing: from probability maps to numbered nuclei."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from upright.geometry import Points
from upright.nuclei.kernels import kernel
from upright.nuclei.model import Rules

Labels = NDArray[np.int32]
Whole = NDArray[np.int64]
Flags = NDArray[np.bool_]
Maps = NDArray[np.uint8]  # 3 × height × width: these planes.
BACKGROUND, INTERIOR, CLASS = range(3)  # Probabilities × 255, and the likeliest class counted from 0.

_DOWN, _ACROSS = np.array((-1, 0, 0, 1, -1, -1, 1, 1)), np.array((0, -1, 1, 0, -1, 1, -1, 1))


@dataclass(frozen=True)
class Instances:
    """Nucleus i has the label i + 1. Labels and `starts` include a frame of one pixel around the maps."""

    labels: Labels
    starts: Whole  # Where each one's first pixel lies in the flattened labels.
    centres: Points  # x, y in the maps.
    classes: NDArray[np.uint8]
    kept: Flags  # Whether its area is within its class's limits.


def find_instances(maps: Maps, rules: Rules) -> Instances:
    """All in kernels: threads that keep taking back the interpreter's lock could not keep up with a GPU."""
    is_foreground, is_seed, limits = _tables(rules)
    foreground, labels, interior = _threshold(maps, is_foreground, is_seed)
    seeds = _number_pieces(labels, _runs(labels))
    _flood(labels.ravel(), foreground.ravel(), interior.ravel(), labels.shape[1])
    runs = _runs(labels)
    if _fill_holes(labels, _may_enclose(runs, seeds + 1, *labels.shape), rules.hole_area):
        runs = _runs(labels)
    count = _number_pieces(labels, runs)
    return Instances(labels, *_measure(labels, runs, count, maps, limits))


@cache
def _tables(rules: Rules) -> tuple[Flags, Flags, Whole]:
    """By class: which bytes of the maps mean foreground, which mean a seed, and the limits on area."""
    probability = np.arange(256, dtype=np.float32) / 255
    return (
        1 - probability > np.array(rules.foreground, np.float32)[:, None],
        probability > np.array(rules.seed, np.float32)[:, None],
        np.array([rules.least_area, rules.greatest_area], np.int64),
    )


@kernel
def _threshold(maps: Maps, is_foreground: Flags, is_seed: Flags) -> tuple[Maps, Labels, Maps]:
    """The foreground, the seeds and the interior's probability, each in a frame of one pixel."""
    framed = maps.shape[1] + 2, maps.shape[2] + 2
    foreground, seeds, interior = (
        np.zeros(framed, np.uint8),
        np.zeros(framed, np.int32),
        np.zeros(framed, np.uint8),
    )
    for y in range(maps.shape[1]):
        for x in range(maps.shape[2]):
            foreground[y + 1, x + 1] = is_foreground[maps[CLASS, y, x], maps[BACKGROUND, y, x]]
            seeds[y + 1, x + 1] = is_seed[maps[CLASS, y, x], maps[INTERIOR, y, x]]
            interior[y + 1, x + 1] = maps[INTERIOR, y, x]
    return foreground, seeds, interior


@kernel
def _beside(pixel: int, side: int, width: int) -> int:
    """One of a pixel's eight neighbours. Unsigned, which spares Numba a test for negative indices."""
    return uint64(pixel + _DOWN[side] * width + _ACROSS[side])  # type: ignore[no-any-return]


@kernel
def _flood(labels: Labels, foreground: Maps, interior: Maps, width: int) -> None:
    """Watershed in place, surest pixels first. Ties go by age, so far-off pixels cannot sway the order."""
    size = len(labels)
    unclaimed = np.empty(size, np.bool_)
    for pixel in range(size):
        unclaimed[pixel] = (foreground[pixel] != 0) & (labels[pixel] == 0)
        labels[pixel] *= foreground[pixel]
    # One queue a level, as linked lists whose heads lie past the pixels.
    following, last = np.empty(size + 256, np.int32), np.empty(256, np.int32)
    for level in range(256):
        last[level] = size + level
    for pixel in range(size):
        if labels[pixel]:
            on_rim = False
            for side in range(8):
                on_rim |= unclaimed[_beside(pixel, side, width)]
            if on_rim:
                following[last[interior[pixel]]] = pixel
                last[interior[pixel]] = pixel
    claimed = np.empty(9, np.int64)
    for level in range(255, -1, -1):
        pixel = size + level
        while pixel != last[level]:
            pixel, count = following[pixel], 0
            for side in range(8):  # Without a branch, which would be mispredicted half of the time.
                claimed[count] = _beside(pixel, side, width)
                count += unclaimed[_beside(pixel, side, width)]
            for index in range(count):
                other = claimed[index]
                labels[other], unclaimed[other] = labels[pixel], False
                queue = min(level, interior[other])
                following[last[queue]] = other
                last[queue] = other


@kernel
def _runs(labels: Labels) -> Labels:
    """Each stretch of one label within a row, in reading order: its label, y, first x and last x."""
    runs, count = np.empty((labels.size, 4), np.int32), 0
    for y in range(labels.shape[0]):
        label = 0
        for x in range(labels.shape[1]):
            if labels[y, x] != label:
                if label:
                    runs[count - 1, 3] = x - 1
                label = labels[y, x]
                if label:
                    runs[count, 0], runs[count, 1], runs[count, 2] = label, y, x
                    count += 1
    return runs[:count]


@kernel
def _may_enclose(runs: Labels, count: int, height: int, width: int) -> Labels:
    """Label, left, top, right and bottom of each nucleus that crosses some row twice, or reaches the edge."""
    boxes, chosen = np.zeros((count, 5), np.int32), np.zeros(count, np.bool_)
    for run in range(len(runs)):
        label, y, first, last = runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3]
        box = boxes[label]
        chosen[label] |= box[4] == y or min(first, y) == 1 or last == width - 2 or y == height - 2
        if not box[0]:
            box[0], box[1], box[2] = label, first, y
        box[1], box[3], box[4] = min(box[1], first), max(box[3], last), y
    return boxes[chosen]


@kernel
def _fill_holes(labels: Labels, boxes: Labels, hole_area: int) -> bool:
    """Return whether there were any."""
    height, width = labels.shape
    seen, region, filled = np.empty(labels.shape, np.bool_), np.empty((labels.size, 2), np.int32), False
    for box in range(len(boxes)):
        label, left, top, right, bottom = (
            boxes[box, 0],
            boxes[box, 1],
            boxes[box, 2],
            boxes[box, 3],
            boxes[box, 4],
        )
        for y in range(top, bottom + 1):
            for x in range(left, right + 1):
                seen[y, x] = labels[y, x] == label
        for y in range(top, bottom + 1):
            for x in range(left, right + 1):
                if seen[y, x]:
                    continue
                region[0, 0], region[0, 1], seen[y, x] = y, x, True
                area, done, enclosed = 1, 0, True
                while done < area:
                    for side in range(8):
                        v, u = region[done, 0] + _DOWN[side], region[done, 1] + _ACROSS[side]
                        if not (top <= v <= bottom and left <= u <= right):
                            enclosed &= not (0 < v < height - 1 and 0 < u < width - 1)
                        elif not seen[v, u]:
                            region[area, 0], region[area, 1], seen[v, u] = v, u, True
                            area += 1
                    done += 1
                if enclosed and area < hole_area:
                    filled = True
                    for index in range(area):
                        labels[region[index, 0], region[index, 1]] = label
    return filled


@kernel
def _number_pieces(labels: Labels, runs: Labels) -> int:
    """Give each connected piece of a label its own, in reading order, and return how many there are."""
    leaders, above = np.empty(len(runs), np.int64), 0
    for run in range(len(runs)):
        leaders[run] = run
        label, y, first, last = runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3]
        while runs[above, 1] < y - 1 or (runs[above, 1] == y - 1 and runs[above, 3] < first - 1):
            above += 1
        other = above
        while runs[other, 1] == y - 1 and runs[other, 2] <= last + 1:
            if runs[other, 0] == label:
                mine, theirs = run, other
                while leaders[mine] != mine:
                    mine = leaders[mine]
                while leaders[theirs] != theirs:
                    theirs = leaders[theirs]
                leaders[max(mine, theirs)] = min(mine, theirs)
            other += 1
    count = 0
    for run in range(len(runs)):
        leader = leaders[run]  # An earlier run of the piece, and so numbered already, or this one.
        count += leader == run
        number = count if leader == run else labels[runs[leader, 1], runs[leader, 2]]
        for x in range(runs[run, 2], runs[run, 3] + 1):
            labels[runs[run, 1], x] = number
    return count


@kernel
def _measure(
    labels: Labels, runs: Labels, count: int, maps: Maps, limits: Whole
) -> tuple[Whole, Points, NDArray[np.uint8], Flags]:
    """The fields of `Instances` that follow its labels."""
    starts, centres = np.empty(count, np.int64), np.zeros((count, 2))
    votes = np.zeros((count, limits.shape[1]), np.int32)
    for run in range(len(runs) - 1, -1, -1):
        y, first, last = runs[run, 1], runs[run, 2], runs[run, 3]
        piece = labels[y, first] - 1
        starts[piece] = y * labels.shape[1] + first
        centres[piece, 0] += (first + last) / 2 * (last - first + 1)
        centres[piece, 1] += y * (last - first + 1)
        for x in range(first, last + 1):
            votes[piece, maps[CLASS, y - 1, x - 1]] += 1
    classes, kept = np.empty(count, np.uint8), np.empty(count, np.bool_)
    for piece in range(count):
        area, winner = 0, 0
        for index in range(votes.shape[1]):
            area += votes[piece, index]
            winner = index if votes[piece, index] > votes[piece, winner] else winner
        classes[piece], kept[piece] = winner, limits[0, winner] < area < limits[1, winner]
        for axis in range(2):
            centres[piece, axis] = centres[piece, axis] / area - 0.5
    return starts, centres, classes, kept
