"""Random, warped crops of the labelled images with their targets, cut on the training device."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch.nn import functional

from upright.nuclei.training.chance import Chance
from upright.nuclei.training.labelled import LabelledImage, broad_class

# A pixel's shape label is the set of answers that count as right, which lets dots say only what they know.
BACKGROUND, INTERIOR, BOUNDARY = 1, 2, 4
ANY_SHAPE = BACKGROUND | INTERIOR | BOUNDARY
ANY_CLASS = 255

_SHAPE_BIT, _CLASS_BIT, _OWNER_BIT = 24, 32, 40
_DOT_INTERIOR_UM, _DOT_CLASS_UM, _DOT_REACH_UM = 0.55, 1.5, 5.0


@dataclass(frozen=True)
class Crops:
    """Each tensor is batch × channels × side × side."""

    pixels: torch.Tensor  # RGB in 0..1.
    owners: torch.Tensor  # The number of the nearest nucleus in its image.
    shapes: torch.Tensor
    classes: torch.Tensor  # 0 is background.
    vectors: torch.Tensor
    seams: torch.Tensor  # Where two nuclei touch, or nearly.
    outlined: torch.Tensor  # One for each crop: false if its image has only dots.

    @property
    def nuclei(self) -> torch.Tensor:
        """Where outlines say that there is a nucleus."""
        return (self.shapes != BACKGROUND) & self.outlined


class CropSource:
    def __init__(
        self, images: list[LabelledImage], classes: tuple[str, ...], mpp: float, chance: Chance
    ) -> None:
        def each(values: list[Any]) -> torch.Tensor:
            return torch.tensor(values, device=chance.device)

        self.classes, self._chance = classes, chance
        numbers = [_class_numbers(image, classes) for image in images]
        words = [_words(image, its_numbers, mpp) for image, its_numbers in zip(images, numbers, strict=True)]
        self._words = torch.from_numpy(np.concatenate(words, axis=None)).to(chance.device)
        self._starts = each(np.cumsum([0] + [image.size for image in words[:-1]]).tolist())
        self._sizes = each([image.shape[::-1] for image in words])
        self._channel_shifts = each([0, 8, 16]).int().view(1, 3, 1, 1)
        self._steps = each([mpp / image.collection.mpp for image in images])
        self._outlined = each([image.instances is not None for image in images])
        odds = _odds(images)
        self._odds_below = each((odds.cumsum()[:-1] / odds.sum()).tolist())
        self._most_nuclei = max(len(image.centres) for image in images) + 1
        counts = np.bincount(np.concatenate(numbers), minlength=256)[1 : len(classes) + 1]
        self.class_weights = each([1.0, *(counts.mean() / counts.clip(1)).clip(0.5, 2).tolist()])

    def draw(self, side: int, seed_radius_px: float = 0.0) -> Crops:
        """Pixels within `seed_radius_px` of a centre stay interior, so that thin nuclei have a seed too."""
        chosen = torch.searchsorted(self._odds_below, self._chance.uniform(0, 1).flatten())
        width, height = self._sizes[chosen].T[:, :, None, None, None]
        start, steps, outlined = (
            v[chosen, None, None, None] for v in (self._starts, self._steps, self._outlined)
        )
        x, y = self._offsets(side) * steps
        x, y = x + self._middle(width, side * steps), y + self._middle(height, side * steps)
        inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)

        def within(places: torch.Tensor, length: torch.Tensor) -> torch.Tensor:
            return torch.minimum(places.clamp(min=0), length - 1).long()

        def colour(places: torch.Tensor) -> torch.Tensor:
            return ((self._words.take(places).int() >> self._channel_shifts) & 255).float()

        left, top = (x - 0.5).floor(), (y - 0.5).floor()
        columns = within(left, width), within(left + 1, width)
        upper, lower = (
            colour(row + columns[0]).lerp(colour(row + columns[1]), x - 0.5 - left)
            for row in (start + within(top, height) * width, start + within(top + 1, height) * width)
        )
        pixels = torch.where(inside, upper.lerp(lower, y - 0.5 - top) / 255, 1.0)  # As around a slide.
        words = self._words.take(start + within(y, height) * width + within(x, width))
        shapes = torch.where(inside, (words >> _SHAPE_BIT) & 255, BACKGROUND)
        classes, owners = ((words >> _CLASS_BIT) & 255) * inside, words >> _OWNER_BIT
        instances = torch.where(outlined & (shapes == BACKGROUND), 0, owners)
        vectors = self._vectors(instances)
        seeds = (vectors.square().sum(1, keepdim=True) < seed_radius_px**2) & outlined
        edge = touches_another(instances) & ~seeds
        # Midway between two dots there is no interior, whatever else there is.
        on_edge = torch.where(outlined, BOUNDARY, BACKGROUND | BOUNDARY)
        shapes = torch.where(edge & (shapes == torch.where(outlined, INTERIOR, ANY_SHAPE)), on_edge, shapes)
        seams = (shapes == BOUNDARY) & touches_another(owners)
        return Crops(pixels, owners, shapes, classes, vectors, seams, outlined)

    def _middle(self, length: torch.Tensor, crop_length: torch.Tensor) -> torch.Tensor:
        """Near enough to an image's edges to learn them, without spending much of the crop outside."""
        margin = torch.minimum(0.25 * crop_length, length / 2)
        return margin + (length - 2 * margin) * self._chance.uniform(0, 1)

    def _offsets(self, side: int) -> torch.Tensor:
        """Each pixel's x and y from the crop's centre: mirrored, scaled, sheared, bent and turned."""
        chance = self._chance
        along = torch.arange(side, device=chance.device) - (side - 1) / 2
        scale = chance.factor(0.14)
        y = along[:, None] * scale * chance.factor(0.06)
        x = along * scale * torch.where(chance.happens(0.5), 1, -1) + y * chance.normal(0.06)
        bend = 1.5 * chance.happens(0.4)
        x, y = x + bend * chance.field(side, 16), y + bend * chance.field(side, 16)
        angle = chance.uniform(0, 2 * math.pi)
        return torch.stack([x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos()])

    def _vectors(self, instances: torch.Tensor) -> torch.Tensor:
        count, _, side, _ = instances.shape
        along = torch.arange(side, device=instances.device, dtype=torch.float32)
        terms = torch.stack(
            [*torch.meshgrid(along, along, indexing="ij"), along.new_ones(side, side)]
        ).flatten(1)
        # The background's many pixels are spread over spare slots, or their additions would queue up.
        spare = self._most_nuclei + torch.arange(side * side, device=instances.device) % 1024
        slots = torch.where(instances.flatten(2) > 0, instances.flatten(2), spare).expand(-1, 3, -1)
        sums = terms.new_zeros(count, 3, self._most_nuclei + 1024).scatter_add(
            2, slots, terms.expand(count, -1, -1)
        )
        centres = (sums[:, :2] / sums[:, 2:].clamp(min=1)).gather(2, slots[:, :2])
        return (centres - terms[:2]).view(count, 2, side, side) * (instances > 0)


