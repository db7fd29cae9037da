"""Pixels as responses."""

from flask import Response

from upright.geometry import Pixels, View
from upright.server.responses import cacheable
from upright.slides import Slide
from upright.slides.encoding import encode_jpeg

JPEG = "image/jpeg"
THUMBNAIL_PX = 480


def picture(pixels: Pixels, *, for_ever: bool = True) -> Response:
    return cacheable(encode_jpeg(pixels), JPEG, for_ever=for_ever)


def overview(slide: Slide, longest_side: int) -> Response:
    return picture(slide.read(View.of_box(slide.bounds).fitted(longest_side)))
