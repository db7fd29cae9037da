"""Tiles skip Flask's dispatch, which costs more than serving a stored JPEG does."""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import parse_qsl
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask

from upright.server.resources.images import Pose, section_tile, tile
from upright.server.routing import decode_query

_PATH = re.compile(
    r"/slides/(\w+)(?:/sections/(\d{1,9}))?_files/(\d{1,2})/(\d{1,7})_(\d{1,7})\.jpeg", re.ASCII
)


def with_tile_lane(app: Flask) -> WSGIApplication:
    dispatch = app.wsgi_app

    def answer(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["REQUEST_METHOD"] != "GET" or not (path := _PATH.fullmatch(environ["PATH_INFO"])):
            return dispatch(environ, start_response)
        slide_id, section_id, level, column, row = path.groups()
        place = int(level), int(column), int(row)
        with app.app_context():
            if section_id is None:
                response = tile(slide_id, *place)
            else:
                response = section_tile(slide_id, int(section_id), *place, _pose(environ["QUERY_STRING"]))
        start_response(response.status, list(response.headers))
        return [response.get_data()]

    return answer


@lru_cache(maxsize=64)
def _pose(query: str) -> Pose:
    return decode_query(dict(parse_qsl(query, keep_blank_values=True)), Pose)
