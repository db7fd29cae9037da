"""The viewer's own files, and facts about the server."""

from importlib.metadata import version
from pathlib import Path

import msgspec
from flask import Response, current_app, send_from_directory

from upright.api.nuclei import current_model
from upright.errors import NotFoundError
from upright.server.openapi import describe
from upright.server.resources.nuclei import Legend
from upright.server.responses import FOR_EVER, json_response
from upright.server.routing import Resource, author, live

resource = Resource("page")

STATIC = Path(__file__).parents[1] / "static"
# Named here because Windows' registry may call a script text/plain, which browsers refuse to run.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


class About(msgspec.Struct):
    version: str
    user: str
    nuclei_model: Legend


@resource.on("GET", "/", "text/html")
def index() -> Response:
    """The viewer."""
    if not (page := STATIC / "index.html").is_file():
        raise NotFoundError(
            "The viewer's page is not built; run `npm ci` and `npm run build` in the checkout"
        )
    return Response(page.read_bytes(), content_type="text/html; charset=utf-8")


@resource.on("GET", "/assets/<name>", "*/*")
def asset(name: str) -> Response:
    """The viewer's scripts and styles."""
    response = send_from_directory(STATIC / "assets", name, mimetype=_MEDIA_TYPES.get(Path(name).suffix))
    response.headers["Cache-Control"] = FOR_EVER
    return response


@resource.on("GET", "/api/about")
def about() -> About:
    """The version, the name that edits are recorded under, and the nuclei model."""
    return About(version("upright"), author(), Legend.of(current_model(live().lab)))


@resource.on("GET", "/api/openapi.json")
def openapi() -> Response:
    """This description."""
    return json_response(describe(current_app))
