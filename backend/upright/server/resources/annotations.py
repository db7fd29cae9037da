"""Annotations and measurements."""

import uuid

import msgspec
from flask import Response

from upright.api import annotations, qupath
from upright.api.annotations import Annotation, Drawing
from upright.api.events import AnnotationsChanged
from upright.server.responses import as_download, json_response
from upright.server.routing import Resource, author, live

resource = Resource("annotations")

_ANNOTATIONS = "/api/slides/<slide_id>/annotations"


class Draft(Drawing, frozen=True):
    revision: int = 0


class Revision(msgspec.Struct):
    revision: int


@resource.on("GET", _ANNOTATIONS)
def listing(slide_id: str) -> list[Annotation]:
    """A slide's annotations, with their values."""
    return annotations.annotations_of(live().lab, live().library.record(slide_id))


@resource.on("PUT", f"{_ANNOTATIONS}/<uuid:name>")
def save(slide_id: str, name: uuid.UUID, body: Draft) -> Annotation:
    """Create or change an annotation under a UUID that the client chose."""
    drawing = Drawing(body.kind, body.points, body.text, body.at_least, body.marks)
    record = live().library.record(slide_id)
    saved = annotations.save_annotation(live().lab, record, str(name), body.revision, drawing, author())
    live().events.add(AnnotationsChanged(slide_id))
    return saved


@resource.on("DELETE", f"{_ANNOTATIONS}/<uuid:name>")
def delete(slide_id: str, name: uuid.UUID, query: Revision) -> None:
    """Delete an annotation."""
    record = live().library.record(slide_id)
    annotations.delete_annotation(live().lab, record, str(name), query.revision, author())
    live().events.add(AnnotationsChanged(slide_id))


@resource.on("GET", f"{_ANNOTATIONS}.geojson")
def export(slide_id: str) -> Response:
    """The annotations as QuPath GeoJSON."""
    collection = qupath.export_annotations(live().lab, live().library.record(slide_id))
    return as_download(json_response(collection), "annotations.geojson")


@resource.on("POST", f"{_ANNOTATIONS}.geojson")
def add(slide_id: str, body: bytes) -> list[Annotation]:
    """Add the annotations of a GeoJSON file, and return those that were new."""
    added = qupath.import_annotations(live().lab, live().library.record(slide_id), body, author())
    live().events.add(AnnotationsChanged(slide_id))
    return added
