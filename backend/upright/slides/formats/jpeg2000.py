"""JPEG 2000 tiles."""

from __future__ import annotations

import re
import struct

import numpy as np

from upright.geometry import Pixels
from upright.slides.formats.channels import ycbcr_to_rgb
from upright.slides.source import Size, check_tile_size

_CODESTREAM = b"\xff\x4f\xff\x51"
_SAMPLING = slice(43, 51)  # of the three components, in the size segment
_NOT_SUBSAMPLED = b"\x01\x01\x07\x01\x01\x07\x01\x01"
_CODING_STYLE, _DATA = b"\xff\x52", b"\xff\x93"
_OVERRIDES = re.compile(rb"\xff[\x52\x53\x5f]\x00")  # Another style or order, for a tile or a component.
_LRCP, _RLCP, _RPCL = range(3)  # Orders of layers, resolutions, components and positions.


def decode(data: bytes, size: Size, shrink: int = 1, *, tagged_ycbcr: bool = False) -> Pixels:
    """Three 8-bit components as RGB, reduced by up to `shrink` by leaving out the finest wavelets."""
    import imagecodecs

    if (start := data.find(_CODESTREAM)) < 0:
        raise ValueError("not a JPEG 2000 stream")
    right, bottom, left, top = struct.unpack_from(">4I", data, start + 8)
    check_tile_size((right - left, bottom - top), size)
    if start or data[_SAMPLING] != _NOT_SUBSAMPLED:
        # In a JP2 box, or subsampled: the decoder converts these to RGB itself.
        return np.asarray(imagecodecs.jpeg2k_decode(data))
    style = data.index(_CODING_STYLE)
    pixels = np.asarray(imagecodecs.jpeg2k_decode(_coarser(data, style, shrink.bit_length() - 1)))
    has_colour_transform = data[style + 8]
    return ycbcr_to_rgb(pixels) if tagged_ycbcr and not has_colour_transform else pixels


def _coarser(data: bytes, style: int, halvings: int) -> bytes:
    """The stream with a header that leaves out its finest wavelets, if those come last.

    Pillow can leave them out itself, but holds the interpreter's lock while it decodes.
    """
    if not halvings:
        return data
    length, has_precincts, order, layers, _, levels = struct.unpack_from(">HBBHBB", data, style + 2)
    halvings, end = min(halvings, levels), style + 2 + length
    right, bottom, left, top, *tile = struct.unpack_from(">8I", data, 8)
    one_tile = tile[0] >= right and tile[1] >= bottom and not any((left, top, *tile[2:]))
    finest_last = order in (_RLCP, _RPCL) or (order == _LRCP and layers == 1)
    if not one_tile or not finest_last or _OVERRIDES.search(data, end, data.find(_DATA, end)):
        return data
    size = (-(-right >> halvings), -(-bottom >> halvings))
    spare = halvings * (has_precincts & 1)  # Each resolution's precincts take a byte.
    header = bytearray(data[: end - spare])
    struct.pack_into(">8I", header, 8, *size, 0, 0, *size, 0, 0)
    struct.pack_into(">H", header, style + 2, length - spare)
    header[style + 9] = levels - halvings
    return bytes(header) + data[end:]