def touches_another(instances: torch.Tensor) -> torch.Tensor:
    """Whether any of a pixel's eight neighbours has another label."""
    framed = functional.pad(instances.float(), (1, 1, 1, 1), mode="replicate")
    across = (framed[..., 1:-1] != framed[..., :-2]) | (framed[..., 1:-1] != framed[..., 2:])
    middle = framed[..., 1:-1]
    down = (middle[..., 1:-1, :] != middle[..., :-2, :]) | (middle[..., 1:-1, :] != middle[..., 2:, :])
    return down | across[..., :-2, :] | across[..., 1:-1, :] | across[..., 2:, :]


def _class_numbers(image: LabelledImage, classes: tuple[str, ...]) -> NDArray[np.uint8]:
    numbers = [
        ANY_CLASS if name is None else 1 + classes.index(name if name in classes else broad_class(name))
        for name in image.classes
    ]
    return np.array(numbers, np.uint8)


def _words(image: LabelledImage, numbers: NDArray[np.uint8], mpp: float) -> NDArray[np.int64]:
    """Each pixel's colour, shape, class and nearest nucleus in one number, which is fetched in one step."""
    pixels, instances = image.pixels, image.instances
    if instances is None:
        instances = np.zeros(pixels.shape[:2], np.int32)
        x, y = image.centres.astype(int).clip(0, np.subtract(instances.shape[::-1], 1)).T
        instances[y, x] = np.arange(1, len(x) + 1)
    distance_um, nearest = ndimage.distance_transform_edt(
        instances == 0, image.collection.mpp, return_indices=True
    )
    owners = instances[tuple(nearest)].astype(np.int64)
    classes = np.concatenate([[0], numbers])[owners]
    if image.instances is not None:
        shapes, classes = np.where(instances > 0, INTERIOR, BACKGROUND), classes * (instances > 0)
    else:
        # Not every nucleus has a dot, so far from the dots only what has little haematoxylin is background.
        red = cv2.GaussianBlur(pixels[..., 0], (0, 0), 0.75 / image.collection.mpp)
        empty = (distance_um > _DOT_REACH_UM) & (red >= np.median(red))
        shapes = np.select([distance_um < _DOT_INTERIOR_UM, empty], [INTERIOR, BACKGROUND], ANY_SHAPE)
        classes = np.select([distance_um <= _DOT_CLASS_UM, empty], [classes, 0], ANY_CLASS)
    if (reduction := mpp / image.collection.mpp) > 1.4:
        pixels = np.asarray(cv2.GaussianBlur(pixels, (0, 0), 0.2 * reduction))
    labels = shapes << _SHAPE_BIT | classes << _CLASS_BIT | owners << _OWNER_BIT
    return np.asarray(pixels @ np.array([1, 1 << 8, 1 << 16]) | labels)


def _odds(images: list[LabelledImage]) -> NDArray[np.float64]:
    """How often to crop each image: small collections and rare classes get more than their area's share."""
    totals = Counter(name for image in images for name in image.classes)
    rarity = np.array([sum(1 / totals[name] for name in image.classes) for image in images])
    areas = np.array([image.pixels.size * image.collection.mpp**2 for image in images])
    worth = areas * [0.25 if image.instances is None else 1 for image in images]
    odds = np.zeros(len(images))
    for collection in {image.collection for image in images}:
        part = np.array([image.collection == collection for image in images])
        shares = areas[part] / areas[part].sum() + rarity[part] / max(rarity[part].sum(), 1e-9)
        odds[part] = shares / shares.sum() * math.sqrt(worth[part].sum())
    return odds
