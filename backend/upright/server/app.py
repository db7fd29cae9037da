"""The app factory."""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask, request

from upright.api.lab import Choices, Lab
from upright.api.library import Library
from upright.api.live import Live
from upright.server.access import Access
from upright.server.failures import MAX_REQUEST_BYTES, failure
from upright.server.resources import annotations, cases, images, models, nuclei, page, sections, slides, tabs
from upright.server.settings import Settings
from upright.server.tile_lane import with_tile_lane


def open_library(settings: Settings) -> Library:
    lab = Lab(settings.folders, Choices(settings.finder, settings.orientation_model, settings.nuclei_model))
    try:
        return Library(
            lab, settings.root, mpp=settings.mpp, pattern=settings.pattern, manifest=settings.manifest
        )
    except BaseException:
        lab.close()
        raise


def create_app(settings: Settings) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    app.extensions["live"] = Live(open_library(settings))
    app.extensions["access"] = access = Access(settings)
    for module in (images, cases, slides, sections, nuclei, annotations, tabs, models, page):
        app.register_blueprint(module.resource)
    app.register_error_handler(Exception, lambda error: failure(error, request.path))
    guarded = access.guarding(with_tile_lane(app))
    app.wsgi_app = _mounted(guarded, settings.prefix) if settings.prefix else guarded  # type: ignore[method-assign, assignment]
    return app


def _mounted(inner: WSGIApplication, prefix: str) -> WSGIApplication:
    """Answer under the prefix, whether or not the proxy strips it."""

    def answer(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        if path == prefix:
            start_response("308 Permanent Redirect", [("Location", f"{prefix}/")])
            return []
        if path.startswith(f"{prefix}/"):
            environ["PATH_INFO"] = path.removeprefix(prefix)
        return inner(environ, start_response)

    return answer
