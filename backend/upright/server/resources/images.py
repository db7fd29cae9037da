"""Deep Zoom tiles, thumbnails and pictures of slides and of upright sections."""

from dataclasses import astuple
from pathlib import Path
from typing import Annotated

import msgspec
from flask import Response

from upright.api.section_images import SectionImage
from upright.errors import InputError
from upright.geometry import Box, View
from upright.server.downloads import download
from upright.server.pictures import JPEG, THUMBNAIL_PX, overview, picture
from upright.server.responses import cacheable
from upright.server.routing import Resource, live
from upright.slides.deepzoom import DeepZoom

resource = Resource("images")

XML = "application/xml"
_TILE = "<int(max=64):level>/<int(max=10000000):column>_<int(max=10000000):row>.jpeg"

Number = Annotated[float, msgspec.Meta(ge=-1e8, le=1e8)]
Side = Annotated[int, msgspec.Meta(ge=16, le=4096)]


class Size(msgspec.Struct):
    size: Side = THUMBNAIL_PX


class Pose(Size):
    """Without these, the section's present pose. With them, the answer never changes and may be kept."""

    angle: Number | None = None
    mirrored: bool | None = None
    v: str = ""


class Region(msgspec.Struct):
    left: Number
    top: Number
    right: Number
    bottom: Number
    angle: Number = 0.0
    mirrored: bool = False
    size: Side = 1024


@resource.on("GET", "/slides/<slide_id>.dzi", XML)
def descriptor(slide_id: str) -> Response:
    """The slide as scanned, for Deep Zoom."""
    return cacheable(DeepZoom(live().library.pixels(slide_id)).descriptor(), XML)


@resource.on("GET", f"/slides/<slide_id>_files/{_TILE}", JPEG)
def tile(slide_id: str, level: int, column: int, row: int) -> Response:
    """A tile of the slide as scanned."""
    return cacheable(DeepZoom(live().library.pixels(slide_id)).tile(level, column, row), JPEG)


@resource.on("GET", "/slides/<slide_id>/thumbnail.jpg", JPEG)
def thumbnail(slide_id: str, query: Size) -> Response:
    """The whole slide as scanned."""
    return overview(live().library.pixels(slide_id), query.size)


@resource.on("GET", "/slides/<slide_id>/associated/<name>.jpg", JPEG)
def associated(slide_id: str, name: str) -> Response:
    """The label or macro image, which may name the patient and is never cached."""
    return picture(live().library.pixels(slide_id).associated(name), for_ever=False)


@resource.on("GET", "/slides/<slide_id>/region.jpg", JPEG)
def region(slide_id: str, query: Region) -> Response:
    """A box of the slide, turned. The X-Slide-To-View header gives the affine transform into the picture."""
    box = Box(query.left, query.top, query.right, query.bottom)
    if box.width < 1 or box.height < 1:
        raise InputError("The region must be at least one pixel wide and high")
    view = View.upright(box.corners, query.angle, mirrored=query.mirrored).fitted(query.size)
    response = picture(live().library.pixels(slide_id).read(view))
    response.headers["X-Slide-To-View"] = ",".join(map(repr, astuple(view.slide_to_view)))
    return response


@resource.on("GET", "/slides/<slide_id>/sections/<int:section_id>.dzi", XML)
def section_descriptor(slide_id: str, section_id: int, query: Pose) -> Response:
    """A section upright, for Deep Zoom. Waits if the slide has not been analysed yet."""
    image = _image(slide_id, section_id, query)
    return cacheable(DeepZoom(image.slide, image.view).descriptor(), XML, for_ever=image.pinned)


@resource.on("GET", f"/slides/<slide_id>/sections/<int:section_id>_files/{_TILE}", JPEG)
def section_tile(slide_id: str, section_id: int, level: int, column: int, row: int, query: Pose) -> Response:
    """A tile of a section upright."""
    image = _image(slide_id, section_id, query)
    return cacheable(DeepZoom(image.slide, image.view).tile(level, column, row), JPEG, for_ever=image.pinned)


@resource.on("GET", "/slides/<slide_id>/sections/<int:section_id>/thumbnail.jpg", JPEG)
def section_thumbnail(slide_id: str, section_id: int, query: Pose) -> Response:
    """A whole section upright."""
    image = _image(slide_id, section_id, query)
    return picture(image.slide.read(image.view.fitted(query.size)), for_ever=image.pinned)


@resource.on("GET", "/slides/<slide_id>/sections/<int:section_id>.ome.tif", "image/tiff")
def section_pyramid(slide_id: str, section_id: int, query: Pose) -> Response:
    """A section upright as a calibrated pyramidal OME-TIFF, with no name or label in it."""
    image, mpp = _image(slide_id, section_id, query), live().library.record(slide_id).mpp

    def write(path: Path) -> None:
        image.write_ome_tiff(path, mpp)

    return download(f"section-{section_id}.ome.tif", "image/tiff", write)


def _image(slide_id: str, section_id: int, pose: Pose) -> SectionImage:
    return live().images.get(slide_id, section_id, pose.angle, pose.mirrored, pose.v)
