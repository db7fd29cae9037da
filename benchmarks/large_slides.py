"""Slides of any size, written in a second or two: one drawn section, repeated on a grid."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import simplejpeg
import tifffile

from upright.geometry import Affine, Pixels
from upright.synthetic.example import example_section

TILE = 256
MPP = 0.5
DOWNSAMPLES = (1, 4, 16, 64)
_DRAWN_DOWNSAMPLE = 16
_GLASS = 245


@dataclass(frozen=True)
class LargeSlide:
    width: int = 100_000
    height: int = 80_000
    grid: tuple[int, int] = (6, 5)  # sections across and down
    cell: tuple[int, int] = (16_384, 12_288)  # the glass that each has to itself, in whole tiles
    seed: int = 0
    further_turn: float = 0

    def write(self, path: Path, *, jpeg_2000: bool = False, icc_profile: bytes | None = None) -> Path:
        """An SVS with 4× steps. Tiles that repeat are stored once, so the file stays small."""
        sharing = []
        with tifffile.TiffWriter(path, bigtiff=True) as writer:
            for downsample in DOWNSAMPLES:
                firsts: list[int] = []
                writer.write(
                    self._tiles(downsample, _as_jpeg_2000 if jpeg_2000 else _as_jpeg, firsts),
                    shape=(self.height // downsample, self.width // downsample, 3),
                    dtype="uint8",
                    tile=(TILE, TILE),
                    compression=33005 if jpeg_2000 else "jpeg",
                    photometric="rgb",
                    description=f"Aperio Image Library v12\nUpright synthetic|AppMag = 20|MPP = {MPP}",
                    iccprofile=icc_profile,
                    metadata=None,
                )
                sharing.append(firsts)
        with tifffile.TiffFile(path, mode="r+") as tiff:
            for page, firsts in zip(tiff.pages, sharing, strict=True):
                for tag in (page.tags["TileOffsets"], page.tags["TileByteCounts"]):
                    tag.overwrite([tag.value[first] for first in firsts])
        return path

    def tissue_tiles(self, downsample: int) -> list[tuple[int, int]]:
        """The column and row of each tile whose centre is on tissue, a section at a time."""
        span = TILE * downsample
        x, y = np.meshgrid(
            *(np.arange(span // 2, n * side, span) for n, side in zip(self.grid, self.cell, strict=True))
        )
        on_tissue = self._drawing[1][
            y % self.cell[1] // _DRAWN_DOWNSAMPLE, x % self.cell[0] // _DRAWN_DOWNSAMPLE
        ]
        tiles = zip(x[on_tissue].tolist(), y[on_tissue].tolist(), strict=True)
        ordered = sorted(tiles, key=lambda at: (at[1] // self.cell[1], at[0] // self.cell[0]))
        return [(left // span, top // span) for left, top in ordered]

    @cached_property
    def _drawing(self) -> tuple[Pixels, np.ndarray]:
        """One cell, and its tissue mask."""
        pixels, mask = example_section(MPP * _DRAWN_DOWNSAMPLE, self.seed)
        size = (self.cell[0] // _DRAWN_DOWNSAMPLE, self.cell[1] // _DRAWN_DOWNSAMPLE)
        pose = (
            Affine.shift(-mask.shape[1] / 2, -mask.shape[0] / 2)
            .then(Affine.scale(min(1, min(size) / np.hypot(*mask.shape))))
            .then(Affine.turn(np.random.default_rng(self.seed).uniform(0, 360) + self.further_turn))
            .then(Affine.shift(size[0] / 2, size[1] / 2))
        ).index_matrix
        cell = cv2.warpAffine(pixels, pose, size, borderValue=(_GLASS,) * 3)
        return cell, cv2.warpAffine(mask.astype(np.uint8), pose, size) > 0

    @cached_property
    def _grain(self) -> Pixels:
        """Detail that makes a tile cost what a scanned one does: about 20 kB."""
        noise = np.random.default_rng(self.seed).normal(size=(TILE, TILE)).astype(np.float32)
        return np.dstack(
            [np.clip(235 + 70 * cv2.GaussianBlur(noise, None, 1.0), 0, 255).astype(np.uint8)] * 3
        )

    def _tiles(
        self, downsample: int, encode: Callable[[Pixels], bytes], firsts: list[int]
    ) -> Iterator[bytes]:
        """Each tile that is new, and nothing for the rest; `firsts` gets the index of the one to use."""
        span, seen = TILE * downsample, {}
        for top in range(0, self.height // downsample * downsample, span):
            for left in range(0, self.width // downsample * downsample, span):
                place = self._place(left, top, span)
                first = seen.setdefault(place, len(firsts))
                firsts.append(first)
                yield encode(self._draw(place, downsample)) if first == len(firsts) - 1 else b""

    def _place(self, left: int, top: int, span: int) -> tuple[int, int, int, int] | None:
        """Where a tile starts within its cell, and how much of it lies on the grid. None for bare glass."""
        x, y = left % self.cell[0], top % self.cell[1]
        across, down = (
            min(span, self.grid[0] * self.cell[0] - left),
            min(span, self.grid[1] * self.cell[1] - top),
        )
        step = _DRAWN_DOWNSAMPLE
        if min(across, down) <= 0:
            return None
        if (
            span == TILE
            and not self._drawing[1][y // step : (y + span) // step, x // step : (x + span) // step].any()
        ):
            return None
        return x, y, across, down

    def _draw(self, place: tuple[int, int, int, int] | None, downsample: int) -> Pixels:
        tile = np.full((TILE, TILE, 3), _GLASS, np.uint8)
        if place:
            x, y, across, down = place
            to_tile = (
                Affine.scale(_DRAWN_DOWNSAMPLE).then(Affine.shift(-x, -y)).then(Affine.scale(1 / downsample))
            )
            size = (across // downsample, down // downsample)
            tile[: size[1], : size[0]] = cv2.warpAffine(
                self._drawing[0], to_tile.index_matrix, size, borderMode=cv2.BORDER_WRAP
            )
            if downsample < _DRAWN_DOWNSAMPLE:
                np.copyto(
                    tile, cv2.multiply(tile, self._grain, scale=1 / 235), where=tile[..., 1:2] < _GLASS - 8
                )
        return tile


def _as_jpeg(tile: Pixels) -> bytes:
    return simplejpeg.encode_jpeg(tile, 85, colorsubsampling="420")


def _as_jpeg_2000(tile: Pixels) -> bytes:
    return imagecodecs.jpeg2k_encode(tile, 38, codecformat="j2k", reversible=False, mct=True)
